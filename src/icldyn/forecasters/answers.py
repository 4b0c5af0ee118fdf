"""Three references that answer the questions put to a model: a lookup, a rule, and one that ignores the question.

A question is a state that is appended to a context by itself. Its answer is a law of the state after it, so each
reference gives (questions, codes).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.laws import Gaussian, on_grid
from icldyn.dynamics.pdfs import Bins
from icldyn.dynamics.serialisation import cell_width, decode, grid_edges
from icldyn.forecasters.baselines.histogram import Histogram
from icldyn.forecasters.forecast import Observed, weights_of
from icldyn.forecasters.imitation import Predictions, imitate
from icldyn.forecasters.surrogates import Pasts, Settings, surrogates

*_, LOOKUP = surrogates(chain=False).values()  # the fullest surrogate
FITTED_QUESTIONS = 10  # of each series, in the fit of the lookup
TRIAL_CUBICS = 100
NEAR = 0.3  # on the scaled axis: a transition this near to a cubic counts for it


@dataclass(frozen=True)
class Questions:
    context: Observed
    codes: Ints

    def prompts(self) -> list[Observed]:
        """List the context with each question appended."""
        return [replace(self.context, codes=np.r_[self.context.codes, code]) for code in self.codes]


def histogram_answers(questions: Questions) -> Floats:
    """Give the histogram of the context, whatever the question."""
    weights = weights_of(Histogram().predict(questions.context), questions.context.digits)
    return np.tile(weights, (len(questions.codes), 1))


def smooth_map_answers(questions: Questions) -> Floats:
    """Answer by the one cubic, from a state to the next, that passes near the most transitions of the context.

    The cubic is found by random sample consensus, so that transitions which follow another map do not bend it.
    """
    states, digits = questions.context.centres, questions.context.digits
    terms, successors = np.vander(states[:-1] - 5, 4), states[1:]
    samples = np.random.default_rng(0).integers(len(successors), size=(TRIAL_CUBICS, 4))
    cubics = np.linalg.pinv(terms[samples]) @ successors[samples, None]
    near = np.abs((terms @ cubics)[..., 0] - successors) < NEAR
    kept = near[near.sum(axis=1).argmax()]

    cubic = np.linalg.lstsq(terms[kept], successors[kept])[0]
    rounding = cell_width(digits) / 12**0.5
    sigma = max((successors - terms @ cubic)[kept].std(), rounding)
    means = np.polyval(cubic, decode(questions.codes, digits) - 5).clip(0, 10)
    return on_grid(Gaussian(means, np.full_like(means, sigma)), grid_edges(digits))


def lookup_answers(questions: Questions, settings: Settings) -> Floats:
    """Answer by what followed similar states of the context."""
    answered = np.array([len(questions.context) + 1])
    return LOOKUP.predict(Pasts([(prompt, answered) for prompt in questions.prompts()]), settings)


def fit_lookup(asked: Sequence[Questions], answers: Sequence[Floats]) -> dict[str, float]:
    """Find the settings with which the lookup comes nearest to a model's answers. All contexts have one length."""
    context = asked[0].context
    answered, cells = len(context) + 1, 10**context.digits
    bins = Bins(answered * cells + np.arange(cells), np.ones(cells, int), context.digits)
    targets = [
        Predictions(prompt, bins, answer)
        for questions, given in zip(asked, answers, strict=True)
        for prompt, answer in zip(questions.prompts(), given[:FITTED_QUESTIONS], strict=False)
    ]
    return imitate(LOOKUP, targets, (answered, answered + 1), len(targets))
