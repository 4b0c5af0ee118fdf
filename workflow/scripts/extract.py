"""The work is in ``icldyn.stages.extract`` and ``icldyn.stages.extract_user_series``."""

from icldyn.planning.job import run_job

run_job(snakemake, "extract", "extract_user_series")
