"""The work is in ``icldyn.stages.report``."""

from icldyn.planning.job import run_job

run_job(snakemake, "report")
