"""The real model's forecasts of small files on which it is easy to go astray."""

from pathlib import Path

import pandas as pd
import pytest
from support import table
from typer.testing import CliRunner

from icldyn.cli import app

FILES = Path(__file__).with_name("files")


@pytest.fixture
def ahead(tmp_path, unrendered):
    """The default model's columns of ahead.csv. They do not depend on the window, so few states are left to score."""

    def run(name, steps, window):
        words = ["pdf", FILES / f"{name}.csv", "--ahead", steps, "--paths", 20, "--window", window, "--out", tmp_path]
        CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        return pd.DataFrame(table(tmp_path / "ahead.csv"))[["mean", "q05", "q50", "q95"]].astype(float)

    return run


def test_counts_that_fall_to_zero_stay_near_it(ahead):
    found = ahead("11-counts", 8, window=23)
    assert found.min(axis=None) >= 0
    assert found.q50.max() < 5


def test_a_running_total_goes_on_rising(ahead):
    found = ahead("12-running-total", 12, window=23)
    assert found.min(axis=None) >= 1402
    assert found["mean"].is_monotonic_increasing


def test_a_cycle_goes_on_from_its_last_known_value(ahead):
    found = ahead("13-trailing-blanks", 6, window=29)
    assert found.q50.tolist() == pytest.approx([20, 40, 60, 80, 60, 40], abs=2)
