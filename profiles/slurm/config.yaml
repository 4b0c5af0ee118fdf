# Nothing here needs editing: a site's settings are in site.yaml.
__use_yte__: true
__definitions__:
  - import os
  - from icldyn.cluster.site import profile_site
  # A Snakefile cannot see its executor, and --config drops a profile's config, so this goes in the environment.
  - os.environ.update(ICLDYN_CLUSTER="slurm")

executor: slurm
jobs: 50
local-cores: 2
# Each retry asks for twice the time, and goes on from the last series or checkpoint.
retries: 2
keep-going: true
show-failed-logs: true
# A preempted job is resubmitted by the workflow, so SLURM must not start it again too.
slurm-no-requeue: true
latency-wait: 60
slurm-status-command: ?profile_site().status()
seconds-between-status-checks: 5
slurm-init-seconds-before-status-checks: 5
# With no account given, SLURM should use the user's default. Plugin 2.8 tries a guess all the same, and warns.
slurm-no-account: ?profile_site().account is None
