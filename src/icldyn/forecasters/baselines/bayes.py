"""The ideal learner, which knows the system's family but not its parameters. See docs/ideal-learner.md."""

from pathlib import Path
from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.own_laws import just_below
from icldyn.dynamics.own_systems import UserSystem
from icldyn.dynamics.serialisation import grid_edges
from icldyn.dynamics.series import Series
from icldyn.errors import InputError
from icldyn.forecasters.forecast import Forecast, ObservedCodes, Prediction
from icldyn.forecasters.forecaster import Baseline, Forecaster
from icldyn.forecasters.own_posteriors import chain_weights, joint_weights, scalar_weights
from icldyn.forecasters.posteriors import POSTERIORS


class Bayes(Baseline):
    """The posterior predictive of a built-in system. It is told the system's name, and does not use ``series``."""

    name = "bayes"
    label = "ideal learner (knows the family)"
    colour = "#CC3311"
    runs_on = ()
    privileged = True
    looks_ahead = False
    # No built-in system has several variables. But figures look up this flag by the name "bayes", and that name also
    # stands for OwnBayes, which is joint.
    joint = True

    def __init__(self, series: Series, system: str) -> None:
        if system not in POSTERIORS:
            raise InputError(
                f"{system} has no ideal learner. bayes is known for {', '.join(POSTERIORS)}, and for a system of your "
                "own whose file defines bayes(past)"
            )
        self._posterior = POSTERIORS[system]

    def predict(self, past: ObservedCodes) -> Prediction:
        return self._posterior(past)


class OwnBayes(Forecaster):
    """The ``bayes(past)`` in the file of a user's system.

    From ``series`` it takes the scale, to give that function the past in the system's units. It does not
    read the series' values.
    """

    joint = True
    privileged = True

    def __init__(self, series: Series, file: Path, parameters: dict[str, Any]) -> None:
        self._definition = UserSystem(file, parameters)
        self._scale = series.scale
        if not self._definition.has_bayes:
            raise InputError(f"{file} has no ideal learner; define bayes(past) in it, as docs/ideal-learner.md shows")
        if series.variables == 1:
            self._edges = just_below(grid_edges(series.digits), series.scale)

    def each_state(self, observed: ObservedCodes, first: int = 0) -> Forecast:
        """Predict every state from ``first`` on. State 0, and any state whose answer is None, gets equal weights."""
        states = observed.codes if observed.chain else self._in_system_units(observed)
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

    def _in_system_units(self, observed: ObservedCodes) -> Floats:
        """Give the cells' centres in the system's units: (states, variables) if its law is joint, or else (states,)."""
        values = self._scale.invert(observed.centres.reshape(-1, observed.variables))
        return values if self._definition.has_joint_law else values[:, 0]

    def _weights(self, answer: Any, state: Floats, observed: ObservedCodes) -> Floats:
        if observed.chain:
            return chain_weights(answer, observed.symbols)
        if self._definition.has_joint_law:
            return joint_weights(answer, state, self._scale, observed.digits)
        return scalar_weights(answer, self._edges)
