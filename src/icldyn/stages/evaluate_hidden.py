"""A model or a rival, and a suite of hidden equations → its errors."""

from pathlib import Path

from icldyn.ode.hidden.evaluation import evaluate, sharpening
from icldyn.stages.family import family_of
from icldyn.store.formats import hdf5
from icldyn.store.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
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
