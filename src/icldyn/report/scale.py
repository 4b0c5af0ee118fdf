"""A run's models, whether they are the papers' own, and how much each read or was trained on."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from icldyn.published.paper import PAPERS_MODELS
from icldyn.report.entries import Entry
from icldyn.store.runs import EvaluatedSolver, Run

Standing = Literal["stored", "same", "other"]


def standing(model: str) -> Standing:
    """Say whether this is the authors' stored outputs, one of their checkpoints run here, or another model."""
    if model.startswith("published-llama2-"):
        return "stored"
    return "same" if model in PAPERS_MODELS else "other"


def paper_first(model: str) -> int:
    """A key for sorting that leaves other models in their order."""
    return PAPERS_MODELS.index(model) if model in PAPERS_MODELS else len(PAPERS_MODELS)


@dataclass(frozen=True)
class Reader:
    """A language model, or a sweep of them. Where systems differ, a field gives the range."""

    name: str
    standing: Standing
    systems: int
    seeds: str
    states: str
    digits: str


def _span(values: Iterable[int]) -> str:
    found = sorted(values)
    return " to ".join(f"{value:,}" for value in dict.fromkeys(found[:1] + found[-1:])) or "–"


def readers(entries: list[Entry]) -> list[Reader]:
    """Say how much each model read. The authors' repeats do not count, unless a model has nothing else."""
    runs = [Run(**run) for entry in entries for run in entry.record["params"]["evidence"].get("runs", ())]
    by_name: dict[str, dict[object, Run]] = defaultdict(dict)
    for run in runs:
        by_name[run.sweep or run.model].setdefault((run.model, run.system_and_size, run.seed, run.origin), run)
    found = []
    for name in sorted(by_name, key=paper_first):
        every = list(by_name[name].values())
        counted = [run for run in every if not (run.repeat or run.replayed or run.other_size)] or every
        members = {run.model for run in counted}
        found.append(
            Reader(
                f"Sweep {name} ({len(members)} checkpoints)" if counted[0].sweep else name,
                standing(name),
                len({run.system for run in counted}),
                _span(Counter((run.model, run.system_and_size) for run in counted).values()),
                _span(run.states for run in counted),
                _span(run.digits for run in counted if not run.n_states),  # a chain's state is one symbol
            )
        )
    return found


def data_files(entries: list[Entry]) -> list[str]:
    """Each of the user's series, with the model that read it."""
    return list(dict.fromkeys(entry.subject for entry in entries if entry.product.study == "data"))


def solvers(entries: list[Entry]) -> list[tuple[EvaluatedSolver, int]]:
    """Each trained model, and its number of training seeds."""
    results = [result for entry in entries for result in entry.record["params"]["evidence"].get("evaluations", ())]
    seeds: dict[tuple[str, str], dict[int | None, EvaluatedSolver]] = defaultdict(dict)
    for solver in (EvaluatedSolver(**result["solver"]) for result in results):
        if solver.layers:
            seeds[solver.equation, solver.method][solver.seed] = solver
    return [(next(iter(trained.values())), len(trained)) for trained in seeds.values()]
