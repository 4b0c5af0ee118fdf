"""The work is in ``icldyn.stages.train``."""

from icldyn.planning.job import run_job

run_job(snakemake, "train", "train_hidden")
