"""A model's answers after a system's first half, and after its control's → their losses, and three references'."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.losses import SMALLEST
from icldyn.dynamics.series import Series
from icldyn.forecasters.answers import Questions, fit_lookup, histogram_answers, lookup_answers, smooth_map_answers
from icldyn.forecasters.forecast import Observed
from icldyn.forecasters.surrogates import Settings
from icldyn.store.formats import hdf5
from icldyn.store.formats.series import read_series
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def questions_of(series: Series, context: int) -> Questions:
    return Questions(Observed.of(series).before(context), series.codes[context:-1])


def read_answers(answers_file: Path) -> Floats:
    probabilities: Floats = hdf5.read(answers_file, "answers")[0]["probabilities"]
    return probabilities


def losses(series: Series, model: Floats, context: int, lookup: Settings) -> dict[str, Floats]:
    """Take each predictor's Bhattacharyya distance at each question.

    The truth is the law of the state that follows the question in the series, so it must depend on the question alone.
    """
    questions, truth = questions_of(series, context), series.truth[context + 1 :]
    answers = {
        "model": model,
        "lookup": lookup_answers(questions, lookup),
        "smooth_map": smooth_map_answers(questions),
        "histogram": histogram_answers(questions),
    }
    return {name: -np.log(np.sqrt(given * truth).sum(axis=1).clip(SMALLEST, 1)) for name, given in answers.items()}


def score_answers(
    series_files: list[Path],
    answers_files: list[Path],
    control_series_files: list[Path],
    control_answers_files: list[Path],
    losses_file: Path,
    *,
    context: int,
) -> Facts:
    """The lookup is fitted to the model's answers after the control, so it learns nothing of the alteration."""
    series = {"altered": [*map(read_series, series_files)], "control": [*map(read_series, control_series_files)]}
    answers = {"altered": [*map(read_answers, answers_files)], "control": [*map(read_answers, control_answers_files)]}
    lookup = fit_lookup([questions_of(each, context) for each in series["control"]], answers["control"])

    rows = defaultdict(list)
    for arm in series:
        for each, model in zip(series[arm], answers[arm], strict=True):
            for predictor, values in losses(each, model, context, lookup).items():
                rows[f"{arm}/{predictor}"].append(values)
    arrays = {name: np.array(values) for name, values in rows.items()}
    hdf5.write(losses_file, "answer_losses", arrays, {"context": context, "lookup": lookup})
    return {"lookup": {name: float(f"{value:.3g}") for name, value in lookup.items()}}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        given = snakemake.input
        reads = [given.series, given.answers, given.control_series, given.control_answers]
        job.make(score_answers, reads, writes=[snakemake.output.losses], settings=snakemake.params.settings)
