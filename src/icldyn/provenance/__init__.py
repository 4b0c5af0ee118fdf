"""Stage keys, records, and the commands that follow them: why and audit."""
