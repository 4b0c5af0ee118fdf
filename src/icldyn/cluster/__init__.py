"""Running on a cluster: the site's settings, each job's resources, and ``icldyn check``. See docs/clusters.md.

The *site* is the user's cluster. The *profile* is ``profiles/slurm``, which tells Snakemake to submit its jobs to
SLURM. The *plugin* is Snakemake's executor for SLURM, which turns a job's resources into options of sbatch.
"""
