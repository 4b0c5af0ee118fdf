# The profile of `snakemake --profile slurm`. Nothing here needs editing: your cluster's settings go in site.yaml.
# This file is a YTE template, so a value that starts with ? is a Python expression.
__use_yte__: true
__definitions__:
  - import os
  - from icldyn.cluster.site import profile_site
  # The Snakefile must know that it runs on SLURM, and cannot see its executor. A `config` in this profile would be
  # dropped whenever the user gives --config, so the environment carries that fact.
  - os.environ.update(ICLDYN_CLUSTER="slurm")

executor: slurm
jobs: 50
local-cores: 2
# Each retry asks for twice the time, and resumes after the last finished series, or from the last checkpoint.
retries: 2
keep-going: true
show-failed-logs: true
# Snakemake resubmits a preempted job, so SLURM must not requeue it as well.
slurm-no-requeue: true
latency-wait: 60
slurm-status-command: ?profile_site().choose_status_command()
seconds-between-status-checks: 5
slurm-init-seconds-before-status-checks: 5
# With no account given, SLURM should use the user's default. Version 2.8 of Snakemake's SLURM plugin
# tries to guess an account all the same, and prints a warning.
slurm-no-account: ?profile_site().account is None
