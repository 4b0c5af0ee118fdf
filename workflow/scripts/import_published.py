"""The work is in ``icldyn.stages.published``."""

from icldyn.planning.job import run_job

run_job(snakemake, "published")
