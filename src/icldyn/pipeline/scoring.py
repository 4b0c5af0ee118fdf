"""``icldyn.score``, which compares predictions with the true transition law."""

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
from icldyn.pipeline.arguments import as_series, validate

ROUNDING_ALLOWANCE = 1.01  # probability that is up to 1% past the tolerance causes no warning


def score(
    predictions: HierarchyPDF | Forecast,
    series: Series,
    temperature: float = 1.0,
    temperature_form: TemperatureForm = "digits",
    *,
    on: HierarchyPDF | None = None,
) -> pd.DataFrame:
    """Score the prediction of each state against the series' true transition law.

    Args:
        predictions: what ``predict`` returned for this series.
        series: a series from ``simulate``, or a run of ``open_results``.
        temperature: applied to a language model's predictions before they are scored. Above 1 they become wider, and
            below 1 sharper.
        temperature_form: ``digits`` applies the temperature to each digit, as when a language model samples.
            ``density`` applies it to the finished density, as the paper's code does.
        on: a language model's predictions of the same series. A baseline is then scored on that model's bins, as in the
            workflow. By default it is scored on the finest bins.

    Returns:
        A frame with a row for each state, like ``run.losses`` in a results folder. With several variables there is a
        row for each variable of each state, whose law is also conditional on the variables before it in that state.
        Losses and moments are on the axis from 0 to 10 that the series is scaled to. The columns are:

        - ``state``: the state's index, which is also the length of its context; and ``variable``, if there are several.
        - ``bhattacharyya``, ``kl``: the Bhattacharyya distance and KL divergence between the law and the prediction.
        - ``absolute_error``, ``squared_error``: the error of the predicted mean against the true mean.
        - ``nll``, ``crps``: the negative log-likelihood and continuous ranked probability score of the observed state.
        - ``mean``, ``sigma``, ``kurtosis``: the prediction's moments. The kurtosis is NaN unless all bins are refined.
        - ``outside_digits``: the probability that a language model gave to tokens other than digits.
        - ``coarse_mass``: the probability that lies in bins coarser than the last digit.
        - ``unresolved``: true if the law's σ is under half a bin, so that the loss is mostly quantisation error.
        - ``seed``, ``setup``: labels by which ``fit`` and ``plot`` refuse a mixture of different experiments.

    Raises:
        InputError: if the predictions were made from another series.

    Warns:
        If the bins are too coarse for the true law, or for the temperature.

    >>> series = icldyn.simulate("markov", states=50)
    >>> losses = icldyn.score(icldyn.predict("oracle", series), series)
    >>> len(losses), round(float(losses.bhattacharyya[1:].max()), 9)
    (50, 0.0)
    """
    series = as_series(series)
    temperature = validate("temperature", Positive, temperature)
    if not isinstance(predictions, HierarchyPDF | Forecast) or not isinstance(on, HierarchyPDF | None):
        raise InputError(
            "predictions must come from icldyn.predict, and on from a language model; the series is second"
        )
    _require_made_from(series, predictions)
    if on is not None:
        _require_made_from(series, on)

    if isinstance(predictions, HierarchyPDF):
        if on is not None:
            raise InputError("a language model is scored on its own bins; leave out on")
        arrays = score_pdfs(predictions, series, temperature, temperature_form)
        _warn_if_coarse(predictions, arrays["coarse_mass"].max())
        prompt_format = str(named(predictions.prompt_format if predictions.prompt_format else "paper"))
    else:
        bins = _finest_bins(series) if on is None else on.bins
        arrays = score_mass(bins.gather(predictions.probabilities(temperature)), bins, series)
        prompt_format = ""
    if arrays["unresolved"].any():
        warnings.warn(
            f"with {series.digits} digits the true σ is under half a bin at some states, whose loss is mostly "
            "quantisation error. The column unresolved marks them; simulate with more digits",
            stacklevel=2,
        )

    main_loss = "absolute_error" if series.deterministic else "bhattacharyya"
    losses = losses_frame(arrays, bool(series.symbols), main_loss)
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


def _require_made_from(series: Series, predictions: HierarchyPDF | Forecast) -> None:
    if len(predictions) != len(series) or predictions.digits != series.digits:
        raise InputError(
            f"the predictions are of {len(predictions)} states of {predictions.digits} digits, but the series has "
            f"{len(series)} of {series.digits}; score them against the series that they were made from"
        )
    same_variables = math.prod(predictions.state_shape) == series.variables
    same_codes = predictions.codes is None or np.array_equal(predictions.codes, series.codes)
    if not (same_variables and same_codes):
        raise InputError("the predictions are of another series; score them against the one that they were made from")


def _finest_bins(series: Series) -> Bins:
    """Give every value of the series a bin for each of its 10**digits codes."""
    count = series.codes.size * 10**series.digits
    return Bins(np.arange(count), np.ones(count, int), series.digits)


def _warn_if_coarse(pdfs: HierarchyPDF, coarse_mass: float) -> None:
    """Warn if the temperature has moved probability into the bins that were not refined.

    ``coarse_mass`` is the most probability that any state has in such bins, at that temperature.
    """
    is_coarse = pdfs.bins.size > 1
    coarse_mass_untempered = pdfs.bins.total(pdfs.mass() * is_coarse).max()
    if coarse_mass > ROUNDING_ALLOWANCE * max(coarse_mass_untempered, TOLERANCE):
        warnings.warn(
            f"at this temperature up to {coarse_mass:.1g} of a state's probability is in coarse bins; predict with "
            "tolerance=0",
            stacklevel=3,
        )
