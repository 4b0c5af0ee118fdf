"""What is checked of the models before any work."""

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
from icldyn.study.checkpoints import SURVEY
from icldyn.study.model_work import Holdings, ModelWork


def check_models(lacking: list[ModelWork]) -> None:
    """Stop unless each model can be had, and can read these series. Its job would find the same faults, but later."""
    problems: dict[str, str] = {}
    for work in lacking:
        if work.weights and work.weights.name not in problems:
            try:
                work.weights.require_commits()
                _format_read(work)
                _check_ablation(work.weights)
            except InputError as error:
                problems[work.weights.name] = str(error)
    if problems:
        raise InputError("\n".join(problems.values()))


def check_sweeps(holdings: Holdings) -> None:
    """Stop if the members of a sweep that has work to do would read different prompts. No single job can see that."""
    all_work = holdings.work.values()
    sweeps = {work.weights.sweep for work in all_work if work.weights and work.weights.sweep and holdings.lacks(work)}
    formats = defaultdict(set)
    for work in all_work:
        if work.weights and work.weights.sweep in sweeps:
            name = work.path.rpartition("/")[2]
            with suppress(InputError):  # a member that cannot read its series is refused if it is to run
                formats[work.weights.sweep, name].add(_format_read(work))
    for (sweep, _), found in formats.items():
        if len(found) > 1:
            raise InputError(
                f"the members of the sweep {sweep} would read different prompts ({' and '.join(sorted(found))}). Set "
                "its prompt_format to spaced, which suits every tokenizer"
            )


def _check_ablation(weights: Weights) -> None:
    def check() -> None:
        import_module(SURVEY).check_ablation(weights.source, weights.identity["ablate"])

    if "ablate" in weights.identity:
        check_once([weights.identity, code_version([SURVEY])], check)


def _format_read(work: ModelWork) -> str:
    """Name the format in which the model will read. Stop if it cannot write the prompt, or hold the whole series."""
    assert work.weights
    reading = work.settings["reading"]
    variables = 1 if reading.get("view") == "alone" else work.variables
    written = reading.get("digits", 1), reading["prompt_format"], reading.get("n_states"), variables
    states = 0 if "context" in work.settings else work.states  # a user's series is cut to fit
    question = [work.weights.identity, code_version(["icldyn.llm.limits", "icldyn.llm.model"]), written, states]
    return str(remembered(question, partial(_tried_format, work.weights.source, written, states, work.series)))


def _tried_format(source: Source, written: tuple[Any, ...], states: int, series: str) -> str:
    from icldyn.llm.limits import check_context

    config, tokens = _described(source)
    spelling = tokens.spelling(*written)
    try:
        check_context(config, source.name, spelling, states)
    except InputError as error:
        raise InputError(f"{error}. Lower dynamics.states; this is {series}.") from None
    return str(spelling.format)


@lru_cache(maxsize=1)
def _described(source: Source) -> Any:
    from icldyn.llm.model import load_description

    return load_description(source)
