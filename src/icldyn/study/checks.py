"""Checks of the language models that are made before any job, so that a workflow run fails early."""

from collections import defaultdict
from contextlib import suppress
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

from icldyn.errors import InputError
from icldyn.hub import Source
from icldyn.store.code import code_version
from icldyn.store.memo import check_once, remembered
from icldyn.store.weights import Weights
from icldyn.study.checkpoints import SURVEY_MODULE
from icldyn.study.model_work import ModelWork, WorkInventory


def check_models(pending: list[ModelWork]) -> None:
    """Stop unless each model of this work is available and can read its series. Report one problem for each model.

    The model's job would find the same problems, but perhaps hours later.
    """
    problems: dict[str, str] = {}
    for work in pending:
        if work.weights and work.weights.name not in problems:
            try:
                work.weights.require_commits()
                _resolve_format(work)
                _check_ablation(work.weights)
            except InputError as error:
                problems[work.weights.name] = str(error)
    if problems:
        raise InputError("\n".join(problems.values()))


def check_sweeps(inventory: WorkInventory) -> None:
    """Stop if the members of a sweep that has work to do would read one series in different prompt formats.

    That happens if ``auto`` picks different formats for their tokenizers. No job sees more than one member.
    """
    work_by_sweep = defaultdict(list)
    for work in inventory.work.values():
        if work.weights and work.weights.sweep:
            work_by_sweep[work.weights.sweep].append(work)
    for sweep, sweep_work in work_by_sweep.items():
        if any(inventory.lacks(work) for work in sweep_work):
            _require_same_formats(sweep, sweep_work)


def _require_same_formats(sweep: str, sweep_work: list[ModelWork]) -> None:
    formats_by_file = defaultdict(set)
    for work in sweep_work:
        file_name = work.path.rpartition("/")[2]  # which names the series and its setup, but not the model
        with suppress(InputError):  # check_models refuses a member that cannot read its series, if it has to run
            formats_by_file[file_name].add(_resolve_format(work))
    for formats in formats_by_file.values():
        if len(formats) > 1:
            raise InputError(
                f"the members of the sweep {sweep} would read different prompts ({' and '.join(sorted(formats))}). Set "
                "its prompt_format to spaced, which suits every tokenizer"
            )


def _check_ablation(weights: Weights) -> None:
    """Stop if the model lacks the attention heads that are to be ablated."""

    def check() -> None:
        import_module(SURVEY_MODULE).check_ablation(weights.source, weights.identity["ablate"])

    if "ablate" in weights.identity:
        check_once([weights.identity, code_version([SURVEY_MODULE])], check)


def _resolve_format(work: ModelWork) -> str:
    """Name the prompt format in which the model will read the series.

    Stop if its tokenizer does not suit the format, or if its context is too short for the series. The answer is
    remembered, since finding it takes an import of transformers.
    """
    assert work.weights
    reading = work.settings["reading"]
    variables = 1 if reading.get("view") == "alone" else work.variables
    prompt = (reading.get("digits", 1), reading["prompt_format"], reading.get("n_states"), variables)
    # The stage ask, and those of a user's data, have a `context`: their prompts need not hold the whole series.
    states = 0 if "context" in work.settings else work.states
    code = code_version(["icldyn.llm.limits", "icldyn.llm.model"])
    try_format = partial(_try_format, work.weights.source, prompt, states, work.series)
    return str(remembered([work.weights.identity, code, prompt, states], try_format))


def _try_format(source: Source, prompt: tuple[Any, ...], states: int, series_file: str) -> str:
    """Find the answer of ``_resolve_format``. ``prompt`` is (digits, prompt format, symbols, variables)."""
    from icldyn.llm.limits import check_context

    model_config, tokens = _load_description(source)
    layout = tokens.layout(*prompt)
    try:
        check_context(model_config, source.name, layout, states)
    except InputError as error:
        raise InputError(f"{error}. Lower dynamics.states; this is {series_file}.") from None
    return str(layout.format)


@lru_cache(maxsize=1)
def _load_description(source: Source) -> Any:
    from icldyn.llm.model import load_description

    return load_description(source)
