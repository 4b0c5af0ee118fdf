"""The examples of CONTRIBUTING.md, added to a clone."""

import re

import numpy as np
from support import ROOT

from icldyn import open_results

EXAMPLES = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL))


def append(project, name):
    with (project.folder / name).open("a") as file:
        file.write(f"\n\n{EXAMPLES[name]}")


def test_a_stage_is_a_module_and_a_rule_and_a_key_is_two_lines(project):
    for name in ("src/icldyn/stages/entropy.py", "rules/score.smk"):
        append(project, name)
    for name, before in (("src/icldyn/config/schema.py", "    ahead:"), ("config/defaults.yaml", "  ahead:")):
        project.edit(name, f"\n{before} ", f"\n{before.removesuffix('ahead:')}{EXAMPLES[name]}{before} ")
    assert project.run("entropies").keys() == {"entropy"}
    chances = open_results(project.outdir).run("hub", "markov", 0).pdfs.probabilities()[:, :4]
    bits = np.loadtxt(project.outdir / "entropy/hub/markov4-seed0.txt")
    assert np.allclose(bits, -(chances * np.log2(chances)).sum(axis=1))
    assert project.run("entropies", dynamics={"entropy_base": 4}).keys() == {"entropy"}
    assert np.allclose(np.loadtxt(project.outdir / "entropy/hub/markov4-seed0.txt"), bits / 2)
    assert "The audit passed" in project.icldyn("audit", project.outdir)


def test_a_new_system_reruns_no_other_and_an_edit_to_it_is_noticed(project):
    append(project, "src/icldyn/dynamics/systems.py")
    project.config["dynamics"]["systems"].append("ramp")
    ran = project.run("fits")
    assert ran == {
        "simulate": {"ramp-seed0"},
        "extract": (ours := {"tiny/ramp-seed0"}),
        "score": ours,
        "tabulate": {"fits.csv"},
    }
    project.edit("src/icldyn/dynamics/systems.py", "self.slope + z", "self.slope - z")
    assert project.run("fits") == ran
