# Loaded by every run, and it overrides --profile key by key, so it holds only what is true everywhere.

# Keys in the markers' names decide what reruns.
rerun-triggers: [mtime]
# The workflow has its own lock, on the results folder, which needs no --unlock after a crash.
nolock: true
rerun-incomplete: true
# One line per job from Snakemake; the jobs report their own progress.
quiet: [rules]
