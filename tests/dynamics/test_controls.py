"""The controls on the first study's findings."""

import numpy as np
import pytest
from support import snakemake, tiny_config

import icldyn
from icldyn.audit.check import Audit
from icldyn.dynamics.systems import BrownianMotion, Trajectory
from icldyn.user_series.past_scaling import scaled_by_the_past

pytestmark = pytest.mark.filterwarnings("error:the trajectory")


def test_a_histogram_comes_near_either_white_noise():
    for system in ("gaussian_noise", "uniform_noise"):
        series = icldyn.simulate(system, states=300)
        assert icldyn.score(icldyn.predict("smoothed_histogram", series), series).bhattacharyya[150:].mean() < 0.015


def test_scaled_by_the_past_no_prompt_shows_a_later_value():
    walk = BrownianMotion().simulate(0)
    altered = Trajectory(np.r_[walk.values[:100], 50 + walk.values[100:]], walk.law)
    series, other = (scaled_by_the_past(each, 2, 200) for each in (walk, altered))
    assert np.array_equal(series.truth[:101], other.truth[:101])
    assert np.array_equal(series.codes[:100], other.codes[:100])
    assert series.law.sigma[1:] / series.scale.slope[1:] == pytest.approx(0.8 * 0.2**0.5)


def test_the_workflow_reads_each_scale_in_a_prompt_of_its_own_and_pairs_the_two_scalings(tiny_folder, tmp_path):
    dynamics = {"systems": ["brownian"], "past_scaling": ["brownian"], "states": 40, "tolerance": 0}
    outdir = tmp_path / "out"
    snakemake(tiny_config(tiny_folder, outdir, dynamics=dynamics, figures=["comparisons"]), "comparisons")
    results = icldyn.open_results(outdir)
    run = results.run("tiny", "brownian", label="brownian-seed0-past")
    scale, values = run.series.scale, run.series.values
    assert len(set(scale.smallest + scale.largest)) > 1
    for state in (12, 39):
        codes = np.floor(15 + 70 * ((values - scale.smallest[state]) / (scale.largest - scale.smallest)[state])).clip(
            0, 99
        )
        expected = icldyn.extract_pdfs(icldyn.load_model(tiny_folder), codes[: state + 1], tolerance=0).probabilities()
        assert run.pdfs.probabilities()[state] == pytest.approx(expected[-1], abs=1e-5)
    assert results.table("comparisons")[["differs", "b"]].to_numpy().tolist() == [["scaling", "tiny, past"]]
    assert not Audit(outdir).run(deep=True).problems
