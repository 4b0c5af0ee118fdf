"""Whose prediction a number is about: a language model, a forecaster or an ODE solver. The report's panel says so.

It is not enough to look for a model among a file's inputs. A baseline is scored on a language model's bins, so the
model is an input of the baseline's losses, although the model predicted none of them.
"""

from typing import NamedTuple

from icldyn.analysis.ode.evidence import TITLES as CLASSICAL_SOLVERS
from icldyn.store.lineage import makers
from icldyn.store.records import ResultsFolder
from icldyn.store.runs import EvaluatedSolver
from icldyn.store.seals import Record

HASH_CHARACTERS_SHOWN = 12
# The datasets of an ODE solver's file that describe the equations, and that no solver predicted.
EQUATIONS_DATASETS = ("parameters", "size", "exact", "contexts", "t", "examples")
# The controls that are stored in a trained solver's file, but that use no model.
INTERPOLATIONS = {"linear": "linear interpolation", "cubic": "cubic interpolation"}


class Credit(NamedTuple):
    """One line of the panel, such as "Forecaster: bigram"."""

    role: str
    name: str


class Credits:
    """The credits for the sources of one table, whose record is ``record``."""

    def __init__(self, results: ResultsFolder, record: Record) -> None:
        self._results = results
        self._makers = makers(results, record)
        evidence = record["params"]["evidence"]
        self._labels = {name: look[0] for name, look in evidence.get("looks", {}).items()}
        self._solvers = {}  # by the file of their errors, or of their training log
        for evaluation in evidence.get("evaluations", ()):
            solver = EvaluatedSolver(**evaluation["solver"])
            self._solvers[evaluation["path"]] = solver
            self._solvers[solver.log] = solver

    def of(self, file: str, dataset: str) -> list[Credit]:
        """List who predicted one dataset of a file. The list is empty for a series, a true law or an exact solution."""
        path = self._makers[file]
        if file in self._solvers:
            return self._of_solver(self._solvers[file], path, dataset)
        record = self._results.record(path)
        forecaster = _forecaster_of(path, record, dataset)
        if forecaster == "*" or dataset == "truth":
            return []
        if forecaster is None:
            return [Credit("Model", model) for model in self._models_behind([path])]
        # A forecaster may be a pretrained model too. Its own predictions are in a folder that has its name.
        predictions = [other for other in (path, *record["inputs"]) if other.split("/")[1:-1] == [forecaster]]
        weights = [Credit("Weights", model) for model in self._models_behind(predictions)]
        return [Credit("Forecaster", self._labels.get(forecaster, forecaster.replace("_", " "))), *weights]

    def _of_solver(self, solver: EvaluatedSolver, path: str, dataset: str) -> list[Credit]:
        if dataset in EQUATIONS_DATASETS:
            return []
        if dataset in INTERPOLATIONS:
            return [Credit("Solver", f"{INTERPOLATIONS[dataset]}, which needs no training")]
        if not solver.layers:
            return [Credit("Solver", f"{CLASSICAL_SOLVERS.get(solver.method, solver.method)}, which needs no training")]
        description = (
            f"{solver.method}, a GPT-2 of {solver.layers} layers and width {solver.width}, whose training on the "
            f"equation {solver.equation} had {solver.training_steps:,} steps"
        )
        # An evaluation reads the final weights or a snapshot. A training log has no inputs, and goes with the final.
        record = self._results.record(path)
        hashes = {file: facts["sha256"] for file, facts in record["inputs"].items()} | record["outputs"]
        files = [file for file in record["inputs"] if file.endswith(".safetensors")]
        weights = files[0] if files else solver.model
        return [
            Credit("Solver", description),
            Credit("Weights", f"{weights} (SHA-256 {hashes[weights][:HASH_CHARACTERS_SHOWN]}…)"),
        ]

    def _models_behind(self, paths: list[str]) -> list[str]:
        names = (_model_name(path, record) for path, record in self._results.ancestry(paths).items())
        return list(dict.fromkeys(name for name in names if name))


def _forecaster_of(path: str, record: Record, dataset: str) -> str | None:
    """Name the forecaster whose predictions or losses a dataset holds.

    The wildcard "*" means all the forecasters of the file. None means that the dataset is not a forecaster's.
    """
    parts = dataset.removeprefix("ahead/").split("/")
    match record["stage"]:
        case "score_baselines" | "forecast_user_series":  # datasets such as bigram/kl
            return parts[0]
        case "score_user_series" if parts[0] in record["params"]["forecasters"]:  # the model's scores are there too
            return parts[0]
        case "score_answers" if parts[-1] not in ("model", "*"):  # datasets such as control/lookup
            return parts[-1]
        case "forecast" | "forecast_ahead":  # paths such as baselines/bigram/markov4-seed0.h5
            return path.split("/")[1]
    return None


def _model_name(path: str, record: Record) -> str:
    """Name the model that made a result, with its revision and an adapter's base. Empty if no model made it."""
    if record["stage"] == "published" and path.startswith("pdfs/"):
        return f"{path.split('/')[1]}, from the authors' stored outputs"
    facts = record["facts"]
    if "weights_sha256" not in facts or "model" not in facts:
        return ""
    if "base" in facts:
        return f"{_at_revision(facts)}, an adapter of {_at_revision(facts['base'])}"
    return _at_revision(facts)


def _at_revision(facts: dict[str, str]) -> str:
    """A checkpoint in a local folder has no commit, so the hash of its weights stands in."""
    revision = facts["commit"] if facts.get("commit") else facts["weights_sha256"]
    return f"{facts['model']} at revision {revision}"
