"""The authors' outputs, through the workflow."""

import os
import shutil
from http.server import SimpleHTTPRequestHandler

import h5py
import pytest
from artists import untabled
from support import ROOT, computed, records, serving, snakemake, table, tiny_config

from icldyn import InputError
from icldyn.audit.excerpt import write_excerpt
from icldyn.config.load import merge
from icldyn.figures import draw

STILL = """from scipy import stats


def predict(past):
    return stats.norm(past[-1], 0.5)
"""


def test_the_papers_exponents_are_reproduced(published_folder, tmp_path):
    config = {
        "preset": "smoke",
        "outdir": str(tmp_path / "out"),
        "published": str(published_folder),
        "dynamics": {"checkpoints": []},
    }
    assert "noisy_logistic_map_{0,1}.pkl" in snakemake(config, "fits").stdout  # missing, and reported
    rows = {
        (r["system"], r["loss"], r["method"]): r
        for r in table(tmp_path / "out/fits.csv")
        if r["model"] == "published-llama2-13b"
    }
    expected = {
        ("markov", "bhattacharyya"): -0.48171,
        ("logistic", "absolute_error"): -0.88286,
        ("lorenz", "absolute_error"): -0.38687,
        ("noisy_logistic", "bhattacharyya"): -0.53986,
    }
    assert {key: float(rows[*key, "authors"]["alpha"]) for key in expected} == pytest.approx(expected, abs=1e-4)
    counts = [
        (rows["lorenz", "squared_error", method]["series"], rows["lorenz", "squared_error", method]["window_stop"])
        for method in ("authors", "loglog")
    ]
    assert counts == [("20", "1000"), ("10", "1000")]  # no preset shortens them, and our fit takes each series once


def test_the_authors_network_joins_the_figures_and_claim_6(tiny_folder, tmp_path):
    dynamics = {"systems": ["noisy_logistic"], "seeds": [0], "states": 12, "baselines": {"authors_network": True}}
    figures = ["dyn19", "neural_ar1", "dynamics_claims"]
    snakemake(tiny_config(tiny_folder, tmp_path / "out", dynamics=dynamics, figures=figures), "figures")
    claim = table(tmp_path / "out/claims/dynamics.csv")[5]
    assert "authors_network/closed_form" in claim["sources"]
    assert float(claim["measured"]) > 0
    assert (
        len({row["series"] for row in table(tmp_path / "out/figures/neural_ar1.csv") if "network" in row["series"]})
        == 4
    )


def test_downloaded_prompts_are_replayed_and_mixed_prompts_trained_and_no_job_uses_the_network(
    published_folder, tiny_folder, tmp_path
):
    names, site = ["brownian_motion_2.pkl", "markov_chain_0.pkl", "markov_chain_9.pkl"], tmp_path / "site"
    (site / "processed_series").mkdir(parents=True)
    for name in names:
        shutil.copy(published_folder / name, site / "processed_series")
    (tmp_path / "river.csv").write_text("".join(f"{day % 7}\n" for day in range(20)))

    class Site(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=site)

    with serving(Site) as address:
        changes = {
            "published": "download",
            "published_options": {"files_url": address, "replay": True, "replay_states": 50},
            "figures": ["replay", "checkpoints", "ode_mixed", "ode_controls", "system", "scores", "surrogates"],
            "ode": {"mixed_prompts": True, "equations": ["linear"], "control_recipes": ["small"]},
            "dynamics": {
                "own_systems": {"well": str(ROOT / "examples/double_well.py")},
                "data": {"river": str(tmp_path / "river.csv")},
            },
        }
        config = tiny_config(tiny_folder, tmp_path / "out", **changes)
        snakemake(config | {"figures": ["system"]}, "--dry-run")
        assert not (tmp_path / "out/downloads").exists()
        paths = os.pathsep.join([str(ROOT / "tests/offline"), str(ROOT / "src")])
        snakemake(config, environment={"PYTHONPATH": paths, "ICLDYN_WITNESS": str(tmp_path / "witness")}, warm=True)
    assert "Nothing to be done" in snakemake(config).stdout  # with the server gone
    seen = set((tmp_path / "witness").read_text().split())
    assert not {line for line in seen if line.startswith("network:")}
    assert {"extract", "extract_user_series", "published", "evaluate", "figure", "report"} <= seen
    found = records(tmp_path / "out")
    ours, theirs = (
        next(r["facts"]["prompt"] for p, r in found.items() if p.startswith(f"pdfs/{model}/brownian_motion_2"))
        for model in ("tiny", "published-llama2-13b")
    )
    assert ours == theirs[:150]
    for name, series in (
        ("replay", {"tiny", "published-llama2-13b"}),
        ("checkpoints", {"tiny"}),
        ("ode_mixed", {"GPT-2, 1 layer, mixed prompts"}),
    ):
        rows = table(tmp_path / f"out/figures/{name}.csv")
        assert series <= {row["series"] for row in rows}
        with draw.style():
            assert not untabled(draw.draw("", rows, found[f"figures/{name}.csv"]["facts"]["layout"]), rows)
    assert max(float(row["x"] or 0) for row in table(tmp_path / "out/figures/replay.csv")) < 50


def test_every_kind_of_forecaster_reads_the_authors_series_and_one_more_file_costs_that_file(
    published_folder, tmp_path
):
    theirs, out, model = tmp_path / "theirs", tmp_path / "out", "published-llama2-13b"
    theirs.mkdir()
    shutil.copy(published_folder / "brownian_motion_2.pkl", theirs)
    (tmp_path / "still.py").write_text(STILL)
    dynamics = {
        "checkpoints": [],
        "forecasters": {"still": {"file": "still.py", "published": True}},
        "baselines": {"neural_systems": ["brownian"], "neural": {"per_decade": 1, "steps": 5}},
    }
    config = tiny_config("", out, published=str(theirs), dynamics=dynamics, figures=["leaderboard"])
    snakemake(config, "leaderboard")
    rows = {row["forecaster"]: row for row in table(out / "leaderboard.csv") if row["loss"] == "absolute_error"}
    assert {model, "still", "neural_ar1", "linear_ar1", "oracle"} <= rows.keys()
    with h5py.File(out / "series/brownian_motion_2.h5") as series:
        errors = (series["codes"][499:-1] + 0.5) / 10 - series["truth/mean"][500:]
    assert float(rows["still"]["late"]) == pytest.approx(abs(errors).mean(), abs=2e-3)

    shutil.copy(published_folder / "markov_chain_0.pkl", theirs)
    made = computed(out, lambda: snakemake(config, "fits"))
    assert made["published"] == {"series/markov_chain_0.h5", f"pdfs/{model}/markov_chain_0.h5"}
    assert made["score"] == {f"losses/{model}/markov_chain_0.h5"}


def test_an_excerpt_has_their_losses_and_kurtosis_and_none_of_their_series(published_folder, tiny_folder, tmp_path):
    (tmp_path / "theirs").mkdir()
    shutil.copy(published_folder / "brownian_motion_2.pkl", tmp_path / "theirs")
    out, kept = tmp_path / "out", tmp_path / "kept"
    config = tiny_config(
        tiny_folder,
        out,
        figures=["dyn07", "dyn08", "dyn01", "forms", "fits", "losses"],
        published=str(tmp_path / "theirs"),
    )
    snakemake(merge(config, {"dynamics": {"systems": ["brownian"], "seeds": [0]}}), "figures")
    write_excerpt(out, kept)
    write_excerpt(out, kept / "question", {kept / "question/figures/forms.png"})
    (kept / "figures/earlier.png").touch()
    write_excerpt(out, kept)
    assert (out / "figures/dyn08_published-llama2-13b.png").exists()
    assert [path.name for path in kept.glob("question/figures/forms*.png")] == ["forms.png"]
    shutil.rmtree(kept / "question")
    assert {path.stem for path in kept.rglob("*.*")} == {
        "origin",
        "fits",
        "dyn01",
        "dyn07",
        "dyn07_published-llama2-13b",
        "dyn08",
        "dyn01_published-llama2-13b",
    }
    assert [row["y"] for row in table(kept / "figures/dyn01.csv")] == [
        row["y"] for row in table(out / "figures/dyn01.csv")
    ]
    assert table(kept / "fits.csv") == [
        {column: text for column, text in row.items() if column != "sources"} for row in table(out / "fits.csv")
    ]
    with pytest.raises(InputError, match="something other than an excerpt"):
        write_excerpt(out, tmp_path / "theirs")
    (out / "fits.csv").write_text("edited")
    with pytest.raises(InputError, match="fails its audit"):
        write_excerpt(out, kept)
