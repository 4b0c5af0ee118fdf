"""Preset smoke, with the real model."""

import re

import h5py
import numpy as np
import pytest
from support import SMOLLM_REVISION, icldyn, records, snakemake, table

from icldyn.dynamics.systems import SYSTEMS


def test_a_run_names_its_preset_and_ends_with_where_the_results_are(smoke, results):
    said = smoke[1]
    assert "preset smoke" in said
    assert f"The results are in {results}" in said[-1000:]
    assert re.search("noisy_logistic: the true σ is under half a bin", said)


def test_every_figure_has_its_three_files_and_names_its_model(results):
    for name in [f"dyn{n:02d}" for n in range(1, 26)] + [f"ode{n:02d}" for n in range(1, 10)]:
        rows = table(results / f"figures/{name}.csv")
        assert list(rows[0])[:6] == ["row", "panel", "series", "x", "y", "value"]
        credit = "no language model" if name in ("dyn20", "dyn23") else "SmolLM2-135M" if name < "e" else "recipe small"
        assert any(credit in row["text"] for row in rows)
        assert (results / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
        pdf = (results / f"figures/{name}.pdf").read_bytes()
        assert b"/FontFile2" in pdf
        assert b"/Type3" not in pdf


def test_a_plotted_mean_is_the_mean_of_the_arrays_that_it_names(results):
    row = [row for row in table(results / "figures/dyn09.csv") if (row["series"], row["kind"]) == ("mean", "line")][-1]
    values = []
    for file, dataset, start, stop in re.findall(r"([^;#]+)#(\w+)\[(\d+):(\d+)\]", row["sources"]):
        with h5py.File(results / file) as stored:
            values.append(stored[dataset][int(start) : int(stop)])
    assert len(values) == 2
    assert float(row["y"]) == pytest.approx(np.mean(values))


def test_the_tables_have_the_promised_rows(results):
    fits = [(row["system"], row["loss"], row["method"]) for row in table(results / "fits.csv")]
    assert len(fits) == len(set(fits))
    assert {(system, "bhattacharyya", method) for system in SYSTEMS for method in ("authors", "loglog")} <= set(fits)
    dynamics = table(results / "claims/dynamics.csv")
    assert [row["claim"] for row in dynamics] == list("12345678")
    assert {row["verdict"] for row in dynamics} == {"not tested"}  # two seeds decide nothing
    extended = table(results / "claims/dynamics_extended.csv")
    assert list(extended[0]) == list(dynamics[0])
    assert [int(row["claim"]) for row in extended] == list(range(9, 18))
    assert {int(row["claim"]) for row in table(results / "claims/ode.csv")} == set(range(1, 11))
    errors = {(row["equation"], row["method"], int(row["steps"])) for row in table(results / "ode_errors.csv")}
    assert {
        (e, m, s) for e in ("simple", "linear") for m in ("gpt2-2l", "euler_implicit") for s in range(5, 46)
    } <= errors
    hidden = table(results / "ode_hidden.csv")
    assert {(row["method"], row["context"]) for row in hidden} == {
        *((method, "own") for method in ("gpt2-4l", "interpolation", "spline", "least_squares", "fitted_field")),
        ("gpt2-4l", "other"),
    }
    assert {row["verdict"] for row in table(results / "claims/ode_model_free.csv")} <= {"holds", "inconclusive"}
    orders = {row["method"]: float(row["order"]) for row in table(results / "ode_table1.csv")}
    assert [orders[name] for name in ("euler_explicit", "euler_implicit", "rk4")] == pytest.approx([1, 1, 4], abs=0.2)


def test_the_leaderboard_ranks_every_forecaster_by_the_losses_that_it_names(results):
    rows = [row for row in table(results / "leaderboard.csv") if (row["system"], row["loss"]) == ("brownian", "crps")]
    late = {row["forecaster"]: float(row["late"]) for row in rows}
    assert {"SmolLM2-135M", "oracle", "level_ar1", "increments", "local_linear", "parroting"} <= late.keys()
    assert list(late.values()) == sorted(late.values())
    for row in rows:
        values = []
        for file, dataset in re.findall(r"([^;#]+)#([\w/]+)", row["sources"]):
            with h5py.File(results / file) as stored:
                values.append(stored[dataset][20:])
        assert float(row["late"]) == pytest.approx(np.mean(values))
        assert float(row["ratio"]) == pytest.approx(float(row["late"]) / late["SmolLM2-135M"], rel=1e-6)


def test_horizons_surrogates_and_hidden_equations_have_their_tables(results):
    rows = table(results / "horizon.csv")
    measures = {("markov", "brier"), ("brownian", "cramer"), ("lorenz", "smape"), ("lorenz", "valid_steps")}
    assert {(row["system"], row["measure"]) for row in rows} == measures
    assert {row["value"] for row in rows if (row["system"], row["forecaster"]) == ("markov", "oracle")} == {"0"}
    assert {row["over_truth"] for row in table(results / "surrogates.csv") if row["surrogate"] == "truth"} == {"1"}
    assert {row["family"] for row in table(results / "ode_hidden.csv")} == {"nonlinear"}


def test_records_name_the_model_and_hold_no_absolute_path(results):
    found = records(results)
    assert {record["facts"]["commit"] for record in found.values() if record["stage"] == "extract"} == {SMOLLM_REVISION}
    assert not any(str(results) in path.read_text() for path in (results / "records").rglob("*.json"))


def test_snakemakes_own_report(smoke, tmp_path):
    snakemake(smoke[0], "--report", tmp_path / "report.html")
    assert "dyn04.png" in (tmp_path / "report.html").read_text()


def test_slopes_are_those_of_the_curves_as_drawn_and_a_zero_error_is_named(results):
    for figure, first in (("ode07", 5), ("ode02", 15)):
        rows = [row for row in table(results / f"figures/{figure}.csv") if row["series"] == "implicit Euler"]
        rows = [row for row in rows if row["panel"] == rows[0]["panel"]]
        points = [(float(row["x"]), float(row["y"])) for row in rows if row["kind"] == "line"]
        x, y = np.log([point for point in points if point[0] >= first]).T
        (slope,) = (float(row["value"]) for row in rows if row["kind"] == "legend")
        assert slope == pytest.approx(np.polyfit(x, y, 1)[0])
    assert -3 < slope < -2  # without the coarsest grids, it is nearer first order than second
    zeros = [row for row in table(results / "figures/ode08.csv") if "error is zero" in row["text"]]
    assert [(row["series"], row["value"]) for row in zeros] == [("explicit Euler", "41"), ("implicit Euler", "41")]


def test_the_claim_on_figure_seven_gives_the_slope_that_the_figure_prints(results):
    (claim,) = (row for row in table(results / "claims/ode.csv") if (row["claim"], row["model"]) == ("10", "gpt2-2l"))
    legend = [row for row in table(results / "figures/ode07.csv") if row["kind"] == "legend"]
    assert [row["value"] for row in legend if row["series"] == "GPT-2, 2 layers"] == [claim["measured"]]


def test_grey_cells_are_counted_and_explained_under_their_map(results):
    rows = table(results / "figures/ode09.csv")
    empty = [row for row in rows if (row["panel"], row["kind"], row["value"]) == ("explicit Euler: slope", "cell", "")]
    (entry,) = (row for row in rows if row["series"] == "grey in “explicit Euler: slope”")
    assert len(empty) == int(entry["value"]) == 7


def test_a_depth_keeps_its_colour_when_it_is_alone(results):
    linear, simple = records(results)["figures/ode_held_out.csv"]["facts"]["layout"]["panels"]
    assert simple["styles"]["GPT-2, 2 layers"] == linear["styles"]["GPT-2, 2 layers"]
    assert simple["styles"]["GPT-2, 2 layers"] != linear["styles"]["GPT-2, 4 layers"]


def test_solve(results, tmp_path):
    said = icldyn(
        "solve", "--a", 3, "--b", 1, "--y0", 0.1, "--t-end", 2, "--steps", 9, "--model", results, "--out", tmp_path
    ).stdout
    rows = table(tmp_path / "solution.csv")
    t = np.linspace(0, 2, 9)
    assert [float(row["exact"]) for row in rows] == pytest.approx((0.1 + 1 / 3) * np.exp(3 * t) - 1 / 3)
    assert float(rows[1]["euler_explicit"]) == pytest.approx(0.1 + 0.25 * 1.3)
    assert np.isfinite([float(row["model"]) for row in rows]).all()
    assert re.findall("Warning: (.*)", said) == ["a = 3 is outside the training range [1, 2]."]
    assert (tmp_path / "solution.png").stat().st_size > 10_000


def test_solve_says_what_is_missing(results, tmp_path):
    assert "--alpha1 --alpha2" in icldyn("solve", "--y0", 1, "--model", results, check=False).stdout
    assert "snakemake ode" in icldyn("solve", "--model", tmp_path, check=False).stdout
