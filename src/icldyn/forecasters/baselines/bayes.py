"""The ideal learner, which knows the system's family and not its parameters."""

from icldyn.dynamics.series import Series
from icldyn.errors import InputError
from icldyn.forecasters.forecast import Observed, Prediction
from icldyn.forecasters.forecaster import Baseline
from icldyn.forecasters.posteriors import POSTERIORS


class Bayes(Baseline):
    """The posterior predictive of a built-in system. It is told the system's name, and reads nothing of the series."""

    name, label, colour = "bayes", "ideal learner (knows the family)", "#CC3311"
    runs_on, privileged, looks_ahead = (), True, False

    def __init__(self, series: Series, system: str) -> None:
        if system not in POSTERIORS:
            raise InputError(
                f"{system} has no ideal learner. bayes is known for {', '.join(POSTERIORS)}, and for a system of your "
                "own whose file defines bayes(past)"
            )
        self._posterior = POSTERIORS[system]

    def predict(self, past: Observed) -> Prediction:
        return self._posterior(past)
