"""The work is in ``icldyn.stages.score_baselines``."""

from icldyn.planning.job import run_job

run_job(snakemake, "score_baselines")
