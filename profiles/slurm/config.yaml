# Nothing here needs editing: a site's settings are in site.yaml.
__use_yte__: true
__definitions__:
  - from icldyn.cluster.site import profile_site

executor: slurm
jobs: 50
local-cores: 2
# Failures in a row without progress. A job that gets further each time is resubmitted for as long as it needs.
retries: 2
keep-going: true
# A preempted job is resubmitted by the workflow, so SLURM must not start it again too.
slurm-no-requeue: true
latency-wait: 60
slurm-status-command: ?profile_site().status()
seconds-between-status-checks: 5
slurm-init-seconds-before-status-checks: 5
# With no account given, SLURM should use the user's default. Plugin 2.8 tries a guess all the same, and warns.
slurm-no-account: ?profile_site().account is None
