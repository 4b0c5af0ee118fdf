"""The settings of this run → manifest.json. Every job writes that if it is the first, so this one does nothing else."""

from icldyn.store.job import job_of

if __name__ == "__main__":
    with job_of(snakemake):
        pass
