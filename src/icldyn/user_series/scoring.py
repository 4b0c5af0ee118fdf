"""Collect every predictor's summaries and scores on a user's series, in the user's units."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.pdfs import HierarchyPDF, TemperatureForm
from icldyn.dynamics.serialisation import Scale
from icldyn.forecasters.forecast import ObservedCodes
from icldyn.forecasters.forecaster import Forecaster
from icldyn.forecasters.views import blaming, predict_each
from icldyn.user_series.forecaster_paths import forecast_ahead
from icldyn.user_series.gaps import after_long_gap, history
from icldyn.user_series.paths import limits, unwrapped
from icldyn.user_series.scores import QUANTILES, assess, limits_at_zero
from icldyn.user_series.stretches import Stretch, columns_of

MODEL = "model"  # the language model's name among the predictors

# The language model's paths, by the state that they start at; and the "start" and the "scale" of their prompt.
ModelPaths = tuple[dict[int, Ahead], dict[str, Any]]


class Scores:
    """The summaries and scores of each predictor, on a series that the language model read in these stretches.

    An array ``<predictor>/<quantity>`` has the shape of ``values``. If there are ``model_paths`` past the end, every
    predictor also looks ahead, and ``ahead/<predictor>/<quantity>`` has a row for each step. ``name`` is the series'
    name in messages.
    """

    def __init__(
        self, name: str, values: Floats, stretches: list[Stretch], digits: int, model_paths: ModelPaths | None
    ) -> None:
        self.window = stretches[0].first
        self.state_shape = values.shape[1:]
        self._name = name
        self._values = values
        self._stretches = stretches
        self._digits = digits
        self._model_paths = model_paths
        self._variables = values[0].size
        self._limits_by_column = [limits_at_zero(column) for column in columns_of(values)]
        self._by_state: dict[str, Floats] = defaultdict(lambda: np.full(values.shape, np.nan))
        self._by_step: dict[str, Floats] = {}

    def arrays(self) -> dict[str, Floats]:
        """Return all the arrays so far. A state that follows a long gap is NaN in each."""
        for array in self._by_state.values():
            array[after_long_gap(self._values)] = np.nan
        return self._by_state | self._by_step

    def add_forecaster(self, name: str, forecaster: Forecaster) -> None:
        """Score a forecaster on the digits that the language model read. It draws as many paths as the model did."""
        for stretch in self._stretches:
            prompt = ObservedCodes.of_codes(stretch.codes(self._values, self._digits), self._digits)
            with blaming(name, self._describe(stretch)):
                forecast = predict_each(forecaster, prompt, stretch.first - stretch.start)
                self._record_stretch(name, stretch, forecast.on_codes(self._digits))
        if self._model_paths:
            model_stretch, model_ahead = self._ahead_of_model(self._model_paths)
            steps = len(model_ahead.weights) // self._variables
            context = model_stretch.stop - model_stretch.start
            with blaming(name, self._describe(model_stretch)):
                past = history(self._values)
                stretch, ahead = forecast_ahead(forecaster, past, context, steps, self._digits, model_ahead.paths)
            self._record_ahead(name, stretch, ahead)

    def add_model(self, pdfs: HierarchyPDF, temperature: float, form: TemperatureForm) -> None:
        """Score the language model, and flag the states at which its scores say little.

        - ``out_of_range`` is 1 where the value is outside the range that set its stretch's scale.
        - ``off_scale`` is 1 where the value is off the scaled axis altogether, and so has no NLL.
        - ``outside_digits`` is the probability that the model gave to tokens other than digits.
        """
        values, arrays, window = self._values, self._by_state, self.window
        # A coarse bin of the model's covers several codes, which share its probability equally.
        bins = pdfs.bins
        mass_per_code = pdfs.mass(temperature, form) / bins.size
        state_of_bin = bins.state // self._variables + window
        for stretch in self._stretches:
            in_stretch = (state_of_bin >= stretch.first) & (state_of_bin < stretch.stop)
            probabilities = np.repeat(mass_per_code[in_stretch], bins.size[in_stretch]).reshape(-1, 10**self._digits)
            self._record_stretch(MODEL, stretch, probabilities)
            states = slice(stretch.first, stretch.stop)
            observed = values[states]
            arrays["out_of_range"][states] = (observed < stretch.scale.smallest) | (observed > stretch.scale.largest)
        arrays["off_scale"][window:] = (np.isnan(arrays[f"{MODEL}/nll"]) & ~np.isnan(values))[window:]
        arrays["outside_digits"][window:] = np.asarray(pdfs.outside).reshape(values[window:].shape)
        if self._model_paths:
            self._record_ahead(MODEL, *self._ahead_of_model(self._model_paths))

    def _describe(self, stretch: Stretch) -> str:
        """Name a stretch in the message of a forecaster's error, which counts states from the start of its prompt."""
        return f"{self._name}, counting from its state {stretch.start}" if stretch.start else self._name

    def _ahead_of_model(self, model_paths: ModelPaths) -> tuple[Stretch, Ahead]:
        """Return the stretch that the language model went on from, and its distributions of the steps ahead."""
        by_origin, prompt = model_paths
        end = len(history(self._values))
        return Stretch(prompt["start"], end, end, Scale.between(**prompt["scale"])), by_origin[len(self._values)]

    def _record_stretch(self, predictor: str, stretch: Stretch, probabilities: Floats) -> None:
        """Score one stretch. ``probabilities`` has a row for each column of the first state, then of the second, …"""
        for column in range(self._variables):
            column_stretch = replace(stretch, scale=stretch.scale.variable(column))
            column_probabilities = probabilities[column :: self._variables]
            results = self._assess_column(column, column_stretch, column_probabilities, may_wrap=predictor == MODEL)
            for quantity, result in results.items():
                columns_of(self._by_state[f"{predictor}/{quantity}"])[column, stretch.first : stretch.stop] = result

    def _assess_column(self, column: int, stretch: Stretch, probabilities: Floats, may_wrap: bool) -> dict[str, Floats]:
        """Score one column of a stretch. A language model ``may_wrap`` round the axis, as ``paths`` explains."""
        values = columns_of(self._values)[column]
        states = slice(stretch.first, stretch.stop)
        earlier = values[stretch.start : stretch.first]
        low, high = self._limits_by_column[column]

        def assess_states(predictions: Floats) -> dict[str, Floats]:
            return assess(
                predictions, self._digits, stretch.scale, values[states], earlier, (low[states], high[states])
            )

        as_written = assess_states(probabilities)
        if not may_wrap:
            return as_written
        as_meant = assess_states(unwrapped(probabilities, stretch.codes(values, self._digits), self._digits))
        # The NLL stays that of the digits as written, so that a true leap across the axis does not make it infinite.
        return as_meant | {"nll": as_written["nll"]}

    def _record_ahead(self, predictor: str, stretch: Stretch, ahead: Ahead) -> None:
        """Summarise a predictor's distributions of the steps past the end. Nothing is observed there to score."""
        steps = len(ahead.weights) // self._variables
        unobserved = np.full(steps, np.nan)
        for column, past in enumerate(columns_of(history(self._values))):
            weights = ahead.weights[column :: self._variables]
            scale = stretch.scale.variable(column)
            summaries = assess(weights, self._digits, scale, unobserved, past[stretch.start :], limits(past))
            for quantity in ("mean", *QUANTILES):
                blank = np.full((steps, *self.state_shape), np.nan)
                array = self._by_step.setdefault(f"ahead/{predictor}/{quantity}", blank)
                columns_of(array)[column] = summaries[quantity]
