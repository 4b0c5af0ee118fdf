"""A cluster's settings, what a job asks it for, and the check of its GPUs."""
