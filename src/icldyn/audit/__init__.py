"""The commands that follow a folder's records: why, audit, tidy and keep."""
