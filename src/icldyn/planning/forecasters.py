"""Every forecaster as the plan sees it: the baselines, and the files and models that the configuration adds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import Any

from icldyn.config.schema import AddedForecaster, Checkpoint, Config
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.forecasters.baselines.oracle import has_oracle
from icldyn.forecasters.own import OwnForecaster
from icldyn.forecasters.registry import FURTHER_COLOURS, baselines
from icldyn.forecasters.trial import made_up, try_forecaster
from icldyn.planning.checkpoints import Checkpoints
from icldyn.planning.runs import PlannedRun
from icldyn.store.code import code_version
from icldyn.store.runs import Run
from icldyn.store.user_code import tried

FIRST_STATES = 4
# The revisions that have been run here, for a configuration that names none.
REVISIONS = {
    "amazon/chronos-bolt-tiny": "b2a474ce261ca45f27a2113e01fc731cf34f9095",
    "amazon/chronos-2": "915ec4364a8c2ad819c5cbfaf17fb092943969b0",
}


@dataclass(frozen=True)
class PlannedForecaster:
    """``described`` is what ``stages.shared.forecasters.build`` takes, and so what a key covers."""

    name: str
    described: dict[str, Any]
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def modules(self) -> list[str]:
        return [self.described["module"]]

    def task(self, states: int, system: str = "") -> dict[str, Any]:
        """What ``Plan.add`` needs of its task. A cluster gets one job for it, or for a system's baselines."""
        group = f"baseline_{system}" if self.name in baselines() else f"forecast_{self.name}"
        return {
            "modules": self.modules,
            "options": self.options | {"states": states},
            "group": group,
            "method": self.name,
        }


def built_in(name: str, **settings: Any) -> PlannedForecaster:
    kind = baselines()[name]
    return PlannedForecaster(
        name, {"module": kind.__module__, "class": kind.__name__, "settings": settings}, {"name": name}
    )


def usual_baselines(kind_of_series: str, variables: int = 1) -> dict[str, PlannedForecaster]:
    kinds = {kind_of_series, *["vectors"] * (variables > 1)}
    return {name: built_in(name) for name, kind in baselines().items() if kinds & set(kind.runs_on)}


class Forecasters:
    """A user's file is tried as the plan is made, so that a mistake in it stops the run before any job."""

    def __init__(self, config: Config, checkpoints: Checkpoints, has_symbols: Callable[[str], bool]) -> None:
        self._has_symbols = has_symbols
        self._entries = dict(sorted(config.dynamics.forecasters.items()))
        self._checkpoints, self._added = checkpoints, dict[str, PlannedForecaster]()
        self.looks = {name: [kind.label, kind.colour, *["joint"] * kind.joint] for name, kind in baselines().items()}
        for (name, entry), colour in zip(self._entries.items(), cycle(FURTHER_COLOURS)):
            self.looks[name] = [name, colour]
            try:
                self._added[name] = self._file(name, entry) if entry.file else self._model(name, entry)
            except InputError as error:
                raise InputError(f"dynamics.forecasters.{name}: {error}") from error
        labels = [look[0] for look in self.looks.values()]
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise InputError(f"dynamics.forecasters: two forecasters have the label {repeated[0]}; change a LABEL")

    def added(self, system: str, run: Run | None = None) -> list[PlannedForecaster]:
        """Those that run on this system or data file. A time-series model takes numbers, and so no chain."""
        chain, published = bool(run and run.n_states), bool(run and run.origin)
        return [
            self._added[name]
            for name, entry in self._entries.items()
            if (entry.systems is None or system in entry.systems)
            and (entry.published or not published)
            and not (chain and entry.id)
        ]

    def baselines(self, planned: PlannedRun) -> list[PlannedForecaster]:
        """The usual ones, and those that have settings of their own."""
        run, settings = planned.run, self._checkpoints.config.dynamics.baselines
        set_up = [built_in(name, prior=settings.ngram_prior) for name in ("bigram", "unigram") if run.n_states]
        if run.system in settings.neural_systems:
            if run.n_states:
                raise InputError(f"dynamics.baselines.neural_systems: {run.system} has symbols, and no values to learn")
            set_up.append(built_in("neural_ar1", **settings.neural.model_dump()))
        if settings.authors_network and run.system == "noisy_logistic":
            set_up.append(built_in("authors_network", seed=run.seed, starts=settings.authors_starts))
        if planned.parameters is not None and has_oracle(SYSTEMS[run.system](**planned.parameters)):
            set_up.append(built_in("oracle", system=run.system, parameters=planned.parameters))
        usual = usual_baselines("chains" if run.n_states else "values", run.variables)
        usual |= usual_baselines("symbols") if run.n_states and run.system not in SYSTEMS else {}
        return list((usual | {each.name: each for each in set_up}).values())

    def _file(self, name: str, entry: AddedForecaster) -> PlannedForecaster:
        """Each plan sees what a few predictions read. The whole trial is made once for each version."""
        file, settings = Path(str(entry.file)).expanduser(), self._checkpoints.config.dynamics
        theirs = SYSTEMS if self._checkpoints.config.published and entry.published else ()
        read = entry.systems if entry.systems is not None else [*settings.all_systems, *settings.data, *theirs]
        kinds = sorted(set(map(self._has_symbols, read)))

        def first_predictions() -> OwnForecaster:
            for chain in kinds or [False]:
                (own := OwnForecaster(file)).each_state(made_up(chain, FIRST_STATES if kinds else 1))
            return own

        (own, dependencies), code = tried(file, first_predictions), code_version([OwnForecaster.__module__])
        for chain in kinds:
            trial = partial(try_forecaster, partial(OwnForecaster, file), chain)
            self._checkpoints.memo.passes([dependencies.version, code, chain], trial)
        self.looks[name] = [own.label or name, own.colour or self.looks[name][1]]
        described = {"module": OwnForecaster.__module__, "class": OwnForecaster.__name__}
        options = {"name": name} | dependencies.options
        return PlannedForecaster(name, described | {"definition": dependencies.version}, options)

    def _model(self, name: str, entry: AddedForecaster) -> PlannedForecaster:
        if not find_spec("chronos"):
            raise InputError("it needs chronos-forecasting; install icldyn's extra: pip install 'icldyn[chronos]'")
        checkpoint = Checkpoint(id=str(entry.id), revision=entry.revision or REVISIONS.get(str(entry.id)), name=name)
        described = {"module": "icldyn.forecasters.time_series", "class": "Chronos"}
        identity = self._checkpoints.identity(checkpoint)
        return PlannedForecaster(name, described | {"checkpoint": identity}, self._checkpoints.options(checkpoint))
