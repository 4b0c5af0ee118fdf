"""An ablated checkpoint is a model like any other."""

import numpy as np
import pandas as pd
import pytest
from support import computed, icldyn, records, save_tiny_model, snakemake, table, tiny_config

from icldyn import InputError, load_model, open_results, predict
from icldyn.config.load import load_config
from icldyn.study.checks import check_models
from icldyn.study.model_work import WorkInventory
from icldyn.study.study import Study

pytestmark = pytest.mark.filterwarnings("ignore:.*outside the digits")


def config(tmp_path, model, *entries):
    checkpoints = [{"id": str(model), **entry} for entry in entries]
    dynamics = {"checkpoints": checkpoints, "systems": ["ou"], "seeds": [0, 1, 2], "tolerance": 0}
    return tiny_config("", tmp_path / "out", figures=["ablation", "comparisons"], dynamics=dynamics)


def test_it_is_cached_compared_traced_and_audited(tmp_path, tiny_folder):
    entries = [
        {"name": "whole"},
        {"name": "strongest", "ablate": {"induction": 2}},
        *({"name": f"control{seed}", "ablate": {"random": 2, "seed": seed}} for seed in range(2)),
    ]
    outdir = tmp_path / "out"
    snakemake(config(tmp_path, tiny_folder, *entries), "figures")

    model, results = load_model(tiny_folder, "cpu", ablate={"induction": 2}), open_results(outdir)
    run = results.run("strongest", "ou", 1)
    assert run.pdfs.probabilities() == pytest.approx(predict(model, run, tolerance=0).probabilities(), abs=1e-6)
    assert records(outdir)["pdfs/strongest/ou-seed1.h5"]["facts"]["ablated_heads"] == np.array(model.ablated).tolist()

    def late(name):
        return np.mean([results.run(name, "ou", seed).losses.bhattacharyya[15:] for seed in range(3)])

    costs = pd.read_csv(outdir / "ablation.csv").query("model == 'strongest'").set_index("quantity").value
    assert costs.late_ratio == pytest.approx(late("strongest") / late("whole"), rel=1e-5)
    assert costs.over_worst_control == pytest.approx(late("strongest") / max(map(late, ("control0", "control1"))))
    (compared,) = (row for row in table(outdir / "comparisons.csv") if (row["a"], row["b"]) == ("whole", "strongest"))
    assert float(compared["late_ratio"]) == pytest.approx(1 / costs.late_ratio, rel=1e-5)

    def outside_digits(name):
        return np.mean([results.run(name, "ou", seed).losses.outside_digits for seed in range(3)])

    footer = {row["text"]: row["value"] for row in table(outdir / "figures/ablation.csv") if row["kind"] == "note"}
    highest = max(outside_digits(entry["name"]) for entry in entries)
    assert highest > outside_digits("whole")
    assert float(footer["up to {:.0%} of probability on non-digits"]) == pytest.approx(highest)
    assert "whole" in footer

    assert "ablate (induction=2)" in icldyn("why", outdir / "ablation.csv", "--row", 0).stdout
    different = {str(record["facts"].get("ablated_heads")) for record in records(outdir).values()}
    assert f"{3 * len(different)} series' predictions" in icldyn("audit", outdir, "--deep").stdout

    entries[1:3] = [{"name": "renamed", "ablate": {"induction": 2}}, {"name": "control0", "ablate": [[0, 1], [1, 1]]}]
    done = computed(outdir, lambda: snakemake(config(tmp_path, tiny_folder, *entries), "ablation"))
    assert done["extract"] == {f"pdfs/control0/ou-seed{seed}.h5" for seed in range(3)}


def study_of(tmp_path, model, *entries):
    return Study(load_config(config(tmp_path, model, *entries) | {"figures": None}))


def test_spellings_of_one_ablation_are_one_model(tmp_path, tiny_folder):
    spellings = [None, [], {"induction": 0}, [[1, 2], [0, 3]], [[0, 3], [1, 2], [0, 3]]]
    entries = [{"name": f"m{place}", "ablate": ablate} for place, ablate in enumerate(spellings)]
    identities = [weights.identity for weights in study_of(tmp_path, tiny_folder, *entries).weights.values()]
    assert [identity.get("ablate", "no key") for identity in identities] == ["no key"] * 3 + [[[0, 3], [1, 2]]] * 2


def test_an_ablated_model_does_not_take_the_name_of_the_intact_one():
    entries = [{"id": "a/b", "ablate": [[0, 0]]}, {"id": "a/c", "revision": ["step1"], "ablate": [[0, 0]]}]
    checkpoints = load_config({"dynamics": {"checkpoints": entries}}).dynamics.checkpoints
    assert [checkpoint.name for checkpoint in checkpoints] == ["b-ablated", "c-ablated-step1"]


def test_it_is_compared_only_with_the_same_model_reading_the_same_prompts(tmp_path, tiny_folder):
    study = study_of(tmp_path, tiny_folder, {"prompt_format": "commas"}, {"ablate": [[0, 0]]})
    assert not study.products.has("ablation")


@pytest.mark.parametrize(
    ("family", "ablate", "cause"),
    [
        ("llama", [[2, 0]], "has 2 layers of 4 heads"),
        ("mamba", {"induction": 1}, "cannot look inside"),
        ("llama", [1, 2], r"checkpoints.*ablate must be a list of \[layer, head\] pairs"),
    ],
)
def test_heads_that_are_not_there_are_refused_before_any_work(tmp_path, family, ablate, cause):
    model = save_tiny_model(tmp_path / "model", family)
    with pytest.raises(InputError, match=cause):
        check_models(list(WorkInventory(study_of(tmp_path, model, {"ablate": ablate})).work.values()))
