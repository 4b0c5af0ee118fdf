"""Reference predictors for the experiment that asks a model about states which its context never visited.

A *question* is one state that is appended to a context. No question sees the other questions. Its *answer* is a
predicted distribution of the state after it. Each reference gives its answers as (questions, codes):

histogram    ignores the question.
smooth map   fits one function to the whole context, so it can answer far from any state that it has seen.
lookup       averages what followed similar states, so it cannot.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.laws import Gaussian, on_grid
from icldyn.dynamics.pdfs import Bins
from icldyn.dynamics.serialisation import decode, grid_edges, rounding_sigma
from icldyn.forecasters.baselines.histogram import Histogram
from icldyn.forecasters.forecast import ObservedCodes, weights_of
from icldyn.forecasters.imitation import Predictions, imitate
from icldyn.forecasters.surrogates import Pasts, Settings, surrogates

LOOKUP = list(surrogates(chain=False).values())[-1]  # the surrogate with the most settings
FITTED_QUESTIONS = 10  # the lookup is fitted to the answers to the first so many questions of each series

CUBIC_COEFFICIENTS = 4
TRIAL_CUBICS = 100
# A transition this near to a cubic, on the scaled axis, counts as following it. States lie on a grid, so many distances
# are exactly 0.3. Without the margin, each processor's rounding would decide those differently.
INLIER_DISTANCE = 0.3 + 1e-6
AXIS_CENTRE = 5  # the cubic is in the distance from here, which keeps its powers small


@dataclass(frozen=True)
class Questions:
    """The questions that are asked after one context."""

    context: ObservedCodes
    codes: Ints  # (questions,)

    def prompts(self) -> list[ObservedCodes]:
        """List the context with each question appended."""
        return [replace(self.context, codes=np.r_[self.context.codes, code]) for code in self.codes]


def histogram_answers(questions: Questions) -> Floats:
    """Answer every question with the smoothed histogram of the context."""
    weights = weights_of(Histogram().predict(questions.context), questions.context.digits)
    return np.tile(weights, (len(questions.codes), 1))


def smooth_map_answers(questions: Questions) -> Floats:
    """Answer with a Gaussian around one cubic, fitted from each state of the context to the next.

    The cubic is found by random sample consensus (RANSAC), so that transitions which follow another map do not bend it.
    """
    states = questions.context.centres
    digits = questions.context.digits
    terms = np.vander(states[:-1] - AXIS_CENTRE, CUBIC_COEFFICIENTS)
    successors = states[1:]

    # Put a trial cubic through each random sample of four transitions, and see which trial has the most inliers.
    samples = np.random.default_rng(0).integers(len(successors), size=(TRIAL_CUBICS, CUBIC_COEFFICIENTS))
    trial_cubics = np.linalg.pinv(terms[samples]) @ successors[samples, None]
    is_near = np.abs((terms @ trial_cubics)[..., 0] - successors) < INLIER_DISTANCE  # (trials, transitions)
    inliers = is_near[is_near.sum(axis=1).argmax()]

    cubic = np.linalg.lstsq(terms[inliers], successors[inliers])[0]
    residuals = successors - terms @ cubic
    sigma = max(residuals[inliers].std(), rounding_sigma(digits))
    means = np.polyval(cubic, decode(questions.codes, digits) - AXIS_CENTRE).clip(0, 10)
    return on_grid(Gaussian(means, np.full_like(means, sigma)), grid_edges(digits))


def lookup_answers(questions: Questions, settings: Settings) -> Floats:
    """Answer with what followed similar states of the context."""
    answered_state = len(questions.context) + 1
    pasts = Pasts([(prompt, np.array([answered_state])) for prompt in questions.prompts()])
    return LOOKUP.predict(pasts, settings)


def fit_lookup(asked: Sequence[Questions], answers: Sequence[Floats]) -> dict[str, float]:
    """Find the settings with which the lookup comes nearest to a model's answers.

    ``asked`` and ``answers`` have an entry for each series. All the contexts must have the same length.
    """
    context = asked[0].context
    answered_state = len(context) + 1
    cells = 10**context.digits
    answer_bins = Bins(answered_state * cells + np.arange(cells), np.ones(cells, int), context.digits)  # one cell each
    targets = []
    for questions, model_answers in zip(asked, answers, strict=True):
        for prompt, answer in zip(questions.prompts(), model_answers[:FITTED_QUESTIONS], strict=False):
            targets.append(Predictions(prompt, answer_bins, answer))
    return imitate(LOOKUP, targets, window=(answered_state, answered_state + 1), rows=len(targets))
