"""The work is in ``icldyn.stages.read_user_series``."""

from icldyn.planning.job import run_job

run_job(snakemake, "read_user_series")
