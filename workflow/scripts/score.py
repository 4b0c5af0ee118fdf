"""Compute the losses of a model's distributions against the true law, at each state of a series."""

from pathlib import Path

from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.prompts import stored
from icldyn.dynamics.scoring import score_pdfs
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.series import read_series
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def score(
    series_file: Path, pdfs_file: Path, losses_file: Path, *, temperature: float, temperature_form: TemperatureForm
) -> Facts:
    """Store the losses, and return two measures of whether the bins were fine enough.

    A state is ``unresolved`` if its true σ is under half the width of the finest bins. Its ``coarse_mass`` is the
    predicted probability in bins that were not refined to the last digit.
    """
    series = read_series(series_file)
    pdfs = read_pdfs(pdfs_file)
    arrays = score_pdfs(pdfs, series, temperature, temperature_form)
    metadata = {"prompt_format": stored(pdfs.prompt_format)} | hdf5.variables_in(pdfs.state_shape)
    hdf5.write(losses_file, "losses", arrays, metadata)
    return {
        "states": series.codes.size,
        "unresolved": int(arrays["unresolved"].sum()),
        "largest_coarse_mass": float(arrays["coarse_mass"].max()),
    }


if __name__ == "__main__":
    with job_of(snakemake) as job:
        per_seed = zip(snakemake.input.series, snakemake.input.pdfs, snakemake.output.losses, strict=True)
        for series, pdfs, losses in per_seed:
            job.make(score, reads=[series, pdfs], writes=[losses], settings=snakemake.params.settings)
