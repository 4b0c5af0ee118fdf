"""A user's forecaster, a time-series model, a sweep, a flow and an intervention, each through the workflow."""

import re

import h5py
import numpy as np
import pytest
from artists import untabled
from captions import unfounded_in
from support import ROOT, records, snakemake, table, tiny_config
from traces import untraced_in

from icldyn.audit.check import Audit
from icldyn.figures import draw

STILL = """
from scipy import stats
LABEL = "standing still"
def predict(past):
    return stats.norm(past[-1], 0.5)
"""


def test_a_users_forecaster_joins_the_leaderboard_and_an_edit_reruns_it_alone(project):
    (project.folder / "still.py").write_text(STILL)
    project.config["figures"] = ["leaderboard"]
    project.config["dynamics"] |= {"systems": ["brownian"], "checkpoints": ["./tiny"]}
    project.config["dynamics"]["forecasters"] = {"still": "still.py", "drift": str(ROOT / "examples/drift.py")}
    project.run()
    rows = {(row["forecaster"], row["loss"]): row for row in table(project.outdir / "leaderboard.csv")}
    with h5py.File(project.outdir / "series/brownian-seed0.h5") as series:
        errors = (series["codes"][14:-1] + 0.5) / 10 - series["truth/mean"][15:]
    assert float(rows["still", "absolute_error"]["late"]) == pytest.approx(np.abs(errors).mean(), abs=1e-3)
    assert "standing still" in (project.outdir / "figures/leaderboard_losses.csv").read_text()
    row = rows["still", "crps"]["row"]
    assert "still.py" in project.icldyn("why", project.outdir / "leaderboard.csv", "--row", row)

    (project.folder / "still.py").write_text(STILL.replace("0.5", "0.2"))
    ran = project.run()
    assert ran.keys() == {"forecast", "score_baselines", "figure", "tabulate", "report"}
    assert (ran["forecast"], ran["score_baselines"]) == ({"still/brownian-seed0"}, {"tiny/still/brownian-seed0"})

    (project.folder / "still.py").write_text(STILL.replace("0.5", "0.2 if len(past) != 17 else -1"))
    said = project.snakemake(check=False).stdout
    assert re.search("the forecaster still failed on out/series/brownian-seed0.h5, state 17: .*CDF is not valid", said)


def test_chronos_a_sweep_a_flow_and_an_intervention(tiny_folder, tmp_path):
    altered = {"file": str(ROOT / "examples/questions/altered_logistic.py"), "horizon": 100}
    dynamics = {
        "systems": ["ou"],
        "parameters": {"ou": {"theta": [0.1, 2]}},
        "dysts": ["Rossler"],
        "own_systems": {
            "intact": altered | {"parameters": {"first_half": "intact", "half": 15}},
            "switched": altered | {"parameters": {"first_half": "switched", "half": 15}, "control": "intact"},
        },
        "forecasters": {"bolt": {"id": "amazon/chronos-bolt-tiny", "systems": ["Rossler"]}},
    }
    figures, out = ["parameter_sweep", "dimension", "interventions", "leaderboard", "fits"], tmp_path / "out"
    snakemake(tiny_config(tiny_folder, out, dynamics=dynamics, figures=figures))
    found = records(out)

    bolt = found["forecasts/bolt/Rossler-seed0.h5"]["facts"]
    assert (bolt["commit"], len(bolt["weights_sha256"])) == ("b2a474ce261ca45f27a2113e01fc731cf34f9095", 64)
    assert {row["system"] for row in table(out / "leaderboard.csv") if row["forecaster"] == "bolt"} == {"Rossler"}
    swept = {(row["swept"], row["swept_value"]) for row in table(out / "fits.csv") if row["system"].startswith("ou")}
    assert swept == {("theta", "0.1"), ("theta", "2")}
    (dimension,) = (row for row in table(out / "dimensions.csv") if row["quantity"] == "dimension")
    assert float(dimension["value"]) == pytest.approx(2, abs=0.15)

    def second_half(system):
        losses = []
        for path in out.glob(f"losses/tiny/{system}-seed*.h5"):
            with h5py.File(path) as file:
                losses.append(file["bhattacharyya"][15:])
        return np.mean(losses)

    costs = {(row["quantity"], row["predictor"]): row["value"] for row in table(out / "interventions.csv")}
    expected = second_half("switched") / second_half("intact")
    assert float(costs["first_cost", "model"]) == pytest.approx(expected, rel=1e-4)
    for name in ("parameter_sweep_ou", "dimension", "interventions"):
        rows, layout = table(out / f"figures/{name}.csv"), found[f"figures/{name}.csv"]["facts"]["layout"]
        with draw.style():
            assert not untabled(draw.draw("", rows, layout), rows)
    assert not Audit(out).run(deep=True, trust_code=True).problems
    assert not any(untraced_in(out).values())
    assert not any(unfounded_in(out).values())
