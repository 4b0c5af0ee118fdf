import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import command, table

from icldyn import HierarchyPDF, InputError, open_results

MODEL = "SmolLM2-135M"


def test_a_runs_arrays_give_its_loss_and_the_closed_form_of_its_law(results):
    run = open_results(results).run(MODEL, "ou", seed=1)
    assert isinstance(run.pdfs, HierarchyPDF)
    assert (run.codes.shape, run.truth.shape, len(run.losses)) == ((40,), (40, 100), 40)
    with h5py.File(results / "series/ou-seed1.h5") as stored:
        assert run.codes.tolist() == stored["codes"][()].tolist()
    scale, before = run.series.scale, run.series.values[18]
    law = stats.norm(scale.apply(0.9 * before), scale.slope * 0.8 * 0.2**0.5)
    assert run.truth[19] == pytest.approx(np.diff(law.cdf(np.arange(101) / 10)), abs=1e-4)
    overlap = np.sqrt(run.pdfs.probabilities()[19] * run.truth[19]).sum()  # state 19 is fully refined
    assert run.losses.bhattacharyya[19] == pytest.approx(-np.log(overlap))


def test_runs_and_tables_go_by_name(results):
    opened = open_results(str(results))
    assert list(opened.runs.columns[:5]) == ["model", "system", "seed", "states", "digits"]
    assert opened.runs.groupby("system").size().to_dict() == dict.fromkeys(opened.runs.system, 2)
    assert opened.table("fits").alpha.tolist() == pytest.approx(
        [float(row["alpha"] or "nan") for row in table(results / "fits.csv")], nan_ok=True
    )
    pd.testing.assert_frame_equal(opened.table("ode_claims"), opened.table("claims/ode.csv"))
    assert len(opened.table("dyn04")) == len(table(results / "figures/dyn04.csv"))
    assert len(opened.tables) == len(list(results.glob("[!.]*/*.csv"))) + len(list(results.glob("*.csv")))


def test_chains_of_other_sizes_are_not_pooled_with_the_main_one(results):
    opened, losses = open_results(results), pd.read_csv(results / "losses.csv")
    assert (losses.groupby(["model", "system", "state"]).size() == 2).all()
    means = losses.groupby("system").bhattacharyya.mean()
    for system, asked, symbols in (("markov", "markov4", 4), ("markov9", "markov9", 9)):
        runs = [opened.run(MODEL, asked, seed) for seed in (0, 1)]
        assert np.count_nonzero(runs[0].truth[5]) == symbols
        assert means[system] == pytest.approx(np.mean([run.losses.bhattacharyya for run in runs]))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda opened: opened.run("smol", "ou", 0), f"model 'smol'; it has: {MODEL}"),
        (lambda opened: opened.run(MODEL, "ou", 7), "seed 7; it has: 0, 1"),
        (lambda opened: opened.run(MODEL, "ou"), "2 runs match.*ou-seed0, ou-seed1"),
        (lambda opened: opened.table("fit"), "no table 'fit'.*fits"),
        (lambda opened: opened.table("fits"), "fits.csv was changed"),
        (lambda opened: opened.run(MODEL, "gbm", 0).losses, "gbm-seed0.h5 has not been made"),
    ],
)
def test_what_is_not_there_or_not_as_it_was_made_is_named(copy, ask, message):
    (copy / "fits.csv").write_text("alpha\n1\n")
    (copy / f"losses/{MODEL}/gbm-seed0.h5").unlink()
    with pytest.raises(InputError, match=message):
        ask(open_results(copy))


def test_it_imports_neither_torch_nor_the_workflow(results, tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, icldyn\n"
        "opened = icldyn.open_results(sys.argv[1])\n"
        f"run = opened.run({MODEL!r}, 'ou', 0)\n"
        "opened.table('fits'), run.truth, run.losses, run.pdfs.probabilities()\n"
        "print({'torch', 'transformers', 'snakemake', 'pydantic', 'matplotlib'} & set(sys.modules))"
    )
    assert command("script", results, cwd=tmp_path, warm=False).stdout == "set()\n"
