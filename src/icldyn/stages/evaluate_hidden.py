"""A model or a rival, and a suite of hidden equations → its errors."""

from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from icldyn.stages.shared.replay import evaluations
from icldyn.stages.shared.stage import Cost, Stage
from icldyn.store.formats import hdf5
from icldyn.store.runs import EvaluatedSolver, SuiteResult
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study


RIVALS = ("interpolation", "spline", "fitted_field", "least_squares")


class Settings(TypedDict):
    equation: str
    definition: NotRequired[str]  # of a user's family
    suite: dict[str, Any]
    weights: NotRequired[str]  # of a trained model
    solver: NotRequired[str]  # or the name of a rival
    examples: NotRequired[int]  # that the rival sees


def plan(study: "Study") -> None:
    sizes = study.config.ode.evaluation
    suites = {"held_out": sizes.held_out, "wide_parameters": sizes.probes, "outer_initial": sizes.probes}
    for family in study.config.ode.families:
        trained = [solver for solver in study.solvers if solver.equation == family]
        for solver in [*trained, *(EvaluatedSolver(method, family, hidden=True) for method in RIVALS)]:
            for name, count in (suites | ({"example": 1} if solver.seed == trained[0].seed else {})).items():
                path = _add(study, solver, {"name": name, "count": count}, study.plan.tasks[trained[0].model])
                study.evaluations.append(SuiteResult(solver, name, path))


def _add(study: "Study", solver: EvaluatedSolver, suite: dict[str, Any], training: Task) -> str:
    settings, job = Settings(equation=solver.equation, suite=suite), dict[str, Any]()
    if "definition" in training.params:
        settings["definition"] = training.params["definition"]
        job["options"] = {name: training.options[name] for name in ("file", "opened", "written")}
    if solver.model:
        settings["weights"], folder = solver.model, "{solver}"
        job |= {"rule": "evaluate", "inputs": [solver.model], "solver": PurePosixPath(solver.model).parent.name}
    else:
        settings["solver"], settings["examples"] = solver.method, training.params["training"]["examples"]
        job, folder = job | {"rule": "evaluate_rivals", "family": solver.equation}, "{family}-" + solver.method
    return study.plan.add(__name__, [f"ode/errors/{folder}/{suite['name']}.h5"], settings, **job)


def run(task: Task[Settings], outdir: Path) -> Facts:
    from icldyn.ode.hidden.evaluation import evaluate, sharpening
    from icldyn.stages.shared.family import family_of

    params, suite, family = task.params, task.params["suite"], family_of(task)
    if "solver" in params:
        arrays = evaluate(params["solver"], family, suite["name"], suite["count"], params["examples"])
    else:
        from icldyn.store.formats.hidden_solvers import load_hidden_solver  # the rivals need not wait for transformers

        model = load_hidden_solver(outdir / params["weights"])
        if suite["name"] == "example":
            arrays = sharpening(model, family)
        else:
            arrays = evaluate(model, family, suite["name"], suite["count"], model.examples)
    about = {"title": family.title, "variables": list(family.initial), "noise": family.noise}
    hdf5.write(outdir / task.path, "errors", arrays, about)
    return {}


STAGE = Stage(
    plan,
    run,
    after=("train_hidden", "evaluate"),
    cost=lambda task, machine: Cost(
        120 + task.params["suite"]["count"] / 4, disk_bytes=8 * 41 * task.params["suite"]["count"]
    ),
    deep=evaluations(lambda suite: suite["name"] == "example"),
)
