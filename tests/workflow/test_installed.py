"""Installed away from the checkout, the product runs new checkpoints, a new system and a user's file."""

import json
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
from artists import untabled
from support import (
    ROOT,
    bare_environment,
    computed,
    family_tokenizer,
    icldyn,
    install,
    records,
    save_model_with_code,
    save_tiny_model,
    table,
    tiny_config,
)

from icldyn.audit.check import Audit
from icldyn.figures import draw


class Lab:
    """A folder that holds nothing but the user's own files. Its commands run the package in ``packages``."""

    def __init__(self, packages, folder):
        self.packages, self.folder, self.outdir = packages, folder, folder / "out"

    def icldyn(self, *words):
        environment = {"PYTHONPATH": str(self.packages), "HF_MODULES_CACHE": str(self.folder / "modules")}
        return icldyn(*words, cwd=self.folder, environment=environment, warm=True).stdout

    def run(self):
        """List the files that were computed."""

        def make():
            self.said = self.icldyn("run", "figures", "--configfile", "my.yaml")

        return set().union(*computed(self.outdir, make).values())


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    root = tmp_path_factory.mktemp("installed")
    environment = install(bare_environment(root / "environment"), root / "build", "wheel")
    lab = Lab(next(environment.glob("lib/python*/site-packages")), root / "lab")
    save_model_with_code(lab.folder / "new", lab.folder / "ran")
    save_tiny_model(lab.folder / "run/checkpoint-1000", "gpt2", 1, family_tokenizer("pythia"))
    save_tiny_model(lab.folder / "run/checkpoint-20", "llama", 2, family_tokenizer("llama2"))
    shutil.copy(ROOT / "examples/double_well.py", lab.folder)
    (lab.folder / "my data.csv").write_text("Tag;Pegel\n" + "".join(f"{day};{day % 7},5\n" for day in range(30)))
    dynamics = {
        "checkpoints": [
            {"id": "./new", "trust_remote_code": True},
            {"id": ["run/checkpoint-1000", "run/checkpoint-20"], "prompt_format": "spaced"},
        ],
        "systems": ["markov"],
        "system_states": {"well": 25},
        "own_systems": {"well": "double_well.py"},
        "data": {"river": "my data.csv"},
    }
    config = tiny_config("", "out", figures=["dyn04", "system", "sweep", "fits", "data"], dynamics=dynamics)
    (lab.folder / "my.yaml").write_text(json.dumps(config))
    lab.run()
    assert str(lab.packages) in lab.said  # where its default profile lies
    return lab


def test_each_gets_its_figures_and_the_audit_passes(installed):
    names = {path.stem for path in installed.outdir.glob("figures/*.png")}
    assert names == {"dyn04", "system_well", "sweep_checkpoint", "forecast_river", "calibration_river"}
    for name in ("figures/system_well.csv", "figures/sweep_checkpoint.csv"):
        rows, layout = table(installed.outdir / name), records(installed.outdir)[name]["facts"]["layout"]
        with draw.style():
            assert not untabled(draw.draw("", rows, layout), rows)
    predictions = table(installed.outdir / "data/predictions_river.csv")
    assert [float(row["observed"]) for row in predictions] == [day % 7 + 0.5 for day in range(30)]
    assert "The audit passed" in installed.icldyn("audit", "out")
    assert "double_well.py" in installed.icldyn("why", "out/figures/system_well.png", "--row", "0")
    assert "SmolLM2" not in (installed.outdir / "report/index.html").read_text()


def test_a_sweep_reads_one_prompt_and_plots_each_members_own_losses(installed):
    members = [record for path, record in records(installed.outdir).items() if path.startswith("pdfs/checkpoint-")]
    wells = [record["facts"]["prompt"] for record in members if "series/well-seed0.h5" in record["inputs"]]
    assert wells[0] == wells[1]
    assert (wells[0].count(","), wells[0].count(" ")) == (25, 50)
    fits = [row for row in table(installed.outdir / "fits.csv") if row["system"] == "well"]
    assert {(row["model"], row["prompt_format"]) for row in fits} == {
        ("new", "paper"),
        ("checkpoint-20", "spaced"),
        ("checkpoint-1000", "spaced"),
    }
    assert all(0 < float(row["outside_digits"]) < 1 for row in fits)
    rows = table(installed.outdir / "figures/sweep_checkpoint.csv")
    drawn = [row for row in rows if (row["panel"], row["series"], row["kind"]) == ("Late loss", "Double well", "line")]
    assert [row["x"] for row in drawn] == ["20", "1000"]
    for row in drawn:
        late = []
        for path in installed.outdir.glob(f"losses/checkpoint-{row['x']}/well-*.h5"):
            with h5py.File(path) as file:
                late.append(file["bhattacharyya"][12:])
        assert float(row["y"]) == pytest.approx(np.mean(late))


def test_a_deep_audit_runs_foreign_code_only_when_asked(installed, monkeypatch):
    monkeypatch.chdir(installed.folder)
    (installed.folder / "ran").unlink()
    problems = Audit(installed.outdir).run(deep=True).problems
    assert problems
    assert all("--trust-code" in problem for problem in problems)
    assert not (installed.folder / "ran").exists()
    assert "The audit passed" in installed.icldyn("audit", "out", "--deep", "--trust-code")


def test_editing_a_system_reruns_only_itself(installed, tmp_path):
    lab = Lab(installed.packages, shutil.copytree(installed.folder, tmp_path / "lab"))
    file = lab.folder / "double_well.py"
    file.write_text("# A comment.\n" + file.read_text())
    assert lab.run() == set()
    # The law alone, and wrongly: the trajectories and so the prompts stay the same.
    file.write_text(file.read_text().replace("stats.norm(x + ", "stats.norm(1 + x + "))
    ran = lab.run()
    assert {path for path in ran if "well" not in path} == {
        "fits.csv",
        "figures/sweep_checkpoint.csv",
        "report/index.html",
    }
    assert {path.partition("/")[0] for path in ran if "well" in path} >= {"series", "losses", "figures"}
    assert not [path for path in ran if path.startswith("pdfs/")]
    assert "well: its trajectories do not follow its law" in lab.said
    assert "do not follow" not in installed.said


def test_from_a_git_url_with_either_profile(tmp_path):
    program = install(bare_environment(tmp_path / "environment"), tmp_path / "build", "git") / "bin/icldyn"
    folder = tmp_path / "empty"
    folder.mkdir()

    def run(*words):
        words = ["env", "-u", "PYTHONPATH", "HF_HUB_OFFLINE=1", program, "run", *words]
        done = subprocess.run(words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert done.returncode == 0, done.stdout[-5000:]
        return done.stdout

    assert "extract_SmolLM2-360M" in run("dyn04", "--dry-run", "--profile", "slurm")
    run("stationarity", "--config", "preset=smoke", "dynamics={systems: [ou]}")
    assert (folder / "results/smoke/figures/stationarity.png").exists()


def test_importing_the_package_imports_none_of_the_science():
    script = "import sys, icldyn; print(sorted({'numpy', 'torch', 'transformers', 'snakemake'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"
