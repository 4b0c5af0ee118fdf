"""The work is in ``icldyn.stages.fit_surrogates``."""

from icldyn.planning.job import run_job

run_job(snakemake, "fit_surrogates")
