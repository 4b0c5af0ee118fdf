"""``icldyn.predict``."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field
from tqdm.auto import tqdm

from icldyn.analysis.dynamics.footer import MUCH_OUTSIDE
from icldyn.config.fields import Count, Positive, Whole
from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.prompts import VIEWS, Format, View
from icldyn.dynamics.refinement import TOLERANCE
from icldyn.dynamics.series import Series
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.forecasters.baselines.bayes import Bayes, OwnBayes
from icldyn.forecasters.forecast import Forecast, Observed
from icldyn.forecasters.forecaster import Forecaster
from icldyn.forecasters.own import FunctionForecaster, OwnForecaster
from icldyn.forecasters.registry import YARDSTICKS, baselines
from icldyn.forecasters.trial import try_forecaster
from icldyn.forecasters.views import predict_each
from icldyn.pipeline.arguments import checked, path_in, series_in
from icldyn.study.own_systems import try_ideal_learner

if TYPE_CHECKING:
    from icldyn.llm.model import LanguageModel

QUIET_SECONDS = 1  # shorter work shows no bar
AS_THE_WORKFLOW = {"tolerance": TOLERANCE, "refinement": "mass", "full_every": 50, "chunk_size": None}
FULLY_REFINED = ("brownian", "logistic", "lorenz", "gaussian_noise")


def predict(
    model: "LanguageModel | str | Path | Callable[[np.ndarray], Any]",
    series: Series,
    prompt_format: Format = "auto",
    *,
    view: View | None = None,
    progress: bool = True,
    **settings: Any,
) -> HierarchyPDF | Forecast:
    """The distribution of each state, given the states before it.

    Args:
        model: a language model from ``load_model``; a baseline's name, such as ``bigram`` or the ideal learner
            ``bayes``; a forecaster's file; or a function of the past. That gets the states so far as the model sees
            them, on the axis from 0 to 10 or as a chain's symbols, and gives a SciPy distribution, samples or
            probabilities of the next.
        prompt_format: for a language model: ``auto``, ``paper``, ``commas``, ``spaced`` or a ``PromptFormat``.
        view: of a series of several variables. A language model reads them in one prompt, ``joint``, unless this is
            ``alone``. So do ``vector_ar`` and ``state_neighbours``. ``bayes`` always reads them together, and any other
            forecaster reads each alone.
        progress: whether work of more than a second shows a bar.
        settings: a language model's ``tolerance``, ``refinement``, ``full_every`` and ``chunk_size``, as in
            ``extract_pdfs``; or a baseline's, such as ``prior``. The defaults are the workflow's.

    Returns:
        Predictions, whose ``probabilities()`` is (states, 10**digits) or (states, variables, 10**digits), as
        ``series.truth`` is.

    >>> series = icldyn.simulate("markov", states=50)
    >>> model = icldyn.load_model("HuggingFaceTB/SmolLM2-135M")
    >>> icldyn.predict(model, series, icldyn.PromptFormat(symbols="ABCD")).probabilities().shape
    (50, 10)
    >>> counted = icldyn.predict("bigram", series)
    >>> resampled = icldyn.predict(lambda past: past, series)
    """
    series = series_in(series)
    if view not in (None, *VIEWS):
        raise InputError(f"view must be {' or '.join(VIEWS)}, not {view!r}")
    with tqdm(total=len(series), unit="state", delay=QUIET_SECONDS, leave=False, disable=not progress) as bar:

        def advance(done: int) -> None:
            bar.update(max(done - bar.n, 0))

        # Only load_model makes one, so a baseline need not wait for torch.
        if (loaded := sys.modules.get("icldyn.llm.model")) and isinstance(model, loaded.LanguageModel):
            pdfs = _read(model, series, prompt_format, view or "joint", settings, advance)
            _warn_if_outside(model.name, pdfs)
            return replace(pdfs, codes=series.codes.copy())
        with _keeping_numpys_stream():
            forecaster = _forecaster(model, series, settings)
            if prompt_format != "auto":
                raise InputError("only a language model reads a prompt; leave out prompt_format")
            if view == "joint" and series.variables > 1 and not forecaster.joint:
                raise InputError("this forecaster reads each variable alone; leave out view")
            if view == "alone" and series.variables > 1 and isinstance(forecaster, OwnBayes):
                raise InputError("bayes reads all the observed variables together; leave out view")
            forecaster.joint &= view != "alone"
            forecaster.progress = advance
            return replace(
                _forecast(forecaster, series),
                digits=series.digits,
                codes=series.codes.copy(),
                view="joint" if forecaster.joint or series.variables == 1 else "alone",
                predictor=_name_of(model, settings),
            )


def _name_of(forecaster: Any, settings: dict[str, Any]) -> str:
    """Name a forecaster with its settings, but for the seed, which goes with the series."""
    if isinstance(forecaster, str | os.PathLike):
        name = str(forecaster)
    else:
        name = str(getattr(forecaster, "__name__", type(forecaster).__name__))
    given = [f"{setting}={value!r}" for setting, value in sorted(settings.items()) if setting != "seed"]
    return f"{name}({', '.join(given)})" if given else name


def _warn_if_outside(name: str, pdfs: HierarchyPDF) -> None:
    """The share is rounded, so that Python shows one warning for many series."""
    if pdfs.outside is not None and pdfs.outside.mean() > MUCH_OUTSIDE:
        warnings.warn(
            f"{name} put about {round(pdfs.outside.mean(), 1):.0%} of its probability outside the digits. Its "
            "predictions and losses describe only the rest; try another prompt_format",
            stacklevel=3,
        )


def _forecast(forecaster: Forecaster, series: Series) -> Forecast:
    if series.prompts is None:
        return predict_each(forecaster, Observed.of(series))
    parts = [
        predict_each(forecaster, Observed.of_codes(codes, series.digits), first) for codes, first in series.stretches()
    ]
    return Forecast(np.concatenate([part.on_codes(series.digits) for part in parts]))


def _refuse_unknown(whose: str, settings: dict[str, Any], known: list[str]) -> None:
    if unknown := settings.keys() - known:
        raise InputError(f"{whose} has no setting {min(unknown)}; it has {', '.join(known) or 'none'}")


def _read(
    model: Any,
    series: Series,
    prompt_format: Format,
    view: View,
    settings: dict[str, Any],
    advance: Callable[[int], None],
) -> HierarchyPDF:
    from icldyn.llm.extract import extract_series

    _refuse_unknown("a language model", settings, list(AS_THE_WORKFLOW))
    kinds = {"tolerance": float, "refinement": str, "full_every": Count | None, "chunk_size": Count | None}
    if series.origin and series.origin.system in FULLY_REFINED:
        settings = {"tolerance": 0.0} | settings
    settings = {name: checked(name, kinds[name], value) for name, value in (AS_THE_WORKFLOW | settings).items()}
    settings |= {"prompt_format": prompt_format, "view": view, "digits": series.digits}
    return extract_series(model, series.stretches(), advance, series.symbols, **settings)


def _forecaster(model: Any, series: Series, settings: dict[str, Any]) -> Forecaster:
    if isinstance(model, os.PathLike) or (isinstance(model, str) and model.endswith(".py")):
        _refuse_unknown("a forecaster's file", settings, [])
        make = partial(OwnForecaster, path_in("model", model))
        try_forecaster(make, chain=bool(series.symbols))
        return make()
    if isinstance(model, str):
        return _baseline(model, series, settings)
    if not callable(model) or hasattr(model, "get_output_embeddings"):
        raise InputError(
            f"model must be a baseline's name, a function of the past, or what icldyn.load_model gives, not a "
            f"{type(model).__name__}. For a network, use icldyn.load_model(network, tokenizer=tokenizer)"
        )
    _refuse_unknown("a function", settings, [])
    return FunctionForecaster(model)


def _ideal_learner(series: Series) -> Forecaster:
    origin = series.origin
    if series.transition_matrix is not None:
        return Bayes(series, "markov")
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


def _baseline(name: str, series: Series, settings: dict[str, Any]) -> Forecaster:
    if name == "bayes":
        _refuse_unknown(name, settings, [])
        return _ideal_learner(series)

    def suits(runs_on: tuple[str, ...]) -> bool:
        of_symbols = {"chains", "symbols"} & set(runs_on)
        return bool(of_symbols) if series.symbols else not of_symbols or len(runs_on) > 1

    suitable = [each for each, kind in baselines().items() if suits(kind.runs_on) or each in YARDSTICKS]
    if name not in suitable:
        raise InputError(
            f"{name!r} is no baseline of {'a chain' if series.symbols else 'a series of values'}; choose from "
            f"{', '.join(suitable)}. For a language model, give icldyn.load_model({name!r})"
        )
    kind: Any = baselines()[name]
    if kind.privileged and series.variables > 1:
        raise InputError(f"{name} reads a series of one variable, and this has {series.variables}")
    if kind.privileged and series.prompts is not None:
        raise InputError(f"{name} needs one scale for the whole series, and this one is scaled by its past")
    parameters = {} if name == "oracle" else signature(kind).parameters
    _refuse_unknown(name, settings, [each for each in parameters if each != "series"])
    kinds = {"prior": Positive, "seed": Annotated[Whole, Field(ge=0)]}
    settings = {"seed": 0} | settings if "seed" in parameters else settings
    settings = {each: checked(each, kinds.get(each, Count), value) for each, value in settings.items()}
    if name == "oracle":
        if series.system is None:
            raise InputError("the oracle needs a series that icldyn.simulate has made of a built-in system")
        system = next(each for each, known in SYSTEMS.items() if known is type(series.system))
        settings = {"system": system, "parameters": asdict(series.system)}
    forecaster: Forecaster = kind(**settings, **({"series": series} if kind.privileged else {}))
    return forecaster


@contextmanager
def _keeping_numpys_stream() -> Iterator[None]:
    """A user's forecaster is given a seeded one, which must not replace that of the caller."""
    state = np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
