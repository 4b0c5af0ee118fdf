"""``icldyn pdf`` on several columns."""

import numpy as np
import pandas as pd
import pytest
from support import family_tokenizer, save_tiny_model
from typer.testing import CliRunner

from icldyn import InputError, extract_pdfs, load_model
from icldyn.audit.check import Audit
from icldyn.cli import app
from icldyn.user_series.column import read_column
from icldyn.user_series.stretches import cut

WAVES = np.c_[np.r_[-1, 1, np.sin(np.arange(22))], np.r_[1, -1, np.cos(np.arange(22))]]
VALUES = WAVES * [20, 0.001] + [50, 0.003]


def write(path, values):
    days = pd.date_range("2020-01-01", periods=len(values))
    pd.DataFrame({"day": days, "a": values[:, 0], "other": 1, "b": values[:, 1]})[::-1].to_csv(path, index=False)
    return path


def test_columns_are_predicted_together_and_a_missing_value_is_held_and_not_scored(tmp_path):
    model, values = save_tiny_model(tmp_path / "tiny", tokenizer=family_tokenizer("llama2", ";")), VALUES.copy()
    values[12, 0] = values[-2, 1] = np.nan
    words = ["pdf", write(tmp_path / "in.csv", values), "--out", tmp_path / "out", "--model", model]
    words += ["--column", "a", "--column", "b", "--ahead", 2, "--paths", 8]
    CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    found, scores, ahead = (pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("predictions", "scores", "ahead"))

    codes = np.floor(50 + 35 * WAVES).astype(int)
    codes[12, 0], codes[-2, 1] = codes[11, 0], codes[-3, 1]
    came = np.take_along_axis(extract_pdfs(load_model(model), codes).probabilities(), codes[..., None], 2)[..., 0]
    expected = np.where(np.isnan(values), np.nan, -np.log(came * 35 / [20, 0.001]))[8:]
    assert found.column.tolist() == ["a", "b"] * 24
    assert found.nll.to_numpy().reshape(24, 2)[8:] == pytest.approx(expected, rel=1e-4, nan_ok=True)
    assert found[found.missing == 1][["state", "column"]].to_numpy().tolist() == [[12, "a"], [22, "b"]]
    assert scores[scores.predictor == "model"].nll.tolist() == pytest.approx(np.nanmean(expected, axis=0), rel=1e-4)
    assert set(scores[scores["view"] == "joint"].predictor) == {"model", "vector_ar", "state_neighbours"}
    assert ahead.iloc[:, 1:3].to_numpy().tolist() == [[f"2020-01-{day}", c] for day in (25, 26) for c in "ab"]
    medians = ahead.filter(like="q50").to_numpy()
    assert medians[::2].min() > 1 > 0.02 > medians[1::2].max()
    assert not Audit(tmp_path / "out").run(deep=True).problems


def test_no_scale_depends_on_a_later_value_or_on_another_columns_size():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 3)).cumsum(axis=0) * [1, 1e6, 1e-6]
    values[:4, 1] = np.nan
    stretches = cut(values, 10, 80)
    assert (stretches[0].start, len(stretches) > 4) == (4, True)
    for stretch in stretches:
        altered = np.r_[values[: stretch.first], rng.normal(size=(200 - stretch.first, 3))]
        (same,) = (each for each in cut(altered, 10, 80) if each.first == stretch.first)
        assert same.scale.ends() == stretch.scale.ends()
        assert (np.ptp(stretch.codes(values, 2)[: stretch.first - stretch.start], axis=0) > 20).all()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["a", "2"], "a is named twice"),
        (["a", "c"], "no column c"),
        (list("a" * 17), "at most 16"),
        (["a", "day"], "day"),
    ],
)
def test_columns_that_cannot_be_read_together_are_refused(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        read_column(write(tmp_path / "in.csv", VALUES), columns)
