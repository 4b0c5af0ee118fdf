"""The work is in ``icldyn.stages.tabulate``."""

from icldyn.planning.job import run_job

run_job(snakemake, "tabulate")
