import json

import numpy as np
import pytest
from artists import untabled
from support import family_tokenizer, icldyn, records, save_tiny_model, table
from typer.testing import CliRunner

from icldyn import InputError, extract_pdfs, load_model
from icldyn.audit.check import Audit
from icldyn.cli import app
from icldyn.figures import draw
from icldyn.store.formats import hdf5

WAVE = np.sin(np.arange(60.0))
PREDICTED = ("mean", "std", "q05", "q50", "q95")


def write(path, values, label="{}"):
    rows = (f"{label.format(index)},{'' if np.isnan(value) else float(value)!r}" for index, value in enumerate(values))
    path.write_text("\n".join(["when,level", *rows]).replace("''", ""))
    return path


@pytest.fixture
def rendering_pdf(tiny_folder, tmp_path):
    """Run the command in this process, and return predictions.csv by column."""

    def run(values, *words, model=tiny_folder, label="{}"):
        chosen = ["--model", model] if model else []
        words = ["pdf", write(tmp_path / "in.csv", values, label), "--out", tmp_path / "out", *chosen, *words]
        run.said = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).output
        rows = table(tmp_path / "out/predictions.csv")
        assert not any("nan" in text for row in rows for text in row.values())
        names = [name for name in rows[0] if name not in ("label", "column", "reduction", "sources", "parts")]
        return {name: np.array([float(row[name] or "nan") for row in rows]) for name in names}

    return run


@pytest.fixture
def pdf(rendering_pdf, unrendered):
    return rendering_pdf


def test_predictions_are_the_models_own_in_the_series_units_and_can_be_audited(rendering_pdf, tiny_folder, tmp_path):
    values = 50 + 20 * np.r_[-1, 1, WAVE[2:]]
    found = rendering_pdf(values, label="=A{}")
    codes = np.floor(15 + 70 * (values - 30) / 40).astype(int)
    probabilities = extract_pdfs(load_model(tiny_folder), codes).probabilities()[20:]
    assert found["observed"].tolist() == values.tolist()
    assert np.isnan([found[name][:20] for name in (*PREDICTED, "nll", "crps")]).all()
    means, clear = probabilities @ (30 + (np.arange(100) - 14.5) * 40 / 70), (codes[19:-1] >= 20) & (codes[19:-1] < 80)
    assert found["mean"][20:][clear] == pytest.approx(means[clear], rel=1e-5)
    assert found["nll"][20:] == pytest.approx(-np.log(probabilities[np.arange(40), codes[20:]] * 70 / 40), rel=1e-4)

    out = tmp_path / "out"
    assert table(out / "predictions.csv")[3]["label"] == "'=A3"
    scores = {row["predictor"]: row for row in table(out / "scores.csv")}
    assert float(scores["linear_ar1"]["crps"]) == pytest.approx(found["linear_ar1_crps"][20:].mean())
    inside = (found["q05"] <= values) & (values <= found["q95"])
    assert float(scores["model"]["coverage_90"]) == pytest.approx(inside[20:].mean())
    for name in ("forecast.csv", "calibration.csv"):
        with draw.style():
            assert not untabled(
                draw.draw("", table(out / name), records(out)[name]["facts"]["layout"]), table(out / name)
            )
    assert not Audit(out).run(deep=True).problems
    assert "pdfs.h5" in json.loads(icldyn("why", out / "forecast.png", "--row", 0, "--json").stdout)["stages"]


def test_the_latest_rows_of_a_newest_first_file_are_read_and_named(pdf, tmp_path):
    found = pdf(WAVE[:12], "--last", 8, "--time", "when", label="-{}")
    assert found["observed"].tolist() == WAVE[7::-1].tolist()
    assert "from line 9 (-7) to line 2 (-0)" in pdf.said


def test_a_spiked_last_value_is_flagged_and_changes_no_prediction(pdf):
    calm, spiked = pdf(WAVE), pdf(np.r_[WAVE[:-1], 1e6], "--missing", "none")
    for name in PREDICTED:
        np.testing.assert_array_equal(spiked[name][:-1], calm[name][:-1])
        assert spiked[name][-1] == pytest.approx(calm[name][-1], abs=1e-6)  # the same tree, by other passes
    assert (spiked["out_of_range"][-1], spiked["off_scale"][-1], calm["off_scale"][-1]) == (1, 1, 0)
    assert spiked["crps"][-1] == pytest.approx(1e6, rel=1e-5)
    assert "1 of them lay past its ends" in pdf.said


def test_a_large_offset_shifts_the_predictions_and_nothing_else(pdf, tmp_path):
    plain, shifted = pdf(WAVE), pdf(1e9 + WAVE)
    for name in ("mean", "q05", "q95"):
        np.testing.assert_allclose(shifted[name] - 1e9, plain[name], atol=1e-6)
    for name in ("std", "nll", "crps"):
        np.testing.assert_allclose(shifted[name], plain[name], atol=1e-5)
    drawn = [float(row["y"]) for row in table(tmp_path / "out/forecast.csv") if row["kind"] == "points"]
    assert drawn[:20] == pytest.approx(WAVE[:20], abs=1e-6)


@pytest.mark.parametrize("value", [7.0, 0.0])
def test_a_constant_series_is_predicted_near_its_value(pdf, value):
    found = pdf(np.full(200, value))
    assert np.abs([found[name][66:] - value for name in ("mean", "q05", "q95")]).max() < 0.011
    assert np.isfinite([found["nll"][66:], found["crps"][66:]]).all()
    assert "constant" in pdf.said


def test_a_series_that_starts_flat_and_then_climbs_is_followed(pdf):
    found = pdf(np.r_[np.zeros(20), np.arange(1.0, 41)])
    assert found["off_scale"][20] == 1
    assert not found["off_scale"][35:].any()
    assert found["q95"][-1] > 25


def test_a_missing_value_is_predicted_read_as_the_last_one_and_not_scored(pdf):
    gaps, repeated = WAVE.copy(), WAVE.copy()
    gaps[[5, 30, 58]], repeated[[5, 30, 58]] = np.nan, WAVE[[4, 29, 57]]
    found, expected = pdf(gaps), pdf(repeated)
    np.testing.assert_array_equal(found["mean"], expected["mean"])
    assert np.flatnonzero(found["missing"]).tolist() == [5, 30, 58]
    assert (20 + np.flatnonzero(np.isnan(found["crps"][20:]))).tolist() == [30, 58]


@pytest.mark.parametrize("kind", ["pythia", "llama3"])
def test_a_series_longer_than_the_context_is_read_in_stretches(pdf, tmp_path, kind):
    model = save_tiny_model(tmp_path / kind, "gpt2", tokenizer=family_tokenizer(kind), max_position_embeddings=41)
    found = pdf(WAVE, "--last", 57, "--digits", 3, model=model)
    facts = records(tmp_path / "out")["pdfs.h5"]["facts"]
    assert facts["longest_context"] == {"pythia": 10, "llama3": 20}[kind]
    assert found["observed"].tolist() == WAVE[3:].tolist()
    assert np.isfinite(found["crps"][19:]).all()
    assert not Audit(tmp_path / "out").run(deep=True).problems


def test_the_default_model_learns_a_cycle(pdf):
    found = pdf(np.tile([1.0, 5, 3, 9], 9), model=None)
    assert found["q50"][-8:] == pytest.approx(found["observed"][-8:], abs=0.2)
    assert "SmolLM2-135M" in pdf.said


def test_the_default_model_follows_growth_near_the_top_of_the_axis(pdf):
    found = pdf(100 * 1.1 ** np.arange(24), model=None)
    assert found["q50"][8:] == pytest.approx(found["observed"][8:], rel=0.3)


def test_steps_ahead_are_the_models_paths_in_the_series_units_beside_a_users_forecaster(pdf, tiny_folder, tmp_path):
    values, out = 50 + 20 * np.r_[-1, 1, WAVE[2:26] / 2], tmp_path / "out"
    (tmp_path / "still.py").write_text("def predict(past):\n    return past[-1]\n")
    found = pdf(values, "--ahead", 3, "--paths", 50, "--forecaster", tmp_path / "still.py", label="19{:02d}-06-30")
    rows = table(out / "ahead.csv")
    assert list(rows[0])[:8] == ["step", "label", "mean", "q05", "q25", "q50", "q75", "q95"]
    assert [(row["step"], row["label"]) for row in rows] == [(str(step), f"19{25 + step}-06-30") for step in (1, 2, 3)]
    stored, about = hdf5.read(out / "paths.h5", "ahead")
    low, high = about["scale"]["smallest"], about["scale"]["largest"]
    centres = low + (stored["codes"][0] - 14.5) * (high - low) / 70
    assert [float(row["mean"]) for row in rows] == pytest.approx(centres.mean(axis=0), abs=0.05)
    assert [float(row["still_q50"]) for row in rows] == pytest.approx([values[-1]] * 3, abs=(high - low) / 70)
    assert found["still_crps"][8:] == pytest.approx(np.abs(np.diff(values))[7:], abs=0.4)
    with draw.style():
        layout, drawn = records(out)["fan_chart.csv"]["facts"]["layout"], table(out / "fan_chart.csv")
        assert not untabled(draw.draw("", drawn, layout), drawn)
    assert not Audit(out).run().problems
    pdf(values, label="19{:02d}-06-30")
    assert not (out / "ahead.csv").exists()


@pytest.mark.parametrize(
    "words",
    [
        "pdf in.csv --out out --sheet x --sheet y",
        "pdf in.csv --out=a --out b",
        "pdf in.csv --out out --time-format %Y --last 9 --time-format=%y",
        "solve --y0 1 --y0 2",
        "solve --examples a.csv --examples b.csv",
    ],
)
def test_an_option_that_is_given_twice_is_refused(words):
    with pytest.raises(InputError, match=r"--[\w-]+ is given more than once"):
        CliRunner().invoke(app, words.split(), catch_exceptions=False)


def test_no_predictor_forecasts_a_count_below_zero_and_blank_rows_at_the_end_change_nothing(pdf, tmp_path):
    counts, words = (
        np.r_[np.arange(40.0, 0, -2), 1, 0, 2],
        ["--ahead", 4, "--paths", 20, "--missing", "a", "--missing", "b"],
    )
    found, rows = pdf(counts, *words), table(tmp_path / "out/ahead.csv")
    assert np.nanmin([found[name] for name in PREDICTED]) == 0
    assert min(float(row[name]) for row in rows for name in row if name.endswith(("mean", "q05"))) >= 0
    pdf(np.r_[counts, [np.nan] * 9], *words)
    assert [row["mean"] for row in table(tmp_path / "out/ahead.csv")] == [row["mean"] for row in rows]


@pytest.mark.parametrize("name", ["scores.csv", "stretches.h5", "fan_chart.png", "manifest.json"])
def test_nothing_of_the_users_is_overwritten(pdf, tmp_path, name):
    mine = tmp_path / "out" / name
    mine.parent.mkdir()
    mine.write_text("mine")
    with pytest.raises(InputError, match=f"{name} would be overwritten"):
        pdf(WAVE, "--ahead", 2)
    assert mine.read_text() == "mine"
    assert list(mine.parent.iterdir()) == [mine]


def test_a_later_run_loses_nothing_that_was_edited_or_that_it_reads(pdf, tiny_folder, tmp_path, monkeypatch):
    out, working = tmp_path / "out", tmp_path / "working"
    working.mkdir()
    monkeypatch.chdir(working)
    first = pdf(WAVE[:20], "--ahead", 8, "--paths", 4)
    assert "computing" not in pdf.said

    words = ["pdf", out / "ahead.csv", "--column", "mean", "--out", out, "--model", tiny_folder]
    with pytest.raises(InputError, match=r"ahead\.csv would be overwritten, and this command reads it"):
        CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    for name in ("ahead.csv", "predictions.csv"):
        (out / name).write_text("edited")
    with pytest.raises(InputError, match=r"predictions\.csv would be overwritten, and is not as icldyn left it"):
        pdf(WAVE[:20])

    (out / "predictions.csv").rename(out / "mine.csv")
    extracted = records(out)["pdfs.h5"]["run"]
    np.testing.assert_array_equal(pdf(WAVE[:20])["mean"], first["mean"])
    assert records(out)["pdfs.h5"]["run"] == extracted
    assert [(out / name).read_text() for name in ("ahead.csv", "mine.csv")] == ["edited", "edited"]
    assert not list(working.iterdir())


def test_a_bad_file_is_refused_before_torch_is_imported(tmp_path):
    (tmp_path / "in.csv").write_text("x\n1\n2\nthree\n4\n5\n6\n")
    words = ["pdf", tmp_path / "in.csv", "--out", tmp_path / "out"]
    done = icldyn(*words, check=False, environment={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 1
    assert "line 4: 'three'" in done.stdout
    assert " torch" not in done.stdout
    assert not (tmp_path / "out").exists()


def test_an_array_is_predicted_and_can_be_audited(tiny_folder, tmp_path, unrendered):
    np.savez(tmp_path / "run.npz", t=np.arange(24) / 2, x=WAVE[:24])
    words = ["pdf", tmp_path / "run.npz", "--out", tmp_path / "out", "--model", tiny_folder]
    CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert [float(row["observed"]) for row in table(tmp_path / "out/predictions.csv")] == WAVE[:24].tolist()
    assert not Audit(tmp_path / "out").run(deep=True).problems
