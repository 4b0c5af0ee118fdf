"""A model's predictions of one system's series → simple estimators fitted to them, and how near each comes."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from icldyn.arrays import Floats
from icldyn.forecasters.forecast import Observed
from icldyn.forecasters.imitation import Predictions, fit_blur, imitate, predictions_of
from icldyn.forecasters.surrogates import blurred, surrogates
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.series import read_series
from icldyn.store.job import job_of
from icldyn.store.records import Facts

ROWS = 150  # states that a fit sees


def read(series_files: list[Path], pdfs_files: list[Path], states: int) -> tuple[list[Predictions], list[Floats]]:
    """Read the model's predictions, and the true laws on the finest bins."""
    models, truths = [], []
    for series_file, pdfs_file in zip(series_files, pdfs_files, strict=True):
        series, pdfs = read_series(series_file).head(states), read_pdfs(pdfs_file)
        models.append(Predictions(Observed.of(series), pdfs.bins, pdfs.mass()).at(np.arange(states)))
        truths.append(series.truth[:, : models[-1].observed.symbols])
    return models, truths


def fit_surrogates(
    series_files: list[Path],
    pdfs_files: list[Path],
    control_series_files: list[Path],  # none, unless the system has a control
    control_pdfs_files: list[Path],
    surrogates_file: Path,
    *,
    states: int,
) -> Facts:
    """Score every other series by a fit to the late states of the rest, or of the rest's controls."""
    models, truths = read(series_files, pdfs_files, states)
    teachers, laws = read(control_series_files, control_pdfs_files, states) if control_pdfs_files else (models, truths)
    chain = models[0].observed.chain
    kinds, late = surrogates(chain), (states // 2, states)
    fitted = [
        {name: imitate(kind, teachers[1 - half :: 2], late, ROWS) for name, kind in kinds.items()} for half in (0, 1)
    ]
    blurs = [fit_blur(teachers[1 - half :: 2], laws[1 - half :: 2], late, ROWS) for half in (0, 1)]
    found = defaultdict(list)
    for index, (model, truth) in enumerate(zip(models, truths, strict=True)):
        bins, symbols = model.bins, model.observed.symbols
        predicted = {name: predictions_of(kinds[name], fitted[index % 2][name], model.observed) for name in kinds}
        exact = Predictions(model.observed, bins, bins.gather(np.pad(truth, ((0, 0), (0, 10**bins.digits - symbols)))))
        controls = {"truth": truth, "blurred_truth": blurred(truth, blurs[index % 2], model.observed)}
        for name, weights in (predicted | controls).items():
            found[f"distance/{name}"].append(model.distance(weights))
        predicted["model"] = np.repeat(model.mass / bins.size, bins.size).reshape(states, -1)[:, :symbols]
        for name, weights in predicted.items():
            found[f"loss/{name}"].append(exact.distance(weights))
    arrays = {name: np.array(rows) for name, rows in found.items()}
    fullest = list(kinds)[-1]
    hdf5.write(surrogates_file, "surrogates", arrays, {"surrogates": list(kinds), "settings": fitted, "blurs": blurs})
    return {"settings": {name: float(f"{value:.3g}") for name, value in fitted[0][fullest].items()}}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        given = snakemake.input
        reads = [given.series, given.pdfs, given.control_series, given.control_pdfs]
        job.make(fit_surrogates, reads, writes=[snakemake.output.surrogates], settings=snakemake.params.settings)
