"""The work is in ``icldyn.stages.baseline``."""

from icldyn.planning.job import run_job

run_job(snakemake, "baseline")
