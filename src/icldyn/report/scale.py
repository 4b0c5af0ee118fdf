"""The models behind a report: whether they are the papers' own, and how much each read or was trained on."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from icldyn.published.paper import PAPERS_MODELS
from icldyn.report.entries import Entry
from icldyn.store.runs import EvaluatedSolver, Run

RelationToPaper = Literal["stored", "same", "other"]


def relation_to_paper(model: str) -> RelationToPaper:
    """Say whether this is the authors' stored outputs, one of their checkpoints run here, or another model."""
    if model.startswith("published-llama2-"):
        return "stored"
    return "same" if model in PAPERS_MODELS else "other"


def paper_first(model: str) -> int:
    """Give a key that sorts the paper's models first, and leaves other models in their order."""
    return PAPERS_MODELS.index(model) if model in PAPERS_MODELS else len(PAPERS_MODELS)


@dataclass(frozen=True)
class ModelScale:
    """How much a language model, or a sweep of them, read. Where systems differ, a field is a range: "2 to 3"."""

    name: str
    relation_to_paper: RelationToPaper
    systems: int
    seeds: str
    states: str
    digits: str


def _range_in_words(values: Iterable[int]) -> str:
    distinct = set(values)
    if not distinct:
        return "–"
    if len(distinct) == 1:
        return f"{min(distinct):,}"
    return f"{min(distinct):,} to {max(distinct):,}"


def model_scales(entries: list[Entry]) -> list[ModelScale]:
    """Say how much each language model read. A series counts once, however many figures and setups use it."""
    runs_by_name: dict[str, dict[object, Run]] = defaultdict(dict)
    for entry in entries:
        for fields in entry.evidence.get("runs", ()):
            run = Run(**fields)
            name = run.sweep if run.sweep else run.model
            runs_by_name[name].setdefault((run.model, run.system_and_size, run.seed, run.origin), run)
    return [_model_scale(name, list(runs_by_name[name].values())) for name in sorted(runs_by_name, key=paper_first)]


def _model_scale(name: str, runs: list[Run]) -> ModelScale:
    """Count a model's main runs, or all its runs if it has no main ones.

    The others are the authors' files that repeat a series, our checkpoints' runs on the authors' series, and the Markov
    chains with other numbers of symbols.
    """
    main_runs = [run for run in runs if not (run.repeat or run.replayed or run.other_size)]
    if main_runs:
        runs = main_runs
    checkpoints = {run.model for run in runs}
    series_per_system = Counter((run.model, run.system_and_size) for run in runs)
    return ModelScale(
        name=f"Sweep {name} ({len(checkpoints)} checkpoints)" if runs[0].sweep else name,
        relation_to_paper=relation_to_paper(name),
        systems=len({run.system for run in runs}),
        seeds=_range_in_words(series_per_system.values()),
        states=_range_in_words(run.states for run in runs),
        digits=_range_in_words(run.digits for run in runs if not run.n_states),  # a chain's state is one symbol
    )


def data_files(entries: list[Entry]) -> list[str]:
    """Name each of the user's series, with the model that read it."""
    return list(dict.fromkeys(entry.subject for entry in entries if entry.product.study == "data"))


def solvers(entries: list[Entry]) -> list[tuple[EvaluatedSolver, int]]:
    """List each trained ODE solver, with its number of training seeds."""
    by_seed: dict[tuple[str, str], dict[int | None, EvaluatedSolver]] = defaultdict(dict)
    for entry in entries:
        for evaluation in entry.evidence.get("evaluations", ()):
            solver = EvaluatedSolver(**evaluation["solver"])
            if solver.layers:
                by_seed[solver.equation, solver.method][solver.seed] = solver
    return [(next(iter(trainings.values())), len(trainings)) for trainings in by_seed.values()]
