"""The work is in the modules of ``icldyn.stages`` that are named below."""

from icldyn.planning.job import run_job

run_job(snakemake, "simulate", "simulate_own", "simulate_flow", "measure_dimension")
