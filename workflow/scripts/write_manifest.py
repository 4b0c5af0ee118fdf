"""Write manifest.json for this workflow run.

The first job of any workflow run writes the manifest as it starts, so this job has nothing else to do. It exists for
the case in which no other job has to run.
"""

from icldyn.store.job import job_of

if __name__ == "__main__":
    with job_of(snakemake):
        pass
