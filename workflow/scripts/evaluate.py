"""The work is in ``icldyn.stages.evaluate``."""

from icldyn.planning.job import run_job

run_job(snakemake, "evaluate", "evaluate_hidden")
