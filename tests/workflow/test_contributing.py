"""The examples of CONTRIBUTING.md, added to a clone."""

import re

import numpy as np
import pytest
from support import ROOT, table

from icldyn import open_results
from icldyn.audit.why import why

EXAMPLES = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL))


def append(project, name):
    project.clone()
    with (project.folder / name).open("a") as file:
        file.write(f"\n\n{EXAMPLES[name]}")


def test_a_stage_with_a_traced_figure_is_four_files_and_a_key_is_two_more(project):
    for name in ("workflow/scripts/entropy.py", "rules/score.smk", "src/icldyn/analysis/dynamics/studies/entropy.py"):
        append(project, name)
    study = "src/icldyn/study/dynamics.py"
    project.edit(study, "return {}\n", EXAMPLES[study])
    assert project.run("entropy").keys() == {"entropy", "figure"}

    def plotted():
        rows = table(project.outdir / "figures/entropy_hub.csv")
        return next(float(row["y"]) for row in rows if row["kind"] == "line" and float(row["x"]) == 1)

    chances = open_results(project.outdir).run("hub", "markov", 0).pdfs.probabilities()[1, :4]
    bits = -(chances * np.log2(chances)).sum()
    assert plotted() == pytest.approx(bits)
    traced = why(project.outdir / "figures/entropy_hub.png", None, 0, None, None, None)
    assert {record["stage"] for record in traced["stages"].values()} == {"figure", "entropy", "extract", "simulate"}

    for name, before in (("src/icldyn/config/dynamics.py", "    ahead:"), ("config/defaults.yaml", "  ahead:")):
        project.edit(name, f"\n{before} ", f"\n{before.removesuffix('ahead:')}{EXAMPLES[name]}{before} ")
    project.edit(study, '"base": 2', '"base": self._settings.entropy_base')
    project.config["figures"].append("entropy")
    assert project.run(dynamics={"entropy_base": 4}).keys() == {"entropy", "figure", "report"}
    assert plotted() == pytest.approx(bits / 2)
    assert "How sure the model is" in (project.outdir / "report/index.html").read_text()
    assert "The audit passed" in project.icldyn("audit", project.outdir)


def test_a_new_system_goes_through_the_model_alone_and_an_edit_to_it_is_noticed(project):
    append(project, "src/icldyn/dynamics/systems/definitions.py")
    project.config["dynamics"]["systems"].append("ramp")
    ran = project.run("fits")
    assert ran["extract"] == ran["score"] == {"tiny/ramp-seed0"}
    project.edit("src/icldyn/dynamics/systems/definitions.py", "self.slope + z", "self.slope - z")
    assert project.run("fits") == ran
