"""The work is in ``icldyn.stages.score``."""

from icldyn.planning.job import run_job

run_job(snakemake, "score")
