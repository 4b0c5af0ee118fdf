"""Fit surrogates to a model's predictions of one system, and measure how close each one comes to the model.

A *surrogate* is a simple estimator, such as a kernel density or an n-gram model, whose settings are chosen to imitate
the model. The true law, and the true law with a fitted blur, are measured in the same way for comparison.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np

from icldyn.arrays import Floats
from icldyn.forecasters.forecast import ObservedCodes
from icldyn.forecasters.imitation import Predictions, fit_blur, imitate, predictions_of
from icldyn.forecasters.surrogates import blurred, surrogates
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.series import read_series
from icldyn.store.job import job_of
from icldyn.store.records import Facts

STATES_PER_FIT = 150  # about this many states, from all its series together, are used in one fit


def read_predictions(
    series_files: list[Path], pdfs_files: list[Path], states: int
) -> tuple[list[Predictions], list[Floats]]:
    """Read the model's predictions of the first ``states`` of each series, and the true laws, (states, symbols)."""
    predictions, truths = [], []
    for series_file, pdfs_file in zip(series_files, pdfs_files, strict=True):
        series = read_series(series_file).head(states)
        pdfs = read_pdfs(pdfs_file)
        model = Predictions(ObservedCodes.of(series), pdfs.bins, pdfs.mass()).at(np.arange(states))
        predictions.append(model)
        truths.append(series.truth[:, : model.observed.symbols])
    return predictions, truths


def measure(model: Predictions, truth: Floats, predicted: dict[str, Floats], blur: float) -> dict[str, Floats]:
    """Compute, at each state of one series, the Bhattacharyya distances that the file stores.

    ``distance/<name>`` is a predictor's distance from the model, and ``loss/<name>`` is its distance from the true
    law. ``truth`` and each surrogate's ``predicted`` weights are (states, symbols).
    """
    bins = model.bins
    symbols = model.observed.symbols
    references = {"truth": truth, "blurred_truth": blurred(truth, blur, model.observed)}
    distances = {f"distance/{name}": model.distance(weights) for name, weights in (predicted | references).items()}

    truth_on_all_codes = np.pad(truth, ((0, 0), (0, 10**bins.digits - symbols)))
    truth_on_bins = Predictions(model.observed, bins, bins.gather(truth_on_all_codes))
    # Spread the mass of each of the model's bins evenly over the codes in it.
    model_weights = np.repeat(model.mass / bins.size, bins.size).reshape(len(truth), -1)[:, :symbols]
    scored = predicted | {"model": model_weights}
    return distances | {f"loss/{name}": truth_on_bins.distance(weights) for name, weights in scored.items()}


def fit_surrogates(
    series_files: list[Path],
    pdfs_files: list[Path],
    control_series_files: list[Path],  # empty, unless the system has a control
    control_pdfs_files: list[Path],
    surrogates_file: Path,
    *,
    states: int,
) -> Facts:
    """Fit and measure the surrogates by two-fold cross-validation over the series.

    Series 0, 2, 4, ... are measured with settings that were fitted to series 1, 3, 5, ..., and the other way round. A
    fit uses the second half of each series. If the system has a control, the fits use the control's series instead.
    """
    predictions, truths = read_predictions(series_files, pdfs_files, states)
    if control_pdfs_files:
        fit_predictions, fit_truths = read_predictions(control_series_files, control_pdfs_files, states)
    else:
        fit_predictions, fit_truths = predictions, truths
    estimators = surrogates(predictions[0].observed.chain)
    second_half = (states // 2, states)

    settings_by_fold, blur_by_fold = [], []
    for other_fold in (slice(1, None, 2), slice(0, None, 2)):
        targets = fit_predictions[other_fold]
        settings_by_fold.append(
            {name: imitate(estimator, targets, second_half, STATES_PER_FIT) for name, estimator in estimators.items()}
        )
        blur_by_fold.append(fit_blur(targets, fit_truths[other_fold], second_half, STATES_PER_FIT))

    rows = defaultdict(list)
    for index, (model, truth) in enumerate(zip(predictions, truths, strict=True)):
        fold = index % 2
        settings = settings_by_fold[fold]
        predicted = {name: predictions_of(estimators[name], settings[name], model.observed) for name in estimators}
        for dataset, distances in measure(model, truth, predicted, blur_by_fold[fold]).items():
            rows[dataset].append(distances)

    arrays = {dataset: np.array(distances) for dataset, distances in rows.items()}
    metadata = {"surrogates": list(estimators), "settings": settings_by_fold, "blurs": blur_by_fold}
    hdf5.write(surrogates_file, "surrogates", arrays, metadata)
    # Each surrogate adds settings to the one before it. The record shows those of the last one, in the first fold.
    last_surrogate = list(estimators)[-1]
    return {"settings": {name: float(f"{value:.3g}") for name, value in settings_by_fold[0][last_surrogate].items()}}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        inputs = snakemake.input
        reads = [inputs.series, inputs.pdfs, inputs.control_series, inputs.control_pdfs]
        job.make(fit_surrogates, reads, writes=[snakemake.output.surrogates], settings=snakemake.params.settings)
