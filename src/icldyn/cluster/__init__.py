"""What a job asks SLURM for, and what a killed run leaves in its queue."""
