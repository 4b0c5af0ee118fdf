"""Running a plan: what is stale, what Snakemake is told of it, and what a job does."""
