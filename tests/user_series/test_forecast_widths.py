"""A forecast is no surer than its data, and not far less sure."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import family_tokenizer, save_tiny_model
from typer.testing import CliRunner

from icldyn import InputError
from icldyn.audit.check import Audit
from icldyn.cli import app
from icldyn.forecasters.baselines.increments import Increments
from icldyn.forecasters.baselines.linear import LinearAR1
from icldyn.user_series.forecaster_paths import forecast_ahead
from icldyn.user_series.gaps import history
from icldyn.user_series.scores import assess

NAN = np.nan
WALKS = 50 + np.random.default_rng(0).normal(size=(2, 90)).cumsum(axis=1)


@pytest.fixture
def pdf(tmp_path, unrendered):
    model = save_tiny_model(tmp_path / "tiny", tokenizer=family_tokenizer("llama2", ";"))

    def run(columns, *words):
        pd.DataFrame(columns).to_csv(tmp_path / "in.csv", index_label="t")
        words = ["pdf", tmp_path / "in.csv", "--out", tmp_path / "out", "--model", model, *words]
        words += [word for name in columns for word in ("--column", name)]
        CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        return tmp_path / "out"

    return run


def blanked(values, rows):
    values = values.copy()
    values[rows] = NAN
    return values


def test_a_falling_temperature_goes_below_zero_whatever_the_language_model_draws(pdf):
    temperatures = np.linspace(20, 0.6, 60) + np.random.default_rng(0).normal(0, 0.2, 60)
    last = pd.read_csv(pdf({"celsius": temperatures.round(1)}, "--ahead", 20, "--paths", 40) / "ahead.csv").iloc[-1]
    for name in ("increments", "linear_ar1", "local_linear"):
        assert -12 < last[f"{name}_q05"] < -6 < last[f"{name}_q95"] < 0
    assert last.drop("q95").filter(like="q95").max() < 25


@pytest.mark.parametrize("baseline", [Increments, LinearAR1])
def test_a_random_walks_band_grows_as_the_root_of_the_steps(baseline):
    past, steps = np.random.default_rng(0).normal(size=200).cumsum(), 25
    stretch, ahead = forecast_ahead(baseline(), past, 200, steps, 2, 100)
    found = assess(ahead.weights, 2, stretch.scale, np.full(steps, NAN))
    assert np.mean((found["q95"] - found["q05"]) / np.arange(1, steps + 1) ** 0.5) == pytest.approx(
        2 * stats.norm.ppf(0.95), rel=0.3
    )


@pytest.mark.parametrize(
    ("missing", "said"),
    [
        (slice(45, None), "b has no value in the last 45 of the rows.*--column"),
        (slice(89, None), "b has no value in the last 1 of the rows"),
        (slice(0, None, 2), "most of its steps begin or end at a missing value"),
        (np.arange(90) % 7 > 0, "each value of b follows more than 2 missing ones"),
    ],
)
def test_held_values_are_not_taken_for_data(pdf, missing, said):
    with pytest.raises(InputError, match=said):
        pdf({"a": WALKS[0], "b": blanked(WALKS[1], missing)}, "--ahead", 1)


def test_nothing_is_predicted_from_a_value_that_is_long_past(pdf):
    out = pdf({"a": WALKS[0, :40], "b": blanked(WALKS[1, :40], np.r_[20:25, 34:40])})
    found = pd.read_csv(out / "predictions.csv").query("state >= 13")
    blank = found[found.q95.isna()]
    assert (blank.state.tolist(), set(blank.column)) == ([23, 24, 25, 37, 38, 39], {"b"})
    assert blank.filter(like="crps").isna().all(axis=None)
    assert not Audit(out).run().problems


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([NAN, 1, NAN, NAN, 2, NAN, NAN, NAN, 3], [1, 1, 1, 2, 3]),
        ([1, 2, NAN, NAN, NAN, 6, 7], [6, 7]),
        ([[1, 5], [2, 6], [1, NAN], [2, NAN], [1, NAN], [2, 5]], [[1, 5], [2, 6], [2, 5]]),
    ],
)
def test_a_short_gap_is_held_a_long_one_left_out_and_a_leap_across_it_is_no_step(values, expected):
    assert history(np.array(values)).tolist() == expected
