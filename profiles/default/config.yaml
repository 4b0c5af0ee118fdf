# Loaded by every run, and it overrides --profile key by key, so it holds only what is true everywhere.

# Not `code`: each rule's params hold a hash of it, which a touch, a comment or a fresh clone leaves alone.
rerun-triggers: [mtime, params, input, software-env]
# The results folder has a lock that the system releases, so a killed run needs no --unlock.
nolock: true
rerun-incomplete: true
quiet: [host]
scheduler: greedy

# All cores, unless the command line says otherwise. On a cluster, this would cap a job's CPUs at the login node's.
__use_yte__: true
__definitions__:
  - import os
?if "ICLDYN_CLUSTER" not in os.environ:
  cores: all
