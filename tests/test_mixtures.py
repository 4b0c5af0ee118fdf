"""score, fit and plot refuse what does not belong together, and take what does."""

import io
import json
import re
import shutil
import warnings

import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.figure import Figure
from scipy import stats
from support import ROOT, command, save_tiny_model, snakemake, tiny_network, tiny_tokenizer

import icldyn
from icldyn import InputError
from icldyn.cli.curve import curve
from icldyn.config.load import load_config
from icldyn.dynamics.refinement import TOLERANCE
from icldyn.pipeline.predicting import FULLY_REFINED

WELL, PAIR = ROOT / "examples/double_well.py", ROOT / "examples/ou_variables.py"
pytestmark = pytest.mark.filterwarnings("ignore:.*outside the digits")


def losses(system="ou", seed=0, by="linear_ar1", view=None, **options):
    series = icldyn.simulate(system, seed, **{"states": 30} | options)
    return icldyn.score(icldyn.predict(by, series, view=view), series)


def through_csv(frame):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


HANDLING = {
    "as they are": lambda frames: frames,
    "copied and cut": lambda frames: [frame.copy()[:25] for frame in frames],
    "some columns": lambda frames: [frame.filter(["state", "variable", "bhattacharyya"]) for frame in frames],
    "concatenated": pd.concat,
    "joined and split": lambda frames: [pd.concat(frames, keys=range(len(frames))).loc[i] for i in range(len(frames))],
    "saved": lambda frames: [*map(through_csv, frames)],
}
MIXTURES = {
    "system": lambda: [losses(), losses("markov", 1, "bigram")],
    "parameters": lambda: [losses(), losses(seed=1, theta=2)],
    "digits": lambda: [losses(), losses(seed=1, digits=3)],
    "predictor": lambda: [losses(), losses(seed=1, by="increments")],
    "view": lambda: [losses(PAIR, 0, "vector_ar"), losses(PAIR, 1, "vector_ar", "alone")],
}


@pytest.mark.parametrize("differing", MIXTURES)
def test_a_mixture_is_refused_however_it_was_handled(differing):
    frames = MIXTURES[differing]()
    with pytest.raises(InputError, match=f"differ in {differing}: "):
        icldyn.plot({"mixed": frames}, Figure().subplots())
    for handle in HANDLING.values():
        with pytest.raises(InputError, match=f"differ in .*{differing}"):
            icldyn.fit(handle(frames), "bhattacharyya")
    lines = icldyn.plot(dict(zip("ab", frames, strict=True)), Figure().subplots()).get_legend().get_texts()
    assert len(lines) == 2


@pytest.mark.parametrize("handling", HANDLING)
def test_seeds_are_pooled_and_copies_are_not(handling):
    handle, frames = HANDLING[handling], [losses("markov", seed, "bigram", states=25) for seed in range(3)]
    bare = [pd.DataFrame({"state": range(25), "loss": frame.bhattacharyya.to_numpy()}) for frame in frames]
    assert icldyn.fit(handle(frames), "bhattacharyya")[:3] == pytest.approx(icldyn.fit(bare, "loss")[:3])
    for copies in ([frames[0]] * 3, [*frames, frames[0]], [frames[0].assign(seed=seed) for seed in range(3)]):
        with pytest.raises(InputError, match=r"once|repeat the same losses"):
            icldyn.fit(handle(copies), "bhattacharyya")


def test_a_chain_is_still_fitted_as_one_after_a_csv_file():
    frame = losses("markov", by="bigram", states=100)
    assert icldyn.fit(through_csv(frame), "bhattacharyya", "authors").alpha == pytest.approx(
        icldyn.fit(frame, method="authors").alpha
    )


def test_no_series_is_cut_and_no_variable_is_pooled_with_another():
    with pytest.raises(InputError, match="from 20 to 30 states"):
        icldyn.fit([losses(), losses(seed=1, states=20)])
    first, second = (losses(PAIR, seed) for seed in range(2))
    with pytest.raises(InputError, match="differ in variables"):
        icldyn.fit([first[first.variable == 0], second[second.variable == 1]])
    with pytest.raises(InputError, match="lack a variable"):
        icldyn.fit(first.drop(index=41))


def test_bins_that_are_too_coarse_give_a_warning(tiny_folder):
    with pytest.warns(UserWarning, match="under half a bin"):
        losses("noisy_logistic", digits=1, sigma=0.001)
    series = icldyn.simulate("ou", states=5, digits=3)
    pdfs = icldyn.predict(icldyn.load_model(tiny_folder), series, tolerance=0.3)
    with pytest.warns(UserWarning, match="tolerance=0"):
        icldyn.score(pdfs, series, 5)
    with warnings.catch_warnings(action="error"):
        icldyn.score(pdfs, series)


@pytest.fixture(scope="module")
def curve_run(tiny_folder, tmp_path_factory):
    """The folder in which ``icldyn curve`` has run, and what it said."""
    folder = tmp_path_factory.mktemp("drawn")
    dynamics = {
        "checkpoints": [{"id": f"{tiny_folder}/", "name": "mine"}],
        "systems": ["ou", "brownian", "lorenz"],
        "past_scaling": ["brownian"],
        "own_systems": {"well": {"file": str(WELL), "parameters": {"sigma": 0.4}}},
    }
    (folder / "my.yaml").write_text(yaml.safe_dump({"dynamics": dynamics}))
    (folder / "profiles/default").mkdir(parents=True)
    (folder / "profiles/default/config.yaml").write_text("dry-run: true")  # that of another workflow
    systems = ["--system", "ou", "--system", "brownian", "--system", WELL]
    words = ["--model", tiny_folder, *systems, "--seeds", 2, "--states", 40, "--configfile", "my.yaml", "--out", "out"]
    said = command("icldyn", "curve", *words, cwd=folder).stdout
    shutil.rmtree(folder / "profiles")
    return folder, said


@pytest.fixture(scope="module")
def drawn(curve_run):
    folder, _ = curve_run
    config = json.loads((folder / "out/manifest.json").read_text())["config"]
    snakemake(config | {"outdir": "out"}, "losses", cwd=folder)
    return icldyn.open_results(folder / "out")


def test_kurtosis_is_given_only_where_a_state_is_fully_refined(tiny_folder):
    model = icldyn.load_model(tiny_folder)
    series = icldyn.simulate("ou", states=30)
    rough = icldyn.score(icldyn.predict(model, series, tolerance=0.3, full_every=10), series)["kurtosis"]
    exact = icldyn.score(icldyn.predict(model, series, tolerance=0), series)["kurtosis"]
    assert rough.dropna().to_dict() == pytest.approx(exact[9::10].to_dict(), rel=1e-4)


def test_predict_refines_as_the_workflow_does():
    settings = load_config({}).dynamics
    assert (TOLERANCE, [*FULLY_REFINED]) == (settings.tolerance, settings.fully_refined)


def test_curve_shows_its_progress_and_warnings_and_no_chatter(curve_run):
    folder, said = curve_run
    assert "computing pdfs/mine/ou-seed1.h5" in said
    assert "Warning: mine put a mean of" in said
    assert "Open out/figures/curves.png" in said
    assert not re.search("preset|profile|DAG|[Jj]obs|[Rr]ule|Touching|snakemake", said)
    assert {path.name.partition("-")[0] for path in folder.glob("out/series/*")} == {"ou", "brownian", "well"}


def test_curve_shows_an_error_that_only_snakemake_knows_of(tiny_folder, tmp_path):
    (tmp_path / ".snakemake").mkdir()
    (tmp_path / ".snakemake/metadata").write_text("not a folder")
    done = command("icldyn", "curve", "--model", tiny_folder, "--states", 20, cwd=tmp_path, check=False)
    assert done.returncode == 1
    assert ".snakemake/metadata" in done.stdout
    assert "curves.png" not in done.stdout


def test_curve_keeps_the_settings_of_a_file_and_of_a_model(drawn):
    series = drawn.run("mine", "well", 0).series
    assert series.law.sigma[5] / series.scale.slope == pytest.approx(0.4 * 0.1**0.5)


def test_curve_refuses_a_file_whose_name_the_settings_give_to_another(tmp_path):
    (tmp_path / "my.yaml").write_text(yaml.safe_dump({"dynamics": {"own_systems": {"double_well": str(PAIR)}}}))
    with pytest.raises(InputError, match="two systems would be named double_well"):
        curve(system=[str(WELL)], configfile=tmp_path / "my.yaml", out=tmp_path / "out")


@pytest.mark.parametrize("text", ["dynamics:", "dynamics: [ou]"])
def test_curve_refuses_a_file_whose_dynamics_is_no_mapping(tmp_path, text):
    (tmp_path / "my.yaml").write_text(text)
    with pytest.raises(InputError, match="dynamics: Input should be a valid dictionary"):
        curve(model=["a/b"], configfile=tmp_path / "my.yaml", out=tmp_path / "out")


def test_stored_runs_know_what_they_are_of(drawn):
    ou, other_seed, walk = drawn.run("mine", "ou", 0), drawn.run("mine", "ou", 1), drawn.run("mine", "brownian", 1)
    past = drawn.run("mine", "brownian", label="brownian-seed0-past")
    for other in (other_seed, walk):
        with pytest.raises(InputError, match="of another series"):
            icldyn.score(ou.pdfs, other)
    with pytest.raises(InputError, match="differ in system"):
        icldyn.fit([ou.losses, walk.losses])
    with pytest.raises(InputError, match="differ in past_scaling"):
        icldyn.fit([past.losses, walk.losses])
    table = drawn.table("losses")
    with pytest.raises(InputError, match="differ in scaling"):
        icldyn.fit(table[table.system == "brownian"], "bhattacharyya")
    found = icldyn.fit([icldyn.score(ou.pdfs, ou), other_seed.losses])
    assert icldyn.fit(table[table.system == "ou"], "bhattacharyya")[:3] == pytest.approx(found[:3], abs=1e-4)


@pytest.mark.parametrize(("name", "system", "parameters"), [("ou", "ou", {}), ("well", WELL, {"sigma": 0.4})])
def test_a_seed_from_python_is_pooled_with_stored_ones(drawn, tiny_folder, name, system, parameters):
    series = icldyn.simulate(system, 1, 40, **parameters)
    ours = icldyn.score(icldyn.predict(icldyn.load_model(tiny_folder), series), series)
    first, second = (drawn.run("mine", name, seed).losses for seed in range(2))
    assert icldyn.fit([first, ours])[:3] == pytest.approx(icldyn.fit([first, second])[:3], abs=1e-4)


def test_a_series_scaled_by_its_past_is_read_on_one_scale_at_a_time(drawn, tiny_folder):
    run, model = drawn.run("mine", "brownian", label="brownian-seed0-past"), icldyn.load_model(tiny_folder)
    series, stored = run.series, run.pdfs.probabilities()
    assert len(series.stretches()) > 1
    with pytest.warns(UserWarning, match=f"about {round(run.pdfs.outside.mean(), 1):.0%} .* outside the digits"):
        assert icldyn.predict(model, run).probabilities() == pytest.approx(stored, abs=1e-5)
    assert icldyn.predict(model, series.head(12)).probabilities() == pytest.approx(stored[:12], abs=1e-5)
    persisting = icldyn.score(icldyn.predict(lambda past: stats.norm(past[-1], 0.05), run), run)
    last_on_this_scale = series.scale.apply(np.roll(series.values, 1))
    assert persisting["mean"][1:].to_numpy() == pytest.approx(last_on_this_scale[1:], abs=0.051)


def test_predictors_that_share_a_name_are_told_apart(tmp_path):
    chains = [icldyn.simulate("markov", seed, 30) for seed in (0, 1)]
    folders = [save_tiny_model(tmp_path / f"run{seed}/checkpoint-500", seed=seed) for seed in (0, 1)]
    loaded = [icldyn.load_model(folder, "cpu") for folder in folders]
    in_memory = [icldyn.load_model(tiny_network(seed=seed), tokenizer=tiny_tokenizer()) for seed in (0, 1)]

    def losses(chain, model, scoring=None, **settings):
        return icldyn.score(icldyn.predict(model, chain, **settings), chain, **scoring or {})

    first, second = chains
    cooled = [{"temperature": 0.5, "temperature_form": form} for form in ("digits", "density")]
    on_bins = {"on": icldyn.predict(loaded[0], second)}
    for cause, pair in [
        ("predictor", [losses(first, loaded[0]), losses(second, loaded[1])]),
        ("predictor", [losses(first, in_memory[0]), losses(second, in_memory[1])]),
        ("predictor", [losses(first, "bigram", prior=0.01), losses(second, "bigram", prior=100)]),
        ("temperature_form", [losses(first, loaded[0], cooled[0]), losses(second, loaded[0], cooled[1])]),
        ("on_bins_of", [losses(first, "bigram"), losses(second, "bigram", on_bins)]),
    ]:
        with pytest.raises(InputError, match=f"differ in {cause}"):
            icldyn.fit(pair)
    assert icldyn.fit([losses(chain, in_memory[0]) for chain in chains]).alpha != 0
