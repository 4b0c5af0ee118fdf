"""Each predictor's summaries and scores on a user's series, in the user's units."""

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
from icldyn.user_series.scores import QUANTILES, assess, signs_kept
from icldyn.user_series.stretches import Stretch, columns_of

MODEL = "model"  # the language model's name among the predictors

Sampled = tuple[dict[int, Ahead], dict[str, Any]]  # the language model's paths by origin, and their start and scale


class Scores:
    """Collects arrays named ``<predictor>/<quantity>``, for a series that the model read in these stretches.

    If the model has ``sampled`` paths past the end, every predictor also looks ahead, in ``ahead/<predictor>/…``.
    """

    def __init__(
        self, name: str, values: Floats, stretches: list[Stretch], digits: int, sampled: Sampled | None
    ) -> None:
        self._name, self._values, self._stretches, self._digits = name, values, stretches, digits
        self._variables, self._sampled = values[0].size, sampled
        self.window, self.state_shape = stretches[0].first, values.shape[1:]
        self._signs = [signs_kept(column) for column in columns_of(values)]
        self._by_state: dict[str, Floats] = defaultdict(lambda: np.full(values.shape, np.nan))
        self._by_step: dict[str, Floats] = {}

    def arrays(self) -> dict[str, Floats]:
        for array in self._by_state.values():
            array[after_long_gap(self._values)] = np.nan
        return self._by_state | self._by_step

    def add_forecaster(self, name: str, forecaster: Forecaster) -> None:
        """Score a forecaster on the digits that the language model read, and send it as many paths ahead."""
        for stretch in self._stretches:
            seen = ObservedCodes.of_codes(stretch.codes(self._values, self._digits), self._digits)
            with blaming(name, self._place(stretch)):
                forecast = predict_each(forecaster, seen, stretch.first - stretch.start)
                self._enter(name, stretch, forecast.on_codes(self._digits))
        if self._sampled:
            stretch, model = self._paths_of_model(self._sampled)
            steps, context = len(model.weights) // self._variables, stretch.stop - stretch.start
            with blaming(name, self._place(stretch)):
                found = forecast_ahead(forecaster, history(self._values), context, steps, self._digits, model.paths)
            self._enter_ahead(name, *found)

    def add_model(self, pdfs: HierarchyPDF, temperature: float, form: TemperatureForm) -> None:
        """Score the language model, and mark the states at which its scores say little."""
        values, arrays, window, bins = self._values, self._by_state, self.window, pdfs.bins
        per_cell = pdfs.mass(temperature, form) / bins.size
        state = bins.state // self._variables
        for stretch in self._stretches:
            inside = (state >= stretch.first - window) & (state < stretch.stop - window)
            self._enter(MODEL, stretch, np.repeat(per_cell[inside], bins.size[inside]).reshape(-1, 10**self._digits))
            came, scale = values[stretch.first : stretch.stop], stretch.scale
            arrays["out_of_range"][stretch.first : stretch.stop] = (came < scale.smallest) | (came > scale.largest)
        arrays["off_scale"][window:] = (np.isnan(arrays[f"{MODEL}/nll"]) & ~np.isnan(values))[window:]
        arrays["outside_digits"][window:] = np.asarray(pdfs.outside).reshape(values[window:].shape)
        if self._sampled:
            self._enter_ahead(MODEL, *self._paths_of_model(self._sampled))

    def _place(self, stretch: Stretch) -> str:
        return f"{self._name}, counting from its state {stretch.start}" if stretch.start else self._name

    def _paths_of_model(self, sampled: Sampled) -> tuple[Stretch, Ahead]:
        """The stretch from which the language model went on, and its paths."""
        by_origin, about = sampled
        end = len(history(self._values))
        return Stretch(about["start"], end, end, Scale.between(**about["scale"])), by_origin[len(self._values)]

    def _enter(self, predictor: str, stretch: Stretch, probabilities: Floats) -> None:
        """Score one stretch. ``probabilities`` has a row for each column of each state."""
        for index, column in enumerate(columns_of(self._values)):
            of_column = replace(stretch, scale=stretch.scale.variable(index))
            rows = probabilities[index :: self._variables]
            found = self._assess(rows, column, self._signs[index], of_column, predictor == MODEL)
            for quantity, scores in found.items():
                columns_of(self._by_state[f"{predictor}/{quantity}"])[index, stretch.first : stretch.stop] = scores

    def _assess(
        self, probabilities: Floats, values: Floats, signs: tuple[Floats, Floats], stretch: Stretch, written: bool
    ) -> dict[str, Floats]:
        """Score one column. A model that has ``written`` its numbers may have wrapped round the axis."""
        states, earlier = slice(stretch.first, stretch.stop), values[stretch.start : stretch.first]
        bounds = signs[0][states], signs[1][states]
        found = assess(probabilities, self._digits, stretch.scale, values[states], earlier, bounds)
        if not written:
            return found
        meant = unwrapped(probabilities, stretch.codes(values, self._digits), self._digits)
        summary = assess(meant, self._digits, stretch.scale, values[states], earlier, bounds)
        return summary | {"nll": found["nll"]}  # that of the digits, so that a true leap does not make it infinite

    def _enter_ahead(self, predictor: str, stretch: Stretch, ahead: Ahead) -> None:
        steps = len(ahead.weights) // self._variables
        for index, column in enumerate(columns_of(history(self._values))):
            weights, scale = ahead.weights[index :: self._variables], stretch.scale.variable(index)
            unknown = np.full(steps, np.nan)
            summary = assess(weights, self._digits, scale, unknown, column[stretch.start :], limits(column))
            for quantity in ("mean", *QUANTILES):
                blank = np.full((steps, *self._values.shape[1:]), np.nan)
                array = self._by_step.setdefault(f"ahead/{predictor}/{quantity}", blank)
                columns_of(array)[index] = summary[quantity]
