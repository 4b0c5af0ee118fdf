"""A solver and a suite of equations → its errors."""

from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from icldyn.stages.shared.replay import evaluations
from icldyn.stages.shared.stage import Cost, Stage
from icldyn.store.formats import hdf5
from icldyn.store.formats.weights import read_header
from icldyn.store.runs import EvaluatedSolver, SuiteResult
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study


CLASSICAL = ("euler_explicit", "euler_implicit", "rk4")


class Settings(TypedDict):
    equation: str
    suite: dict[str, Any]
    controls: bool
    weights: NotRequired[str]  # of a trained solver
    solver: NotRequired[str]  # or the name of another


def plan(study: "Study") -> None:
    from icldyn.analysis.ode.control_claims import CONTROL_SUITES
    from icldyn.planning.suites import suites

    ode = study.config.ode
    for equation in (name for name in ("linear", "simple") if name in ode.equations):
        sets = suites(equation, ode.evaluation)
        for solver in (each for each in study.solvers if each.equation == equation):
            label, training = PurePosixPath(solver.model).parent.name, study.plan.tasks[solver.model]
            names = CONTROL_SUITES if solver.control else ["held_out"] if solver.mixed else sets
            study.evaluations += [_add(study, solver, label, name, sets[name], solver.model) for name in names]
            if equation == "linear" and not solver.mixed and not solver.control:
                probe = sets["held_out"] | {"count": ode.evaluation.probes}
                snapshots = dict(zip(training.params["snapshots"], training.outputs[2:], strict=True))
                for step, weights in (snapshots | {solver.training_steps: solver.model}).items():
                    folder = label if weights == solver.model else f"{label}.step{step}"
                    study.evaluations.append(
                        replace(_add(study, solver, folder, "snapshots", probe, weights), step=step)
                    )
        methods = {method: list(sets) for method in CLASSICAL} | (
            {"interpolation": ["controls"]} if equation == "linear" else {}
        )
        for method, names in methods.items():
            solver = EvaluatedSolver(method, equation)
            study.evaluations += [_add(study, solver, f"{equation}-{method}", name, sets[name]) for name in names]


def _add(
    study: "Study", solver: EvaluatedSolver, folder: str, name: str, suite: dict[str, Any], weights: str = ""
) -> SuiteResult:
    settings = Settings(equation=solver.equation, suite=suite, controls=name == "controls")
    if weights:
        settings["weights"] = weights
        job: dict[str, Any] = {"rule": "evaluate_examples" if "listed" in suite else "evaluate", "solver": folder}
        path = study.plan.add(__name__, [f"ode/errors/{{solver}}/{name}.h5"], settings, [solver.model], **job)
    else:
        settings["solver"] = solver.method
        path = study.plan.add(__name__, [f"ode/errors/{folder}/{name}.h5"], settings, rule="evaluate_classical")
    return SuiteResult(solver, name, path)


def run(task: Task[Settings], outdir: Path) -> Facts:
    from icldyn.ode.evaluation import controls, evaluate
    from icldyn.ode.suites import suite_parameters

    params = task.params
    equation, listed = params["equation"], "listed" in params["suite"]
    parameters = suite_parameters(equation, params["suite"])
    if "solver" in params:
        arrays = evaluate(params["solver"], equation, parameters, keep_solutions=listed)
    else:
        from icldyn.store.formats.solvers import load_solver  # the classical solvers need not wait for transformers

        weights = outdir / params["weights"]
        model, mixed = load_solver(weights), read_header(weights, "solver")["mixed"]
        arrays = (
            controls(model, parameters) if params["controls"] else evaluate(model, equation, parameters, mixed, listed)
        )
    hdf5.write(outdir / task.path, "errors", arrays)
    return {}


STAGE = Stage(
    plan,
    run,
    after=("train",),
    cost=lambda task, machine: Cost(120, disk_bytes=8 * 41 * task.params["suite"].get("count", 500)),
    deep=evaluations(lambda suite: "listed" in suite),
)
