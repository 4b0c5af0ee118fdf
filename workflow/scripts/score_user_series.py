"""The work is in ``icldyn.stages.score_user_series``."""

from icldyn.planning.job import run_job

run_job(snakemake, "score_user_series")
