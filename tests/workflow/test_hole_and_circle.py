"""The questions of the hole and of the circle, through the workflow, against numbers that are worked out by hand."""

import numpy as np
import pytest
from captions import unfounded_in
from support import ROOT, snakemake, tiny_config
from traces import untraced_in

import icldyn
from icldyn.audit.check import Audit

QUESTIONS = ROOT / "examples/questions"
SEEDS, HALF = [0, 1], 80


@pytest.fixture(scope="module")
def outdir(tiny_folder, tmp_path_factory):
    def logistic(width):
        return {"file": str(QUESTIONS / "hole.py"), "parameters": {"width": width, "half": HALF}}

    systems = {
        "logistic_without_hole": logistic(0),
        "logistic_with_hole": logistic(0.2) | {"control": "logistic_without_hole"},
        "wrapped_walk": {"file": str(QUESTIONS / "circle.py"), "sweep": {"circumference": [0, 10]}, "horizon": 162},
    }
    dynamics = {"systems": [], "own_systems": systems, "seeds": SEEDS, "states": 2 * HALF}
    out = tmp_path_factory.mktemp("questions") / "out"
    snakemake(tiny_config(tiny_folder, out, dynamics=dynamics, figures=["hole", "circle"]))
    return out


def test_both_figures_are_traced(outdir):
    assert not Audit(outdir).run().problems
    untraced = untraced_in(outdir)
    assert untraced == {"figures/hole.csv": {}, "figures/circle.csv": {}}
    assert not any(unfounded_in(outdir).values())


def test_the_loss_in_the_hole_is_that_of_a_prompt_for_each_question(outdir, tiny_folder):
    model, losses = icldyn.load_model(tiny_folder), []
    for seed in SEEDS:
        series = icldyn.simulate(QUESTIONS / "hole.py", seed, 2 * HALF, width=0.2, half=HALF)
        context = series.values[:HALF]
        lower, upper = context[context < 0.35].max(), context[context > 0.35].min()
        for state in range(HALF, 2 * HALF - 1):
            if abs(series.values[state] - (lower + upper) / 2) < (upper - lower) / 4:
                prompt = [*series.codes[:HALF], series.codes[state], 0]
                (answer,) = icldyn.extract_pdfs(model, prompt, tolerance=0, first=HALF + 1).probabilities()
                losses.append(-np.log(np.sqrt(answer * series.truth[state + 1]).sum()))
    row = icldyn.open_results(outdir).table("hole.csv").query("predictor == 'model' and quantity == 'loss_with_hole'")
    assert row[["value", "questions"]].to_numpy()[0] == pytest.approx([np.mean(losses), len(losses)], rel=1e-4)


def test_the_late_loss_on_the_circle_counts_the_states_away_from_the_seam(outdir):
    results, losses = icldyn.open_results(outdir), []
    for seed in SEEDS:
        run = results.run("tiny", "wrapped_walk", label=f"wrapped_walk-circumference10-seed{seed}")
        scored = icldyn.score(run.pdfs, run.series).bhattacharyya
        losses += [scored[state] for state in range(HALF, 2 * HALF) if abs(run.series.values[state - 1]) <= 2]
    rows = results.table("circle.csv").query("predictor == 'model' and quantity == 'late_loss_circle'")
    assert rows.set_index("states").value["away from the seam"] == pytest.approx(np.mean(losses), rel=1e-4)
