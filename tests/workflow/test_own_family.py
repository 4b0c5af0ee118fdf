"""A user's equation, from its file to a prediction from a table."""

import shutil

import numpy as np
import pytest
from support import ROOT, table

from icldyn.config.load import merge

TRAINING = {"architecture": {"width": 16, "heads": 1, "hidden": 16}, "prompts": 2, "examples": 17}


@pytest.fixture
def lab(project):
    shutil.copy(ROOT / "examples/pendulum.py", project.folder)
    ode = {"equations": ["linear"], "own_families": {"swing": "pendulum.py"}}
    ode["hidden"] = {"depths": [1], "training": TRAINING}
    project.config = merge(project.config, {"ode": ode, "figures": ["ode02", "ode_hidden", "ode_hidden_sharpening"]})
    return project


def edit(lab, old, new):
    file = lab.folder / "pendulum.py"
    file.write_text(file.read_text().replace(old, new, 1))


def test_it_is_trained_drawn_audited_and_used_and_an_edit_reruns_it_alone(lab):
    assert lab.run()["figure"] == {"ode_hidden_swing", "ode_hidden_forms_swing", "ode_hidden_sharpening_swing"}
    assert any(row["text"] == "Damped pendulum" for row in table(lab.outdir / "figures/ode_hidden_swing.csv"))
    edit(lab, "9.81", "1.62")
    ran = lab.run()
    claims = {"ode_hidden", "ode_hidden_parts"}
    assert ran.pop("tabulate") == {"ode_hidden.csv", "ode_hidden_outside.csv", *claims}  # they come with the figure
    assert ran.keys() == {"train_hidden", "evaluate_hidden", "figure", "report"}
    assert all("swing" in name for stage in ran.keys() - {"report"} for name in ran[stage])

    (lab.folder / "pendulum.py").unlink()  # the records keep its text, and the weights need none
    assert "Allow that with --trust-code" in lab.icldyn("audit", lab.outdir, "--deep", check=False)
    assert "The audit passed" in lab.icldyn("audit", lab.outdir, "--deep", "--trust-code")
    t = np.linspace(0, 3, 16)
    starts = [(1, 0), (0, 1), (-1, 0.5), (0.5, 0.5), (-0.5, -1)]
    lines = [f"{a},{s},{v * np.cos(s) - a * np.sin(s)},{a * np.cos(s) + v * np.sin(s)}" for a, v in starts for s in t]
    (lab.folder / "swings.csv").write_text("\n".join(["run,t,speed,angle", *lines]))
    solve = ["solve", "--examples", "swings.csv", "--model", lab.outdir, "--out", "solved"]
    assert "(not given)" in lab.icldyn(*solve, "--y0", "0.5,0")
    assert "model_angle" not in table(lab.folder / "solved/solution.csv")[0]
    said = lab.icldyn(*solve, "--y0", "2.5,0", "--unchecked")
    rows = table(lab.folder / "solved/solution.csv")
    assert [float(row["spline_angle"]) for row in rows] == pytest.approx(2.5 * np.cos(t), abs=1e-6)
    assert (rows[0]["model_angle"], rows[0]["model_speed"]) == ("2.5", "0")
    assert [float(row["fitted_field_angle"]) for row in rows] == pytest.approx(2.5 * np.cos(t), abs=1e-3)
    assert "--y0 has angle = 2.5, outside the training range [-2, 2]" in said
    assert "--y0 must give angle,speed" in lab.icldyn(
        "solve", "--examples", "swings.csv", "--y0", 1, "--model", lab.outdir, check=False
    )


def test_a_mistake_in_its_file_stops_the_run_before_any_job(lab):
    edit(lab, "torch.sin(angle)", "sin(angle)")
    assert "ode.own_families.swing: pendulum.py, line" in lab.refused()
