"""``icldyn.predict``, which runs a language model or any other forecaster on a series."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm.auto import tqdm

from icldyn.analysis.dynamics.footer import MUCH_OUTSIDE
from icldyn.config.fields import Count, Positive, Seed
from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.prompts import VIEWS, Format, View
from icldyn.dynamics.refinement import TOLERANCE
from icldyn.dynamics.series import Series
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.forecasters.baselines.bayes import Bayes, OwnBayes
from icldyn.forecasters.forecast import Forecast, ObservedCodes
from icldyn.forecasters.forecaster import Forecaster
from icldyn.forecasters.own import FunctionForecaster, OwnForecaster
from icldyn.forecasters.registry import YARDSTICKS, baselines
from icldyn.forecasters.trial import try_forecaster
from icldyn.forecasters.views import predict_each
from icldyn.pipeline.arguments import as_path, as_series, is_python_file, validate
from icldyn.study.own_systems import try_ideal_learner

if TYPE_CHECKING:
    from icldyn.llm.model import LanguageModel

QUIET_SECONDS = 1  # work that takes less shows no progress bar

# A language model's settings. These defaults, and the systems that get a tolerance of 0, repeat config/defaults.yaml.
MODEL_DEFAULTS = {"tolerance": TOLERANCE, "refinement": "mass", "full_every": 50, "chunk_size": None}
MODEL_SETTING_TYPES = {"tolerance": float, "refinement": str, "full_every": Count | None, "chunk_size": Count | None}
FULLY_REFINED = ("brownian", "logistic", "lorenz", "gaussian_noise")  # their losses or kurtosis need every bin refined
BASELINE_SETTING_TYPES = {"prior": Positive, "seed": Seed}  # every other setting of a baseline is a Count


def predict(
    model: "LanguageModel | str | Path | Callable[[np.ndarray], Any]",
    series: Series,
    prompt_format: Format = "auto",
    *,
    view: View | None = None,
    progress: bool = True,
    **settings: Any,
) -> HierarchyPDF | Forecast:
    """Predict the distribution of each state of a series, given the states before it.

    Args:
        model: what predicts. It is one of:

            - a language model from ``load_model``;
            - the name of a baseline, such as ``bigram`` or ``linear_ar1``. ``bayes`` is the ideal learner, which knows
              the system's family but not its parameters, and ``oracle`` knows the true law;
            - the path of a Python file that defines a forecaster;
            - a function of the past. It is given the states so far as a language model would see them: as values on the
              axis from 0 to 10, or as a chain's symbols. It returns its prediction of the next state, as a SciPy
              distribution, as samples or as probabilities.
        series: a series from ``simulate``, or a run of ``open_results``.
        prompt_format: how the series is written for a language model: ``paper``, ``commas``, ``spaced`` or a
            ``PromptFormat``. ``auto`` picks a built-in format that suits the model's tokenizer.
        view: for a series of several variables, ``joint`` to read them together or ``alone`` to read each by itself.
            A language model, ``vector_ar`` and ``state_neighbours`` can do both, and by default read them together.
            ``bayes`` always reads them together, and any other forecaster reads each alone.
        progress: whether to show a progress bar, for work that takes more than a second.
        settings: for a language model, ``tolerance``, ``refinement``, ``full_every`` and ``chunk_size``, which
            ``extract_pdfs`` explains. For a baseline, its own settings, such as the ``prior`` of ``bigram``. The
            defaults are those of the workflow.

    Returns:
        The predictions, to be given to ``score``: a ``HierarchyPDF`` from a language model, and a ``Forecast`` from
        anything else. Their method ``probabilities()`` gives an array of the same shape as ``series.truth``. That is
        (states, 10**digits), or (states, variables, 10**digits) with several variables.

    Warns:
        If a language model puts more than a tenth of its probability on tokens other than digits.

    >>> series = icldyn.simulate("markov", states=50)
    >>> model = icldyn.load_model("HuggingFaceTB/SmolLM2-135M")
    >>> icldyn.predict(model, series, icldyn.PromptFormat(symbols="ABCD")).probabilities().shape
    (50, 10)
    >>> counted = icldyn.predict("bigram", series)
    >>> resampled = icldyn.predict(lambda past: past, series)  # the past states serve as samples of the next
    """
    series = as_series(series)
    if view not in (None, *VIEWS):
        raise InputError(f"view must be {' or '.join(VIEWS)}, not {view!r}")
    with tqdm(total=len(series), unit="state", delay=QUIET_SECONDS, leave=False, disable=not progress) as bar:

        def show_progress(states_done: int) -> None:
            bar.update(max(states_done - bar.n, 0))

        if _is_language_model(model):
            return _run_language_model(model, series, prompt_format, view, settings, show_progress)
        with _restoring_numpy_random_state():
            return _run_forecaster(model, series, prompt_format, view, settings, show_progress)


def _refuse_unknown_settings(owner: str, settings: dict[str, Any], known: list[str]) -> None:
    if unknown := settings.keys() - known:
        raise InputError(f"{owner} has no setting {min(unknown)}; it has {', '.join(known) if known else 'none'}")


# Language models


def _is_language_model(model: Any) -> bool:
    """Test for a ``LanguageModel`` without importing torch. If its module is not loaded, there cannot be one."""
    module = sys.modules.get("icldyn.llm.model")
    return module is not None and isinstance(model, module.LanguageModel)


def _run_language_model(
    model: Any,
    series: Series,
    prompt_format: Format,
    view: View | None,
    settings: dict[str, Any],
    show_progress: Callable[[int], None],
) -> HierarchyPDF:
    from icldyn.llm.extract import extract_series

    _refuse_unknown_settings("a language model", settings, list(MODEL_DEFAULTS))
    defaults = dict(MODEL_DEFAULTS)
    if series.origin and series.origin.system in FULLY_REFINED:
        defaults["tolerance"] = 0.0
    options = {name: validate(name, MODEL_SETTING_TYPES[name], value) for name, value in (defaults | settings).items()}
    options |= {"prompt_format": prompt_format, "view": "joint" if view is None else view, "digits": series.digits}
    pdfs = extract_series(model, series.stretches(), show_progress, series.symbols, **options)
    if pdfs.outside is not None and pdfs.outside.mean() > MUCH_OUTSIDE:
        share = round(pdfs.outside.mean(), 1)  # so that many series give one text, which Python shows only once
        warnings.warn(
            f"{model.name} put about {share:.0%} of its probability outside the digits. Its predictions and losses "
            "describe only the probability on digits; try another prompt_format",
            stacklevel=3,
        )
    return replace(pdfs, codes=series.codes.copy())


# Other forecasters


def _run_forecaster(
    model: Any,
    series: Series,
    prompt_format: Format,
    view: View | None,
    settings: dict[str, Any],
    show_progress: Callable[[int], None],
) -> Forecast:
    forecaster = _make_forecaster(model, series, settings)
    if prompt_format != "auto":
        raise InputError("only a language model reads a prompt; leave out prompt_format")
    if view == "joint" and series.variables > 1 and not forecaster.joint:
        raise InputError("this forecaster reads each variable alone; leave out view")
    if view == "alone" and series.variables > 1 and isinstance(forecaster, OwnBayes):
        raise InputError("bayes reads all the observed variables together; leave out view")
    if view == "alone":
        forecaster.joint = False
    forecaster.progress = show_progress
    return replace(
        _forecast(forecaster, series),
        digits=series.digits,
        codes=series.codes.copy(),
        view="joint" if forecaster.joint or series.variables == 1 else "alone",
        predictor=_predictor_name(model, settings),
    )


def _forecast(forecaster: Forecaster, series: Series) -> Forecast:
    """Predict each state. A series that is scaled by its past is read in stretches, each on its own scale."""
    if series.prompts is None:
        return predict_each(forecaster, ObservedCodes.of(series))
    parts = [
        predict_each(forecaster, ObservedCodes.of_codes(codes, series.digits), first)
        for codes, first in series.stretches()
    ]
    return Forecast(np.concatenate([part.on_codes(series.digits) for part in parts]))


def _predictor_name(model: Any, settings: dict[str, Any]) -> str:
    """Name a forecaster with its settings, as in ``bigram(prior=2)``.

    ``fit`` pools only losses of one name. The seed is left out, since it may differ from series to series.
    """
    is_name_or_file = isinstance(model, str | os.PathLike)
    name = str(model if is_name_or_file else getattr(model, "__name__", type(model).__name__))
    arguments = [f"{setting}={value!r}" for setting, value in sorted(settings.items()) if setting != "seed"]
    return f"{name}({', '.join(arguments)})" if arguments else name


def _make_forecaster(model: Any, series: Series, settings: dict[str, Any]) -> Forecaster:
    """Make a forecaster from a user's file, a baseline's name or a function."""
    if is_python_file(model):
        _refuse_unknown_settings("a forecaster's file", settings, [])
        make = partial(OwnForecaster, as_path("model", model))
        try_forecaster(make, chain=bool(series.symbols))
        return make()
    if isinstance(model, str):
        return _make_baseline(model, series, settings)
    is_bare_network = hasattr(model, "get_output_embeddings")  # of transformers; it is callable too
    if not callable(model) or is_bare_network:
        raise InputError(
            f"model must be a baseline's name, a function of the past, or what icldyn.load_model gives, not a "
            f"{type(model).__name__}. For a network, use icldyn.load_model(network, tokenizer=tokenizer)"
        )
    _refuse_unknown_settings("a function", settings, [])
    return FunctionForecaster(model)


def _make_baseline(name: str, series: Series, settings: dict[str, Any]) -> Forecaster:
    if name == "bayes":
        _refuse_unknown_settings(name, settings, [])
        return _make_ideal_learner(series)
    _require_suitable_baseline(name, series)
    baseline: Any = baselines()[name]
    if name == "oracle":
        _refuse_unknown_settings(name, settings, [])
        arguments = _oracle_arguments(series)
    else:
        known = [parameter for parameter in signature(baseline).parameters if parameter != "series"]
        _refuse_unknown_settings(name, settings, known)
        arguments = {"seed": 0} if "seed" in known else {}
        for setting, value in settings.items():
            arguments[setting] = validate(setting, BASELINE_SETTING_TYPES.get(setting, Count), value)
    if baseline.privileged:  # it sees more of the series than the digits
        arguments["series"] = series
    forecaster: Forecaster = baseline(**arguments)
    return forecaster


def _require_suitable_baseline(name: str, series: Series) -> None:
    """Stop unless a baseline has this name and can read this series. The yardsticks are bayes and the oracle."""
    suitable = [
        candidate
        for candidate, baseline in baselines().items()
        if candidate in YARDSTICKS or _can_read(baseline.runs_on, series)
    ]
    if name not in suitable:
        raise InputError(
            f"{name!r} is no baseline of {'a chain' if series.symbols else 'a series of values'}; choose from "
            f"{', '.join(suitable)}. For a language model, give icldyn.load_model({name!r})"
        )
    if baselines()[name].privileged:
        if series.variables > 1:
            raise InputError(f"{name} reads a series of one variable, and this has {series.variables}")
        if series.prompts is not None:
            raise InputError(f"{name} needs one scale for the whole series, and this one is scaled by its past")


def _can_read(runs_on: tuple[str, ...], series: Series) -> bool:
    """Say whether a baseline that the workflow runs on these kinds of series can read this one.

    A chain needs a baseline that is run on symbols. Values can be read by any baseline that is not run only on symbols,
    including one whose ``runs_on`` is empty because the workflow runs it only on request.
    """
    symbol_kinds = [kind for kind in runs_on if kind in ("chains", "symbols")]
    if series.symbols:
        return bool(symbol_kinds)
    return not symbol_kinds or len(symbol_kinds) < len(runs_on)


def _oracle_arguments(series: Series) -> dict[str, Any]:
    if series.system is None:
        raise InputError("the oracle needs a series that icldyn.simulate has made of a built-in system")
    name = next(name for name, system_class in SYSTEMS.items() if system_class is type(series.system))
    return {"system": name, "parameters": asdict(series.system)}


def _make_ideal_learner(series: Series) -> Forecaster:
    if series.transition_matrix is not None:
        return Bayes(series, "markov")
    origin = series.origin
    if origin is None:
        raise InputError("bayes must know the system's family; take the series from icldyn.simulate or open_results")
    if not origin.is_users:
        return Bayes(series, origin.system)
    if origin.file is None:
        raise InputError(
            f"bayes needs the file of this system; make the series again with icldyn.simulate(file, seed={origin.seed})"
        )
    parameters = {name: value for name, value in origin.parameters.items() if name != "horizon"}
    try_ideal_learner(origin.file, parameters, series)
    return OwnBayes(series, origin.file, parameters)


@contextmanager
def _restoring_numpy_random_state() -> Iterator[None]:
    """Restore NumPy's global generator afterwards. It is seeded for a user's forecaster, but belongs to the caller."""
    state = np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
