"""The ideal learner, which knows the system's family and not its parameters."""

from pathlib import Path
from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.own_laws import just_below
from icldyn.dynamics.own_systems import Definition
from icldyn.dynamics.serialisation import grid_edges
from icldyn.dynamics.series import Series
from icldyn.errors import InputError
from icldyn.forecasters import own_posteriors
from icldyn.forecasters.forecast import Forecast, Observed, Prediction
from icldyn.forecasters.forecaster import Baseline, Forecaster
from icldyn.forecasters.posteriors import POSTERIORS


class Bayes(Baseline):
    """The posterior predictive of a built-in system. It is told the system's name, and reads nothing of the series."""

    name, label, colour = "bayes", "ideal learner (knows the family)", "#CC3311"
    runs_on, privileged, looks_ahead = (), True, False
    joint = True  # as a user's is, whose system alone can have several variables

    def __init__(self, series: Series, system: str) -> None:
        if system not in POSTERIORS:
            raise InputError(
                f"{system} has no ideal learner. bayes is known for {', '.join(POSTERIORS)}, and for a system of your "
                "own whose file defines bayes(past)"
            )
        self._posterior = POSTERIORS[system]

    def predict(self, past: Observed) -> Prediction:
        return self._posterior(past)


class OwnBayes(Forecaster):
    """The ``bayes(past)`` of a user's system. Of the series it reads the scale, to give the past in its units."""

    joint, privileged = True, True

    def __init__(self, series: Series, file: Path, parameters: dict[str, Any]) -> None:
        self._definition, self._scale = Definition(file, parameters), series.scale
        if not self._definition.has_bayes:
            raise InputError(f"{file} has no ideal learner; define bayes(past) in it, as docs/ideal-learner.md shows")
        if series.variables == 1:
            self._edges = just_below(grid_edges(series.digits), series.scale)

    def each_state(self, observed: Observed, first: int = 0) -> Forecast:
        states = observed.codes if observed.chain else self._in_own_units(observed)
        weights = np.ones((len(states), observed.variables, observed.symbols))
        for state in range(1, len(states)):
            try:
                answer = self._definition.bayes(states[:state].copy())
                if answer is not None:
                    weights[state] = self._weights(answer, states[state], observed)
            except InputError as error:
                raise InputError(f"state {state}: {error}") from error
            if self.progress:
                self.progress(state + 1)
        return Forecast(weights.reshape(len(observed), observed.symbols)[first:])

    def _in_own_units(self, observed: Observed) -> Floats:
        """The centres of the bins, with a column for each variable if the system's law is a joint one."""
        values = self._scale.invert(observed.centres.reshape(-1, observed.variables))
        return values if self._definition.of_vectors else values[:, 0]

    def _weights(self, answer: Any, state: Floats, observed: Observed) -> Floats:
        if observed.chain:
            return own_posteriors.of_symbols(answer, observed.symbols)
        if self._definition.of_vectors:
            return own_posteriors.of_several_variables(answer, state, self._scale, observed.digits)
        return own_posteriors.of_one_variable(answer, self._edges)
