"""``icldyn.score``."""

import math
import warnings

import numpy as np
import pandas as pd

from icldyn.analysis.run_data import losses_frame
from icldyn.analysis.setups import Setup, labelled
from icldyn.config.fields import Positive
from icldyn.dynamics.pdfs import Bins, HierarchyPDF, TemperatureForm
from icldyn.dynamics.prompts import named
from icldyn.dynamics.refinement import TOLERANCE
from icldyn.dynamics.scoring import score_mass, score_pdfs
from icldyn.dynamics.series import Series
from icldyn.errors import InputError
from icldyn.forecasters.forecast import Forecast
from icldyn.pipeline.arguments import checked, series_in


def score(
    predictions: HierarchyPDF | Forecast,
    series: Series,
    temperature: float = 1.0,
    temperature_form: TemperatureForm = "digits",
    *,
    on: HierarchyPDF | None = None,
) -> pd.DataFrame:
    """Each prediction against the true law: a row per state, as a results folder's ``run.losses``.

    With several variables there is a row for each, held against its true law given all that stands before it.

    The columns are ``state``, and with several ``variable``; the losses ``bhattacharyya``, ``kl``, ``absolute_error``,
    ``squared_error``, ``nll`` and ``crps``; the prediction's ``mean``, ``sigma`` and, where a state is fully refined,
    ``kurtosis``; ``outside_digits``, ``coarse_mass`` and ``unresolved``, which say how far to trust them; and
    ``seed`` and ``setup``, by which ``fit`` and ``plot`` refuse a mixture.

    Args:
        temperature: of a language model's predictions, applied as ``HierarchyPDF.probabilities`` does.
        on: a language model's predictions, to score a baseline on their bins as the workflow does. By default it is
            scored on the finest.

    >>> series = icldyn.simulate("markov", states=50)
    >>> losses = icldyn.score(icldyn.predict("oracle", series), series)
    >>> len(losses), round(float(losses.bhattacharyya[1:].max()), 9)
    (50, 0.0)
    """
    series, temperature = series_in(series), checked("temperature", Positive, temperature)
    if not isinstance(predictions, HierarchyPDF | Forecast) or not isinstance(on, HierarchyPDF | None):
        raise InputError(
            "predictions must come from icldyn.predict, and on from a language model; the series is second"
        )
    for each in (each for each in (predictions, on) if each is not None):
        if (len(each), each.digits) != (len(series), series.digits):
            raise InputError(
                f"the predictions are of {len(each)} states of {each.digits} digits, but the series has {len(series)} "
                f"of {series.digits}; score them against the series that they were made from"
            )
        if math.prod(each.state_shape) != series.variables or not (
            each.codes is None or np.array_equal(each.codes, series.codes)
        ):
            raise InputError(
                "the predictions are of another series; score them against the one that they were made from"
            )
    if isinstance(predictions, HierarchyPDF):
        if on is not None:
            raise InputError("a language model is scored on its own bins; leave out on")
        arrays = score_pdfs(predictions, series, temperature, temperature_form)
        _warn_if_coarse(predictions, arrays["coarse_mass"].max())
        prompt_format = str(named(predictions.prompt_format or "paper"))
    else:
        cells = series.codes.size * 10**series.digits
        bins = Bins(np.arange(cells), np.ones(cells, int), series.digits) if on is None else on.bins
        arrays = score_mass(bins.gather(predictions.probabilities(temperature)), bins, series)
        prompt_format = ""
    if arrays["unresolved"].any():
        warnings.warn(
            f"with {series.digits} digits the true σ is under half a bin at some states, whose loss is mostly "
            "rounding. The column unresolved marks them; simulate with more digits",
            stacklevel=2,
        )
    losses = losses_frame(arrays, bool(series.symbols), "absolute_error" if series.deterministic else "bhattacharyya")
    if series.origin is None:
        return losses
    setup = Setup(
        digits=series.digits,
        past_scaling=series.prompts is not None,
        view=predictions.view,
        predictor=predictions.predictor,
        prompt_format=prompt_format,
        temperature=temperature,
        temperature_form=temperature_form,
        on_bins_of="" if on is None else on.predictor,
    )
    return labelled(losses, series.origin, setup)


def _warn_if_coarse(pdfs: HierarchyPDF, coarse_mass: float) -> None:
    """Warn if a temperature has moved probability into the bins that were not refined."""
    as_refined = pdfs.bins.total(pdfs.mass() * (pdfs.bins.size > 1)).max()
    if coarse_mass > 1.01 * max(as_refined, TOLERANCE):
        warnings.warn(
            f"at this temperature up to {coarse_mass:.1g} of a state's probability is in coarse bins; predict with "
            "tolerance=0",
            stacklevel=3,
        )
