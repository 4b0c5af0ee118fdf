# Snakemake loads this profile for every workflow run, and each of its keys overrides that of a --profile. So it holds
# only the settings that are right both on a laptop and on a cluster.

# The trigger `code` is left out. Each rule has a hash of its code among its params instead, and that hash is not
# changed by touching a file, editing a comment or making a fresh clone.
rerun-triggers: [mtime, params, input, software-env]
# icldyn locks the results folder itself. The system releases that lock when Snakemake dies, so --unlock is never needed.
nolock: true
rerun-incomplete: true
quiet: [host]
scheduler: greedy
# --cores on the command line overrides this. On a cluster the Snakefile removes the limit, since it would otherwise cap
# each job's CPUs at those of the login node.
cores: all
