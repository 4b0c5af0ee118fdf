"""The forecasters of a study: the baselines, and the users' files and time-series models that the settings add."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import Any

from icldyn.config.models import AddedForecaster, Checkpoint
from icldyn.config.schema import Config
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.forecasters.baselines.bayes import OwnBayes
from icldyn.forecasters.baselines.oracle import has_oracle
from icldyn.forecasters.own import OwnForecaster
from icldyn.forecasters.posteriors import POSTERIORS
from icldyn.forecasters.registry import FURTHER_COLOURS, YARDSTICKS, baselines
from icldyn.forecasters.trial import trial_series, try_forecaster
from icldyn.store.code import code_version
from icldyn.store.forecasters import ForecasterFiles
from icldyn.store.memo import check_once
from icldyn.store.user_code import hash_numbers, run_trial
from icldyn.study.checkpoints import weights_of
from icldyn.study.runs import StudyRun

# The lengths of the two made-up series on which a user's forecaster is probed. The long one is needed because a
# forecaster may start to use a data file only once its past is long enough.
SHORT_PROBE_STATES = 4
LONG_PROBE_STATES = 200
NETWORKS = ("neural_ar1", "authors_network")  # the baselines that are trained, which is too slow for a login node
SIMPLE_BASELINES = [name for name in baselines() if name not in NETWORKS]
# The tested revisions of time-series models, which are used if the configuration names no revision.
REVISIONS = {
    "amazon/chronos-bolt-tiny": "b2a474ce261ca45f27a2113e01fc731cf34f9095",
    "amazon/chronos-2": "915ec4364a8c2ad819c5cbfaf17fb092943969b0",
}

# A forecaster's part of a stage's settings: its module, class and arguments. ``store.forecasters`` builds it from that.
ForecasterSpec = dict[str, Any]
# By name, each forecaster's [label, colour] in figures, with a third item "joint" if it reads variables together.
ForecasterLooks = dict[str, list[str]]


@dataclass(frozen=True)
class PreparedForecaster:
    """An entry of ``dynamics.forecasters``, checked and ready for a job."""

    spec: ForecasterSpec
    files: ForecasterFiles


class Forecasters:
    """Which forecasters run on each series, and what each is made from.

    Making this object tries out each user's file, so that a mistake in one stops the workflow before any job.
    ``has_symbols`` says whether a system's states are symbols, as a Markov chain's are.
    """

    def __init__(self, config: Config, has_symbols: Callable[[str], bool]) -> None:
        self._config = config
        self._has_symbols = has_symbols
        self._entries = dict(sorted(config.dynamics.forecasters.items()))
        self.added: dict[str, PreparedForecaster] = {}
        self.looks: ForecasterLooks = {}
        for name, baseline in baselines().items():
            self.looks[name] = [baseline.label, baseline.colour]
            if baseline.joint:
                self.looks[name].append("joint")
        for (name, entry), colour in zip(self._entries.items(), cycle(FURTHER_COLOURS)):
            self.looks[name] = [name, colour]
            try:
                self.added[name] = self._prepare_file(name, entry) if entry.file else self._prepare_model(name)
            except InputError as error:
                raise InputError(f"dynamics.forecasters.{name}: {error}") from error
        labels = [label for label, *_ in self.looks.values()]
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise InputError(
                f"dynamics.forecasters: two forecasters have the label {repeated[0]}; change LABEL in the file of one"
            )

    def files(self, name: str, run: StudyRun | None = None) -> ForecasterFiles:
        """Return the user's code or the weights that a forecaster is made from.

        The ideal learner of a user's system is defined in that system's file, so for ``bayes`` give the ``run``.
        """
        if name == "bayes" and run:
            return ForecasterFiles(name, users_code=run.bayes_code)
        return self.added[name].files if name in self.added else ForecasterFiles(name)

    def module(self, name: str) -> str:
        """Name the module that a script has to import to run this forecaster."""
        spec = self.added[name].spec if name in self.added else baseline_spec(name)
        return str(spec["module"])

    def added_on(self, system: str, chain: bool = False, published: bool = False) -> dict[str, ForecasterSpec]:
        """List the added forecasters that run on this system or data file.

        ``chain`` says that its states are symbols, which a time-series model cannot read. ``published`` says that the
        series is one of the authors'.
        """
        specs = {}
        for name, entry in self._entries.items():
            if entry.systems is not None and system not in entry.systems:
                continue
            if (published and not entry.published) or (chain and entry.id):
                continue
            specs[name] = self.added[name].spec
        return specs

    def baselines_on(self, run: StudyRun) -> dict[str, ForecasterSpec]:
        """List the baselines that run on this run's series."""
        settings = self._config.dynamics.baselines
        if run.n_states:
            specs = usual_baselines("chains", run.variables)
            if run.system not in SYSTEMS:  # a user's symbols need not be a Markov chain
                specs |= usual_baselines("symbols")
            specs |= {name: baseline_spec(name, prior=settings.ngram_prior) for name in ("bigram", "unigram")}
        else:
            specs = usual_baselines("values", run.variables)

        if run.system in settings.neural_systems:
            if run.n_states:
                raise InputError(
                    f"dynamics.baselines.neural_systems: {run.system} has symbols, and no values to learn; leave it out"
                )
            specs["neural_ar1"] = baseline_spec("neural_ar1", **settings.neural.model_dump())
        if settings.authors_network and run.system == "noisy_logistic":
            specs["authors_network"] = baseline_spec("authors_network", seed=run.seed, starts=settings.authors_starts)
        specs |= _oracle_and_ideal_learner(run)

        if run.swept and "oracle" in specs:  # a sweep has many series, and these two are enough to compare with
            return {name: specs[name] for name in YARDSTICKS if name in specs}
        return specs

    def _prepare_file(self, name: str, entry: AddedForecaster) -> PreparedForecaster:
        """Check a user's forecaster, and note its label and colour.

        A few predictions are made at every start, to see which files it reads. The full trial is slower, and is made
        once for each version of the code.
        """
        file = Path(str(entry.file)).expanduser()
        # False stands for series of values, and True for series of symbols.
        chain_flags = sorted({self._has_symbols(system) for system in self._systems_read_by(entry)})
        # Not replayable: records keep no copies of the data files that it reads.
        forecaster, users_code = run_trial(file, partial(_probe_forecaster, file, chain_flags), replayable=False)
        for chain in chain_flags:
            trial = partial(try_forecaster, partial(OwnForecaster, file), chain)
            check_once([users_code.version, code_version([OwnForecaster.__module__]), chain], trial)

        label, colour = self.looks[name]
        self.looks[name] = [
            forecaster.label if forecaster.label else label,
            forecaster.colour if forecaster.colour else colour,
        ]
        spec = {"module": OwnForecaster.__module__, "class": "OwnForecaster", "definition": users_code.version}
        return PreparedForecaster(spec, ForecasterFiles(name, users_code=users_code))

    def _systems_read_by(self, entry: AddedForecaster) -> list[str]:
        """Name the systems and data files that an added forecaster may be given."""
        if entry.systems is not None:
            return entry.systems
        names = [*self._config.dynamics.all_systems, *self._config.dynamics.data]
        if self._config.published and entry.published:
            names += SYSTEMS
        return names

    def _prepare_model(self, name: str) -> PreparedForecaster:
        if not find_spec("chronos"):
            raise InputError("it needs the package chronos-forecasting; install it with: pip install 'icldyn[chronos]'")
        checkpoint = next(model for model in time_series_models(self._config) if model.name == name)
        weights = weights_of(checkpoint, self._config)
        spec = {"module": "icldyn.forecasters.time_series", "class": "Chronos", "checkpoint": weights.identity}
        return PreparedForecaster(spec, ForecasterFiles(name, weights=weights))


def baseline_spec(name: str, **settings: Any) -> ForecasterSpec:
    baseline = baselines()[name]
    return {"module": baseline.__module__, "class": baseline.__name__, "settings": settings}


def usual_baselines(kind_of_series: str, variables: int = 1) -> dict[str, ForecasterSpec]:
    """List the baselines that run on every series of a kind: ``values``, ``chains``, ``symbols`` or ``data``."""
    kinds = {kind_of_series, "vectors"} if variables > 1 else {kind_of_series}
    return {name: baseline_spec(name) for name, baseline in baselines().items() if kinds & set(baseline.runs_on)}


def time_series_models(config: Config) -> list[Checkpoint]:
    """List the added forecasters that are pretrained models, as checkpoints, so that they are fetched the same way."""
    models = []
    for name, entry in config.dynamics.forecasters.items():
        if entry.id:
            revision = entry.revision if entry.revision else REVISIONS.get(entry.id)
            models.append(Checkpoint(id=entry.id, revision=revision, name=name))
    return models


def _oracle_and_ideal_learner(run: StudyRun) -> dict[str, ForecasterSpec]:
    """List the baselines ``oracle`` and ``bayes``, if the run's system has them.

    The oracle knows the transition law. The ideal learner, ``bayes``, knows its form and infers the parameters.
    """
    specs = {}
    if run.parameters is not None and has_oracle(SYSTEMS[run.system](**run.parameters)):
        specs["oracle"] = baseline_spec("oracle", system=run.system, parameters=run.parameters)
    if run.system in POSTERIORS:
        specs["bayes"] = baseline_spec("bayes", system=run.system)
    elif run.bayes_code:
        specs["bayes"] = baseline_spec("bayes", parameters=run.simulation["parameters"])
        specs["bayes"] |= {"class": OwnBayes.__name__, "definition": run.bayes_code.version}
    return specs


def _probe_forecaster(file: Path, chain_flags: list[bool]) -> tuple[OwnForecaster, str]:
    """Make a few predictions of made-up series. Return the forecaster, and a hash of its predictions."""
    probes = [trial_series(chain, SHORT_PROBE_STATES) for chain in chain_flags]
    if not probes:  # it reads no series, but its label is still needed
        probes = [trial_series(False, 1)]
    predictions = []
    for observed in probes:
        forecaster = OwnForecaster(file)
        predictions.append(forecaster.each_state(observed).on_codes(observed.digits))
        with suppress(InputError):  # if it fails on a real series too, its job reports that
            predictions.append(forecaster.predict(trial_series(observed.chain, LONG_PROBE_STATES)))
    return forecaster, hash_numbers(*predictions)
