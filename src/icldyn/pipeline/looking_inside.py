"""``icldyn.activations`` and ``icldyn.induction_scores``."""

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.prompts import Format
from icldyn.dynamics.series import Series
from icldyn.llm.inside import hidden_states_before_states, score_induction
from icldyn.llm.model import LanguageModel, model_in
from icldyn.pipeline.arguments import series_in


def activations(model: LanguageModel, series: Series, prompt_format: Format = "auto") -> Floats:
    """The model's hidden states where it predicts each state's first digit: (states, layers + 1, width), in float32.

    Row ``t`` has read the states before ``t``, and not state ``t`` itself. Along the second axis, 0 is the token's
    embedding and ``k`` is the residual stream after ``k`` layers. The last has been through the final norm, as in
    transformers' ``hidden_states``. With several variables, the digit is the first variable's. The model reads the same
    prompts as in ``predict``.

    >>> model = icldyn.load_model("HuggingFaceTB/SmolLM2-135M")
    >>> icldyn.activations(model, icldyn.simulate("ou", states=20)).shape
    (20, 31, 576)
    """
    model, series = model_in(model), series_in(series)
    parts = []
    for codes, first in series.stretches():
        prompt = model.tokens.prompt(codes, series.digits, prompt_format, series.symbols or None)
        parts.append(hidden_states_before_states(model, prompt)[first:])
    return np.concatenate(parts)


def induction_scores(model: LanguageModel) -> Floats:
    """How much each attention head acts as an induction head: (layers, heads), from 0 to 1.

    The model reads 50 random tokens and then the same again. A head's score is the share of its attention, during the
    repeat, that goes to the token that followed the present one the first time. It is the mean over eight such texts,
    which are the same at each call.

    >>> model = icldyn.load_model("HuggingFaceTB/SmolLM2-135M")
    >>> icldyn.induction_scores(model).shape
    (30, 9)
    """
    return score_induction(model_in(model))
