"""What each kind of change computes again, end to end. Every case starts from a copy of a finished project."""

import os
import re
import shutil
from collections import Counter

import pytest
from project import HUB, LOCAL, REVISIONS
from support import ROOT, records, save_tiny_model

from icldyn.store.hashes import hash_file
from icldyn.store.records import ResultsFolder

OTHER_RATE = {"parameters": {"logistic": {"r": 3.8}}}


def reversed_keys(value):
    return {key: reversed_keys(value[key]) for key in reversed(value)} if isinstance(value, dict) else value


def test_a_touch_a_comment_a_message_reordered_keys_and_other_resources_rerun_nothing(project):
    project.edit("src/icldyn/dynamics/pdfs.py", '"""Hierarchical', '# A comment.\n"""Reworded: hierarchical')
    project.edit("workflow/scripts/extract.py", '"  state"', '"  at state"')
    project.edit("src/icldyn/progress.py", "min left", "minutes to go")
    project.edit("src/icldyn/store/training.py", "Resuming at step", "Going on from step")
    project.edit(
        "src/icldyn/store/training.py", "    trainer.restore(", '    log.info("Loading")\n    trainer.restore('
    )
    project.edit("src/icldyn/llm/weights.py", "lacks weights", "has too few weights")
    project.edit("src/icldyn/llm/shortcuts.py", "takes the slow reference path", "is slow")
    project.edit("src/icldyn/dynamics/systems/base.py", "lower its noise", "reduce its noise")
    project.edit("src/icldyn/store/atomic.py", "token_hex(4)", "token_hex(6)")
    for path in project.folder.rglob("*"):
        os.utime(path)
    project.config = reversed_keys(project.config)
    project.warm = False  # a new Python orders sets differently, which no key may depend on
    hardware = {"chunk_size": 7, "device": "cpu"}
    assert project.does_nothing("--cores", 1, "--default-resources", "mem_mb=123", hardware=hardware)


def test_a_figures_settings_or_file_rerun_that_figure_and_going_back_is_free(project):
    original = (project.outdir / "figures/dyn08.png").read_bytes()
    assert project.run(figure_settings={"dyn08": {"state": 5}}) == {"figure": {"dyn08"}, "report": {"index"}}
    assert (project.outdir / "figures/dyn08.png").read_bytes() != original
    assert project.run("dyn08") == {}
    assert (project.outdir / "figures/dyn08.png").read_bytes() == original
    (problem,) = project.problems()
    assert problem.startswith("report/index.html is stale")

    project.edit("src/icldyn/analysis/dynamics/paper/predictions.py", "Next value (scaled to 0–10)", "Next value")
    assert project.run() == {"figure": {"dyn08", "dyn13"}, "report": {"index"}}


def test_the_helper_of_a_loss_reruns_losses_and_below_though_one_of_them_was_deleted(project):
    project.edit("src/icldyn/dynamics/moments.py", "> 1e-24", "> 1e-20")
    (project.outdir / "losses/tiny/brownian-seed0.h5").unlink()
    ran = project.run("out/figures/dyn09.png")
    assert ran["score"] == {"tiny/brownian-seed0"}
    assert ran.keys() <= {"score", "score_baselines", "figure"}
    assert len(project.run("fits")["score"]) == 3


def test_a_temperature_reruns_no_model_and_tidy_clears_what_it_replaced(project):
    assert project.run(dynamics={"temperature": 0.5}).keys() == {"score", "figure", "tabulate", "report"}
    assert "no model will run" in project.said
    before = Counter(path.parent.name for path in project.outdir.glob(".icldyn-cache/*/*"))
    project.icldyn("tidy", project.outdir, "--delete")
    after = Counter(path.parent.name for path in project.outdir.glob(".icldyn-cache/*/*"))
    assert before - after == {"score": 4, "figure": 1, "tabulate": 1}
    assert project.does_nothing(dynamics={"temperature": 0.5})


@pytest.mark.parametrize(
    ("change", "series"),
    [
        ({"seeds": [0, 1]}, {"tiny/markov4-seed1", "tiny/brownian-seed1", "tiny/logistic-seed1", "hub/markov4-seed1"}),
        ({"systems": ["markov", "brownian", "logistic", "ou"]}, {"tiny/ou-seed0"}),
        ({"checkpoints": [LOCAL, HUB, HUB | {"name": "third", "revision": REVISIONS[1]}]}, {"third/markov4-seed0"}),
        ({"checkpoints": [LOCAL, HUB | {"revision": REVISIONS[1]}]}, {"hub/markov4-seed0"}),
        (OTHER_RATE, {"tiny/logistic-seed0"}),
    ],
    ids=["seed", "system", "checkpoint", "revision", "parameter"],
)
def test_only_new_series_go_through_a_model(project, change, series):
    ran = project.run("fits", dynamics=change)
    assert ran["extract"] == ran["score"] == series
    assert ran["tabulate"] == {"fits.csv"}


def test_a_local_models_weights_rerun_that_model_only(project):
    save_tiny_model(project.folder / "tiny", seed=9)
    ran = project.run("fits")
    assert ran["extract"] == {"tiny/markov4-seed0", "tiny/brownian-seed0", "tiny/logistic-seed0"}
    assert "simulate" not in ran


def test_the_evaluation_reruns_no_training(project):
    pair = [{"alpha1": 0, "alpha2": 1, "beta1": 1, "beta2": 1, "y0": 0, "t_end": 1}]
    assert project.run("ode02", ode={"evaluation": {"pair": pair}}).keys() == {"evaluate", "figure"}


def test_a_job_with_a_new_output_is_rerun_though_the_target_needs_only_its_others(project):
    """Snakemake has no notes on the new seed's series, nor on the snapshot."""
    changes = {"dynamics": OTHER_RATE | {"seeds": [0, 1]}, "ode": {"length": 0.002, "snapshots": 1}}
    ran = project.run("out/pdfs/tiny/logistic-seed0.h5", "out/ode/models/linear-gpt2-1l-seed0/log.h5", **changes)
    assert ran.keys() == {"simulate", "extract", "train"}
    assert "tiny/logistic-seed0" in ran["extract"]


def test_a_forced_rule_computes_again_and_what_comes_out_the_same_stops_there(project):
    assert project.run("dyn13", "--forcerun", "extract") == {"extract": {"tiny/logistic-seed0"}}


def test_deleted_files_and_records_and_a_renamed_checkpoint_cost_no_model(project):
    deleted = ["series/brownian-seed0.h5", "figures/dyn02.pdf", "ode/models/linear-gpt2-1l-seed0/log.h5"]
    deleted += ["pdfs/tiny/logistic-seed0.h5", "records/pdfs/tiny/logistic-seed0.h5.json"]
    for name in deleted:
        (project.outdir / name).unlink()
    assert project.run().keys() <= {"report"}
    assert all((project.outdir / name).exists() for name in deleted)
    assert not project.problems()

    assert "extract" not in project.run("fits", dynamics={"checkpoints": [LOCAL, HUB | {"name": "renamed"}]})
    project.icldyn("tidy", project.outdir, "--delete")
    assert sorted(path.name for path in project.outdir.glob("pdfs/*")) == ["renamed", "tiny"]


def test_an_edit_to_the_simulator_that_leaves_the_prompts_alone_calls_no_model(project):
    project.edit("src/icldyn/dynamics/systems/base.py", "MAX_ATTEMPTS = 2000", "MAX_ATTEMPTS = 3000")
    assert project.run("out/pdfs/tiny/brownian-seed0.h5").keys() == {"simulate"}
    assert "no model will run" in project.said
    project.icldyn("tidy", project.outdir, "--delete")  # the other systems' extractions are still of use
    assert "no model will run" in project.plan()


def test_a_series_of_other_bytes_and_the_same_prompt_calls_no_model(project):
    """As in a folder from a machine with another HDF5 library."""
    folder, name = ResultsFolder(project.outdir), "series/brownian-seed0.h5"
    with (project.outdir / name).open("ab") as series:
        series.write(b"\0")
    sha256 = hash_file(project.outdir / name)
    folder.write_record(folder.record(name) | {"outputs": {name: sha256}})
    assert project.run("out/pdfs/tiny/brownian-seed0.h5") == {}
    assert records(project.outdir)["pdfs/tiny/brownian-seed0.h5"]["inputs"][name]["sha256"] == sha256


def test_two_names_share_one_cache_entry_and_part_when_one_changes(project):
    file = str(ROOT / "examples/double_well.py")

    def run(*targets, sigma=0.7):
        valley = {"file": file, "parameters": {"sigma": sigma}}
        dynamics = {"own_systems": {"well": valley | {"parameters": {"sigma": 0.7}}, "valley": valley}}
        return project.run(*(f"out/{target}-seed0.h5" for target in targets), dynamics=dynamics)

    assert run("pdfs/tiny/well").keys() == {"simulate_own", "extract"}
    assert "extract" not in run("pdfs/tiny/valley")
    run("series/valley", sigma=0.5)
    os.utime(project.outdir / "pdfs/tiny/well-seed0.h5")  # as a job that links it does, and so under both names
    assert run("pdfs/tiny/well", "pdfs/tiny/valley", sigma=0.5) == {"extract": {"tiny/valley-seed0"}}
    well, valley = (project.outdir / f"pdfs/tiny/{name}-seed0.h5" for name in ("well", "valley"))
    assert hash_file(well) == records(project.outdir)["pdfs/tiny/well-seed0.h5"]["outputs"]["pdfs/tiny/well-seed0.h5"]
    assert hash_file(well) != hash_file(valley)


def test_a_change_to_the_models_code_is_announced_and_can_be_kept(project):
    project.edit("src/icldyn/llm/batched.py", "STORED_CHUNKS = 4", "STORED_CHUNKS = 5")
    project.edit("src/icldyn/ode/model.py", "PROMPTS_PER_PASS = 64", "PROMPTS_PER_PASS = 32")
    said = project.plan()
    assert re.search(r"extract_tiny × 3: about [\d.]+ minutes", said)
    assert "5 of those extractions and trainings exist, made by other code" in said
    assert "icldyn keep out" in said

    (project.outdir / "pdfs/hub/markov4-seed0.h5").write_bytes(b"damaged")
    shutil.rmtree(project.outdir / ".icldyn-cache")
    folder = ResultsFolder(project.outdir)
    record = folder.record("pdfs/tiny/markov4-seed0.h5")
    facts = {name: value for name, value in record["facts"].items() if name != "precision_trial"}
    folder.write_record(record | {"facts": facts | {"dtype": "bfloat16"}})
    said = project.icldyn("keep", project.outdir)
    assert "Kept 2 extractions and 1 trainings" in said
    assert "Not kept: pdfs/hub/markov4-seed0.h5: it is missing, or was changed" in said
    assert "Not kept: pdfs/tiny/markov4-seed0.h5: dtype auto took bfloat16" in said

    ran = project.run(dynamics=OTHER_RATE)
    assert ran["extract"] == {"hub/markov4-seed0", "tiny/markov4-seed0", "tiny/logistic-seed0"}
    assert "train" not in ran
    kept = {path for path, record in records(project.outdir).items() if "kept" in record}
    assert kept == {"pdfs/tiny/brownian-seed0.h5", "ode/models/linear-gpt2-1l-seed0/final.safetensors"}
    assert "kept: across a change of code" in project.icldyn("why", project.outdir / "figures/dyn09.png", "--row", 0)
    assert "2 extractions and trainings were kept across a change of code" in project.icldyn("audit", project.outdir)

    project.edit("src/icldyn/llm/batched.py", "STORED_CHUNKS = 5", "STORED_CHUNKS = 6")  # accepted once is not for ever
    assert "4 of those extractions and trainings exist" in project.plan(dynamics=OTHER_RATE)


def test_keep_takes_what_only_the_cache_holds_and_not_what_was_replaced(project):
    logistic = "out/pdfs/tiny/logistic-seed0.h5"
    project.run(logistic, dynamics=OTHER_RATE)
    project.edit("src/icldyn/llm/batched.py", "STORED_CHUNKS = 4", "STORED_CHUNKS = 5")
    brownian = project.outdir / "pdfs/tiny/brownian-seed0.h5"
    brownian.unlink()  # as by a run that was stopped in time
    assert project.run("out/pdfs/hub/markov4-seed0.h5") == {"extract": {"hub/markov4-seed0"}}
    assert "Kept 4 extractions" in project.icldyn("keep", project.outdir)
    assert project.run(logistic, brownian.relative_to(project.folder)) == {}
    assert "kept" not in records(project.outdir)["pdfs/hub/markov4-seed0.h5"]


def test_a_model_and_a_data_file_may_have_any_path(project):
    shutil.copytree(project.folder / "tiny", project.folder / "a<b>/tiny")
    (project.folder / "a<b>/{c}<d>.csv").write_text("level\n" + "\n".join(str(row % 7) for row in range(30)))
    dynamics = {"checkpoints": [LOCAL | {"id": "./a<b>/tiny"}], "data": {"river": "a<b>/{c}<d>.csv"}}
    assert "extract_user_series" in project.run("out/data/river/tiny/pdfs.h5", dynamics=dynamics)


def test_the_target_manuscript_writes_its_folder_and_points_out_other_versions_of_packages(project):
    folder = ResultsFolder(project.outdir)
    assert "other versions" not in project.icldyn("audit", project.outdir)
    record = folder.record("pdfs/tiny/brownian-seed0.h5")
    packages = record["run"]["packages"]
    packages = packages | {"torch": "2.0.0+cu118", "scipy": packages["scipy"] + "+mine"}
    folder.write_record(record | {"run": record["run"] | {"packages": packages}})
    shutil.rmtree(project.outdir / "manuscript")
    for said in (project.snakemake("manuscript").stdout, project.icldyn("audit", project.outdir)):
        assert re.search(r"made with other versions of packages: torch 2.0.0\+cu118 \(now [^,]+\)\.", said)
    assert (project.outdir / "manuscript/numbers.tex").exists()
