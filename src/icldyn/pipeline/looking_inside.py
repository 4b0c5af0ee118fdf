"""``icldyn.activations`` and ``icldyn.induction_scores``, which look inside a language model."""

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.prompts import Format
from icldyn.dynamics.series import Series
from icldyn.llm.inside import hidden_states_before_states, score_induction
from icldyn.llm.model import LanguageModel, require_language_model
from icldyn.pipeline.arguments import as_series


def activations(model: LanguageModel, series: Series, prompt_format: Format = "auto") -> Floats:
    """Return the model's hidden states at the token from which it predicts the first digit of each state.

    The model reads the same prompts as in ``predict``. With several variables, the digit is the first variable's.

    Args:
        model: a language model from ``load_model``.
        series: a series from ``simulate``, or a run of ``open_results``.
        prompt_format: how the series is written: ``auto``, ``paper``, ``commas``, ``spaced`` or a ``PromptFormat``.

    Returns:
        An array of shape (states, layers + 1, width), in float32. In row ``t`` the model has read the states before
        ``t``, and not state ``t`` itself. Along the second axis, 0 is the token's embedding and ``k`` is the residual
        stream after ``k`` layers. The last entry has also been through the final norm, as in transformers'
        ``hidden_states``.

    >>> model = icldyn.load_model("HuggingFaceTB/SmolLM2-135M")
    >>> icldyn.activations(model, icldyn.simulate("ou", states=20)).shape
    (20, 31, 576)
    """
    model = require_language_model(model)
    series = as_series(series)
    n_states = series.symbols if series.symbols else None
    parts = []
    for codes, first in series.stretches():  # a series that is scaled by its past takes several prompts
        prompt = model.tokens.prompt(codes, series.digits, prompt_format, n_states)
        parts.append(hidden_states_before_states(model, prompt)[first:])
    return np.concatenate(parts)


def induction_scores(model: LanguageModel) -> Floats:
    """Measure how much each attention head acts as an induction head.

    An induction head attends to the token that followed an earlier occurrence of the present token. To test for that,
    the model reads 50 random tokens and then the same 50 again. A head's score is the share of its attention, during
    the repeat, that goes to that token. The score is averaged over eight such texts, which are the same at each call.

    Args:
        model: a language model from ``load_model``.

    Returns:
        An array of shape (layers, heads), with scores from 0 to 1.

    >>> model = icldyn.load_model("HuggingFaceTB/SmolLM2-135M")
    >>> icldyn.induction_scores(model).shape
    (30, 9)
    """
    return score_induction(require_language_model(model))
