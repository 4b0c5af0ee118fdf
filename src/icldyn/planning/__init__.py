"""From a configuration to a plan of tasks, and running the plan under Snakemake."""
