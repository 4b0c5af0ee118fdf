"""Every forecaster: the baselines, and the files and time-series models that the configuration adds."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import Any

from icldyn.config.schema import AddedForecaster, Checkpoint, Config
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.forecasters.baselines.bayes import OwnBayes
from icldyn.forecasters.baselines.oracle import has_oracle
from icldyn.forecasters.own import OwnForecaster
from icldyn.forecasters.posteriors import POSTERIORS
from icldyn.forecasters.registry import FURTHER_COLOURS, YARDSTICKS, baselines
from icldyn.forecasters.trial import made_up, try_forecaster
from icldyn.store.code import code_version
from icldyn.store.forecasters import ForecasterFiles
from icldyn.store.memo import check_once
from icldyn.store.user_code import hash_numbers, tried
from icldyn.study.checkpoints import weights_of
from icldyn.study.runs import StudyRun

FIRST_STATES = 4
LATE_STATE = 200  # a forecaster may use what it has read only once its past is long enough
NETWORKS = ("neural_ar1", "authors_network")  # the baselines that are trained, and too slow for a login node
SIMPLE_BASELINES = [name for name in baselines() if name not in NETWORKS]
# The revisions that have been run here, for a configuration that names none.
REVISIONS = {
    "amazon/chronos-bolt-tiny": "b2a474ce261ca45f27a2113e01fc731cf34f9095",
    "amazon/chronos-2": "915ec4364a8c2ad819c5cbfaf17fb092943969b0",
}

Described = dict[str, Any]  # a forecaster's part of the settings, from which ``store.forecasters`` builds it


def built_in(name: str, **settings: Any) -> Described:
    kind = baselines()[name]
    return {"module": kind.__module__, "class": kind.__name__, "settings": settings}


def usual_baselines(kind_of_series: str, variables: int = 1) -> dict[str, Described]:
    kinds = {kind_of_series, "vectors"} if variables > 1 else {kind_of_series}
    return {name: built_in(name) for name, kind in baselines().items() if kinds & set(kind.runs_on)}


def time_series_models(config: Config) -> list[Checkpoint]:
    """The added forecasters that are pretrained models, as checkpoints."""
    return [
        Checkpoint(id=entry.id, revision=entry.revision or REVISIONS.get(entry.id), name=name)
        for name, entry in config.dynamics.forecasters.items()
        if entry.id
    ]


@dataclass(frozen=True)
class Added:
    described: Described
    files: ForecasterFiles


class Forecasters:
    """The forecasters of a study. A user's file is tried here, so that a mistake in it stops the run before any job."""

    def __init__(self, config: Config, has_symbols: Callable[[str], bool]) -> None:
        self._config, self._has_symbols = config, has_symbols
        self._entries = dict(sorted(config.dynamics.forecasters.items()))
        self.added: dict[str, Added] = {}
        # Each one's label and colour, and "joint" if it reads several variables together.
        self.looks = {
            name: [kind.label, kind.colour, "joint"] if kind.joint else [kind.label, kind.colour]
            for name, kind in baselines().items()
        }
        for (name, entry), colour in zip(self._entries.items(), cycle(FURTHER_COLOURS)):
            self.looks[name] = [name, colour]
            try:
                self.added[name] = self._file(name, entry) if entry.file else self._model(name)
            except InputError as error:
                raise InputError(f"dynamics.forecasters.{name}: {error}") from error
        labels = [look[0] for look in self.looks.values()]
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise InputError(f"dynamics.forecasters: two forecasters have the label {repeated[0]}; change a LABEL")

    def files(self, name: str, run: StudyRun | None = None) -> ForecasterFiles:
        """Give what a forecaster is made from. The ideal learner of a user's system is in the file of its ``run``."""
        if name == "bayes" and run:
            return ForecasterFiles(name, users_code=run.bayes_code)
        return self.added[name].files if name in self.added else ForecasterFiles(name)

    def module(self, name: str) -> str:
        """The module that a script imports by name, to run this forecaster."""
        return str((self.added[name].described if name in self.added else built_in(name))["module"])

    def added_on(self, system: str, chain: bool = False, published: bool = False) -> dict[str, Described]:
        """List the added forecasters of this system or data file. A time-series model takes no chain."""
        return {
            name: self.added[name].described
            for name, entry in self._entries.items()
            if (entry.systems is None or system in entry.systems)
            and (entry.published or not published)
            and not (chain and entry.id)
        }

    def baselines_on(self, run: StudyRun) -> dict[str, Described]:
        """The usual baselines of this run's series, and those that have settings of their own."""
        settings = self._config.dynamics.baselines
        found = usual_baselines("chains" if run.n_states else "values", run.variables)
        if run.n_states and run.system not in SYSTEMS:
            found |= usual_baselines("symbols")
        if run.n_states:
            found |= {name: built_in(name, prior=settings.ngram_prior) for name in ("bigram", "unigram")}
        if run.system in settings.neural_systems:
            if run.n_states:
                raise InputError(f"dynamics.baselines.neural_systems: {run.system} has symbols, and no values to learn")
            found["neural_ar1"] = built_in("neural_ar1", **settings.neural.model_dump())
        if settings.authors_network and run.system == "noisy_logistic":
            found["authors_network"] = built_in("authors_network", seed=run.seed, starts=settings.authors_starts)
        if run.parameters is not None and has_oracle(SYSTEMS[run.system](**run.parameters)):
            found["oracle"] = built_in("oracle", system=run.system, parameters=run.parameters)
        if run.system in POSTERIORS:
            found["bayes"] = built_in("bayes", system=run.system)
        elif run.bayes_code:
            found["bayes"] = built_in("bayes", parameters=run.simulation["parameters"])
            found["bayes"] |= {"class": OwnBayes.__name__, "definition": run.bayes_code.version}
        if run.swept and "oracle" in found:  # at so many values, these are yardstick enough
            return {name: found[name] for name in YARDSTICKS if name in found}
        return found

    def _file(self, name: str, entry: AddedForecaster) -> Added:
        """Add a user's file. Each start sees what a few predictions read; each version has one whole trial."""
        file, settings = Path(str(entry.file)).expanduser(), self._config.dynamics
        theirs = SYSTEMS if self._config.published and entry.published else ()
        read = entry.systems if entry.systems is not None else [*settings.all_systems, *settings.data, *theirs]
        kinds = sorted(set(map(self._has_symbols, read)))

        def first_predictions() -> tuple[OwnForecaster, str]:
            series = [made_up(chain, FIRST_STATES) for chain in kinds] or [made_up(False, 1)]
            predictions = []
            for observed in series:
                forecaster = OwnForecaster(file)
                predictions.append(forecaster.each_state(observed).on_codes(observed.digits))
                with suppress(InputError):  # its job says so, if it fails on a real series too
                    predictions.append(forecaster.predict(made_up(observed.chain, LATE_STATE)))
            return forecaster, hash_numbers(*predictions)

        own, users_code = tried(file, first_predictions, replayable=False)
        for chain in kinds:
            trial = partial(try_forecaster, partial(OwnForecaster, file), chain)
            check_once([users_code.version, code_version([OwnForecaster.__module__]), chain], trial)
        self.looks[name] = [own.label or name, own.colour or self.looks[name][1]]
        described = {"module": OwnForecaster.__module__, "class": "OwnForecaster", "definition": users_code.version}
        return Added(described, ForecasterFiles(name, users_code=users_code))

    def _model(self, name: str) -> Added:
        if not find_spec("chronos"):
            raise InputError("it needs chronos-forecasting; install icldyn's extra: pip install 'icldyn[chronos]'")
        checkpoint = next(each for each in time_series_models(self._config) if each.name == name)
        weights = weights_of(checkpoint, self._config)
        described = {"module": "icldyn.forecasters.time_series", "class": "Chronos", "checkpoint": weights.identity}
        return Added(described, ForecasterFiles(name, weights=weights))
