"""The work is in ``icldyn.stages.figure``."""

from icldyn.planning.job import run_job

run_job(snakemake, "figure")
