"""The work is in ``icldyn.stages.simulate`` and ``icldyn.stages.simulate_own``."""

from icldyn.planning.job import run_job

run_job(snakemake, "simulate", "simulate_own")
