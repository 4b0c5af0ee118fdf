"""What each kind of change reruns, end to end. Every case starts from a new clone with the results copied in."""

import os
import re
import shutil
from collections import Counter

import pytest
from support import copy_checkout, icldyn, records, save_tiny_model, snakemake, tiny_config

from icldyn.audit.check import Audit
from icldyn.config.load import merge

REVISIONS = ("a" * 40, "b" * 40)
LOCAL = {"id": "./tiny", "name": "tiny"}
HUB = {"id": "local/hub", "revision": REVISIONS[0], "systems": ["markov"]}


class Project:
    def __init__(self, folder):
        self.folder, self.outdir = folder, folder / "out"
        self.config = tiny_config("", self.outdir, dynamics={"checkpoints": [LOCAL, HUB], "seeds": [0]})
        self.config["figures"] = ["dyn02", "dyn08", "dyn13", "dyn09", "fits", "ode02"]
        self.config["dynamics"]["systems"] = ["markov", "brownian", "logistic"]

    def edit(self, name, old, new):
        path = self.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def run(self, *words, **changes):
        """The tasks that ran, by stage. Snakemake must say that it has nothing to do exactly if there are none."""
        before = {path: path.stat().st_mtime_ns for path in self.outdir.glob("records/**/*.json")}
        environment = {
            "PYTHONPATH": str(self.folder / "src"),
            "HF_HUB_CACHE": str(self.folder / "hub"),
            "HF_HUB_OFFLINE": "1",
        }
        self.said = snakemake(merge(self.config, changes), *words, cwd=self.folder, environment=environment).stdout
        ran = {}
        for path, record in records(self.outdir).items():
            file = self.outdir / f"records/{path}.json"
            if before.get(file) != file.stat().st_mtime_ns:
                ran.setdefault(record["stage"], set()).add(
                    re.sub(r"-[0-9a-f]{12}|\.\w+$", "", path).partition("/")[2] or path
                )
        assert ("Nothing to be done" in self.said) == (not ran)
        return ran


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = copy_checkout(tmp_path_factory.mktemp("built"))
    save_tiny_model(folder / "tiny")
    for seed, revision in enumerate(REVISIONS, 1):
        save_tiny_model(folder / "hub/models--local--hub/snapshots" / revision, seed=seed)
    Project(folder).run()
    return folder


@pytest.fixture
def project(built, tmp_path):
    ignore = shutil.ignore_patterns(".snakemake")
    return Project(shutil.copytree(built, tmp_path / "clone", symlinks=True, ignore=ignore, copy_function=shutil.copy))


def reversed_keys(value):
    return {key: reversed_keys(value[key]) for key in reversed(value)} if isinstance(value, dict) else value


def test_a_copy_a_touch_a_comment_and_reordered_keys_rerun_nothing(project):
    assert project.run() == {}
    for path in project.folder.rglob("*"):
        os.utime(path)
    project.edit("src/icldyn/dynamics/pdfs.py", '"""Hierarchical', '# A comment.\n"""Reworded: hierarchical')
    project.config = reversed_keys(project.config)
    assert project.run() == {}
    assert f"The results are in {project.outdir}" in project.said


def test_other_resources_or_profile_rerun_nothing(project):
    assert (
        project.run("--cores", 1, "--default-resources", "mem_mb=123", hardware={"chunk_size": 7, "device": "cpu"})
        == {}
    )
    assert project.run("--dry-run", "--profile", "slurm") == {}


def test_a_figures_settings_rerun_that_figure_and_going_back_is_noticed(project):
    original = (project.outdir / "figures/dyn08.png").read_bytes()
    assert project.run(figure_settings={"dyn08": {"state": 5}}) == {"figure": {"dyn08"}, "report": {"index"}}
    assert (project.outdir / "figures/dyn08.png").read_bytes() != original
    assert project.run("dyn08") == {"figure": {"dyn08"}}
    assert (project.outdir / "figures/dyn08.png").read_bytes() == original
    assert [*Audit(project.outdir).run().problems][-1].startswith("report/index.html is stale")


def test_a_figures_file_reruns_that_files_figures(project):
    project.edit("src/icldyn/figures/dynamics/predictions.py", "Next state (scaled)", "Next state")
    assert project.run() == {"figure": {"dyn08", "dyn13"}, "report": {"index"}}


@pytest.mark.parametrize(
    ("file", "old", "new"), [("losses.py", "target) ** 2", "target) ** 2 / 2"), ("moments.py", "> 1e-24", "> 1e-20")]
)
def test_a_loss_or_its_helper_reruns_losses_and_below(project, file, old, new):
    project.edit(f"src/icldyn/dynamics/{file}", old, new)
    ran = project.run()
    assert ran.keys() == {"score", "score_baselines", "figure", "tabulate", "report"}
    assert ran["figure"] == {"dyn09"}


def test_a_temperature_reruns_no_model_and_tidy_clears_what_it_replaced(project):
    assert project.run(dynamics={"temperature": 0.5}).keys() == {"score", "figure", "tabulate", "report"}
    before = Counter(record["stage"] for record in records(project.outdir).values())
    icldyn("tidy", project.outdir, "--delete")
    assert before - Counter(record["stage"] for record in records(project.outdir).values()) == {"score": 4}
    assert project.run(dynamics={"temperature": 0.5}) == {}


@pytest.mark.parametrize(
    ("change", "series"),
    [
        ({"seeds": [0, 1]}, {"tiny/markov4-seed1", "tiny/brownian-seed1", "tiny/logistic-seed1", "hub/markov4-seed1"}),
        ({"systems": ["markov", "brownian", "logistic", "ou"]}, {"tiny/ou-seed0"}),
        ({"checkpoints": [LOCAL, HUB, HUB | {"name": "third", "revision": REVISIONS[1]}]}, {"third/markov4-seed0"}),
        ({"checkpoints": [LOCAL, HUB | {"revision": REVISIONS[1]}]}, {"hub/markov4-seed0"}),
    ],
    ids=["seed", "system", "checkpoint", "revision"],
)
def test_only_new_series_go_through_a_model(project, change, series):
    ran = project.run(dynamics=change)
    assert ran["extract"] == ran["score"] == series
    assert ran["tabulate"] == {"fits.csv"}
    assert not ran.keys() & {"train", "evaluate"}


def test_a_parameter_reruns_that_system_only_with_no_snakemake_folder(project):
    assert not (project.folder / ".snakemake").exists()
    ran = project.run(dynamics={"parameters": {"logistic": {"r": 3.8}}})
    assert (ran["simulate"], ran["extract"], ran["figure"]) == ({"logistic-seed0"}, {"tiny/logistic-seed0"}, {"dyn13"})


def test_a_local_models_weights_rerun_that_model_only(project):
    save_tiny_model(project.folder / "tiny", seed=9)
    ran = project.run()
    assert ran["extract"] == {"tiny/markov4-seed0", "tiny/brownian-seed0", "tiny/logistic-seed0"}
    assert "dyn02_hub" not in ran["figure"]
    assert "simulate" not in ran


def test_the_evaluation_reruns_no_training(project):
    pair = [{"alpha1": 0, "alpha2": 1, "beta1": 1, "beta2": 1, "y0": 0, "t_end": 1}]
    assert project.run(ode={"evaluation": {"pair": pair}}).keys() == {"evaluate", "figure", "report"}


def test_a_truncated_file_is_rebuilt_to_the_same_bytes(project):
    (path,) = project.outdir.glob("pdfs/tiny/brownian*.h5")
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    assert project.run()["extract"] == {"tiny/brownian-seed0"}
    assert path.read_bytes() == whole
    assert not Audit(project.outdir).run().problems


def test_an_edit_to_the_simulator_that_leaves_the_prompts_alone_calls_no_model(project):
    project.edit("src/icldyn/dynamics/systems.py", "MAX_ATTEMPTS = 2000", "MAX_ATTEMPTS = 3000")
    assert project.run("dyn02")["extract"] == {"tiny/markov4-seed0", "hub/markov4-seed0"}
    assert sum("copied_from" in record["facts"] for record in records(project.outdir).values()) == 2
