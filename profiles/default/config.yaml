# Loaded by every run, and it overrides --profile key by key, so it holds only what is true everywhere.

# The workflow has its own lock, on the results folder, which needs no --unlock after a crash.
nolock: true
rerun-incomplete: true
# One line per job from Snakemake; the jobs report their own progress.
quiet: [rules, host]
scheduler: greedy

# All cores, unless the command line or another profile says otherwise: here it would also cap a cluster job's CPUs.
__use_yte__: true
__definitions__:
  - import sys
?if not any(word.startswith(("--profile", "--executor", "--jobs", "-j")) for word in sys.argv):
  cores: all
