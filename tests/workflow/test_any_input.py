"""Change any one input of a small project, and the result is that of a fresh run."""

import random
import shutil

import pytest
from project import HUB, LOCAL, REVISIONS
from support import records, save_tiny_model

FILES = {
    "own/walk.py": """
import sys
from pathlib import Path
import numpy as np
from scipy import stats
sys.path.append("shared")
from noise import SIGMA
DRIFT = np.loadtxt(Path(__file__).with_name("drift.txt"))
def simulate(rng, states):
    return (DRIFT + SIGMA * rng.standard_normal(states)).cumsum()
def law(past):
    return stats.norm(past[-1] + DRIFT, SIGMA)
""",
    "own/drift.txt": "0.5",
    "shared/noise.py": "SIGMA = 0.5",
    "own/still.py": """
import importlib, json
from scipy import stats
def predict(past):
    late = json.load(open("late.json")) if len(past) > 20 else 0
    return stats.norm(past[-1] + late + 0.5, importlib.import_module("lib.width").WIDTH)
""",
    "own/lib/width.py": "WIDTH = 0.5",
    "late.json": "0.5",
}


def number_in(name):
    def change(project, rng):
        file = project.folder / name
        file.write_text(file.read_text().replace("0.5", f"{rng.uniform(0.6, 1):.2f}"))

    return change


CHANGES = {name: number_in(name) for name in FILES if "0.5" in FILES[name]} | {
    "weights": lambda project, rng: save_tiny_model(project.folder / "tiny", seed=rng.randrange(5, 99)),
    "branch": lambda project, _: (project.folder / "hub/models--local--hub/refs/main").write_text(REVISIONS[1]),
    "temperature": lambda project, rng: project.config["dynamics"].update(temperature=rng.uniform(0.5, 0.9)),
    "seeds": lambda project, rng: project.config["dynamics"].update(seeds=[0, rng.randrange(1, 9)]),
    "code": lambda project, _: project.edit("src/icldyn/dynamics/serialisation.py", "1.5, 8.5", "1.5, 9.0"),
}


def results(outdir):
    return {name: sha256 for record in records(outdir).values() for name, sha256 in record["outputs"].items()}


@pytest.mark.parametrize("seed", [0])
def test_after_each_change_the_results_are_those_of_a_fresh_run(project, seed):
    rng = random.Random(seed)
    for name, text in (FILES | {"hub/models--local--hub/refs/main": REVISIONS[0]}).items():
        (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (project.folder / name).write_text(text)
    dynamics = project.config["dynamics"]
    dynamics |= {"systems": [], "own_systems": {"walk": "own/walk.py"}, "forecasters": {"still": "own/still.py"}}
    dynamics["checkpoints"] = [LOCAL, {"id": HUB["id"]}]
    project.config["figures"] = ["fits"]

    def run(outdir):
        project.snakemake("fits", "forecast_still", outdir=outdir)
        return results(project.folder / outdir)

    before = run("kept")
    inputs = sorted(CHANGES.keys() - {"code"})
    for name in [*rng.sample(inputs, len(inputs)), "code"]:  # that comes last, since runs of edited code are slow
        CHANGES[name](project, rng)
        after = run("kept")
        assert after != before, f"{name} moves no number, so it tests nothing"
        assert after == run("fresh"), name
        shutil.rmtree(project.folder / "fresh")
        before = after
