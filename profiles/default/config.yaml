# Loaded by every run, and it overrides --profile key by key, so it holds only what is true everywhere.

# Not `code`: each rule's params hold a hash of it, which a touch, a comment or a fresh clone leaves alone.
rerun-triggers: [mtime, params, input, software-env]
# The results folder has a lock that the system releases, so a killed run needs no --unlock.
nolock: true
rerun-incomplete: true
quiet: [host]
scheduler: greedy
# Unless the command line has --cores. On a cluster the Snakefile lifts this, or it would cap each job's CPUs.
cores: all
