"""Score a model's answers, which the stage ``ask`` stored, and the answers of three reference predictors.

There are two sets of series: those of a system whose first half was altered, and those of its unaltered control.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.losses import SMALLEST
from icldyn.dynamics.series import Series
from icldyn.forecasters.answers import Questions, fit_lookup, histogram_answers, lookup_answers, smooth_map_answers
from icldyn.forecasters.forecast import ObservedCodes
from icldyn.forecasters.surrogates import Settings
from icldyn.store.formats import hdf5
from icldyn.store.formats.series import read_series
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def questions_of(series: Series, context: int) -> Questions:
    """Split a series into its first ``context`` states and the questions, as the stage ``ask`` did."""
    return Questions(ObservedCodes.of(series).before(context), series.codes[context:-1])


def read_answers(answers_file: Path) -> Floats:
    """Read a model's answers, (questions, codes)."""
    arrays, _ = hdf5.read(answers_file, "answers")
    probabilities: Floats = arrays["probabilities"]
    return probabilities


def answer_losses(series: Series, model_answers: Floats, context: int, lookup: Settings) -> dict[str, Floats]:
    """Compute each predictor's Bhattacharyya distance from the true answer to each question, (questions,).

    The true answer is the law of the state that follows the question in the series. That is right only for a system
    whose next state depends on the present state alone.
    """
    questions = questions_of(series, context)
    truth = series.truth[context + 1 :]
    answers = {
        "model": model_answers,
        "lookup": lookup_answers(questions, lookup),
        "smooth_map": smooth_map_answers(questions),
        "histogram": histogram_answers(questions),
    }
    return {name: -np.log(np.sqrt(answer * truth).sum(axis=1).clip(SMALLEST, 1)) for name, answer in answers.items()}


def score_answers(
    series_files: list[Path],
    answers_files: list[Path],
    control_series_files: list[Path],
    control_answers_files: list[Path],
    losses_file: Path,
    *,
    context: int,
) -> Facts:
    """Store the losses as ``altered/<predictor>`` and ``control/<predictor>``, each (series, questions).

    The settings of the predictor "lookup" are fitted to the model's answers on the control alone, so that they say
    nothing about the alteration.
    """
    series_by_arm = {
        "altered": [read_series(file) for file in series_files],
        "control": [read_series(file) for file in control_series_files],
    }
    answers_by_arm = {
        "altered": [read_answers(file) for file in answers_files],
        "control": [read_answers(file) for file in control_answers_files],
    }
    control_questions = [questions_of(series, context) for series in series_by_arm["control"]]
    lookup = fit_lookup(control_questions, answers_by_arm["control"])

    rows = defaultdict(list)
    for arm in ("altered", "control"):
        for series, model_answers in zip(series_by_arm[arm], answers_by_arm[arm], strict=True):
            for predictor, values in answer_losses(series, model_answers, context, lookup).items():
                rows[f"{arm}/{predictor}"].append(values)
    arrays = {name: np.array(values) for name, values in rows.items()}
    hdf5.write(losses_file, "answer_losses", arrays, {"context": context, "lookup": lookup})
    return {"lookup": {name: float(f"{value:.3g}") for name, value in lookup.items()}}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        inputs = snakemake.input
        reads = [inputs.series, inputs.answers, inputs.control_series, inputs.control_answers]
        job.make(score_answers, reads, writes=[snakemake.output.losses], settings=snakemake.params.settings)
