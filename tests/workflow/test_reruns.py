"""What each kind of change reruns, end to end. Every case starts from a new clone with the results copied in."""

import os
import re
import shutil
from collections import Counter

import pytest
from project import HUB, LOCAL, REVISIONS
from support import ROOT, config_file, records, save_tiny_model

from icldyn.store.hashes import hash_file
from icldyn.store.records import ResultsFolder


def reversed_keys(value):
    return {key: reversed_keys(value[key]) for key in reversed(value)} if isinstance(value, dict) else value


def test_a_copy_a_touch_a_comment_and_reordered_keys_rerun_nothing(project):
    project.warm = False  # a new Python orders sets differently, which no key may depend on
    assert project.does_nothing()
    for path in project.folder.rglob("*"):
        os.utime(path)
    project.edit("src/icldyn/dynamics/pdfs.py", '"""Hierarchical', '# A comment.\n"""Reworded: hierarchical')
    project.config = reversed_keys(project.config)
    assert project.does_nothing()
    assert f"The results are in {project.outdir}" in project.said


def test_other_resources_or_profile_rerun_nothing(project):
    hardware = {"chunk_size": 7, "device": "cpu"}
    assert project.does_nothing("--cores", 1, "--default-resources", "mem_mb=123", hardware=hardware)
    assert project.does_nothing("--dry-run", "--profile", "slurm")


def test_a_message_an_error_or_the_way_of_writing_files_reruns_nothing(project):
    project.edit("src/icldyn/progress.py", "min left", "minutes to go")
    project.edit("src/icldyn/stages/extract.py", '"  state"', '"  at state"')
    project.edit("src/icldyn/stages/shared/training_loop.py", "Resuming at step", "Going on from step")
    project.edit(
        "src/icldyn/stages/shared/training_loop.py",
        "    trainer.restore(",
        '    log.info("Loading")\n    trainer.restore(',
    )
    project.edit("src/icldyn/llm/weights.py", "lacks weights", "has too few weights")
    project.edit("src/icldyn/llm/shortcuts.py", "takes the slow reference path", "is slow")
    project.edit("src/icldyn/dynamics/systems.py", "lower its noise", "reduce its noise")
    project.edit("src/icldyn/store/atomic.py", "token_hex(4)", "token_hex(6)")
    assert project.does_nothing()


def test_a_figures_settings_rerun_that_figure_and_going_back_is_free(project):
    original = (project.outdir / "figures/dyn08.png").read_bytes()
    assert project.run(figure_settings={"dyn08": {"state": 5}}) == {"figure": {"dyn08"}, "report": {"index"}}
    assert (project.outdir / "figures/dyn08.png").read_bytes() != original
    assert project.run("dyn08") == {}
    assert (project.outdir / "figures/dyn08.png").read_bytes() == original
    assert not (project.outdir / "report").exists()
    assert "took away what is stale and not made again by this run: report/index.html" in project.said


def test_a_figures_file_reruns_that_files_figures(project):
    project.edit("src/icldyn/analysis/dynamics/predictions.py", "Next value (scaled)", "Next value")
    assert project.run() == {"figure": {"dyn08", "dyn13"}, "report": {"index"}}


@pytest.mark.parametrize(
    ("file", "old", "new"), [("losses.py", "target) ** 2", "target) ** 2 / 2"), ("moments.py", "> 1e-24", "> 1e-20")]
)
def test_a_loss_or_its_helper_reruns_losses_and_below(project, file, old, new):
    project.edit(f"src/icldyn/dynamics/{file}", old, new)
    ran = project.run()
    assert ran.keys() == {"score", "score_baselines", "figure", "tabulate", "report"}
    assert ran["figure"] == {"dyn09"}
    assert f"score × 4: the code changed in dynamics/{file}" in project.said


def test_a_temperature_reruns_no_model_and_tidy_clears_what_it_replaced(project):
    assert project.run(dynamics={"temperature": 0.5}).keys() == {"score", "figure", "tabulate", "report"}
    assert "dynamics.temperature changed from 1.0 to 0.5" in project.said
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
    ],
    ids=["seed", "system", "checkpoint", "revision"],
)
def test_only_new_series_go_through_a_model(project, change, series):
    ran = project.run(dynamics=change)
    assert ran["extract"] == ran["score"] == series
    assert ran["tabulate"] == {"fits.csv"}
    assert not ran.keys() & {"train", "evaluate"}


def test_a_parameter_reruns_that_system_only_with_no_snakemake_folder(project):
    assert not (project.folder / ".snakemake").exists()
    ran = project.run(dynamics={"parameters": {"logistic": {"r": 3.8}}})
    assert (ran["simulate"], ran["extract"], ran["figure"]) == ({"logistic-seed0"}, {"tiny/logistic-seed0"}, {"dyn13"})
    assert "extract × 1: its inputs change (parameters.r changed from 3.9 to 3.8)" in project.said
    assert project.run().keys() == {"report"}  # the way back


def test_a_local_models_weights_rerun_that_model_only(project):
    save_tiny_model(project.folder / "tiny", seed=9)
    ran = project.run()
    assert ran["extract"] == {"tiny/markov4-seed0", "tiny/brownian-seed0", "tiny/logistic-seed0"}
    assert "dyn02_hub" not in ran["figure"]
    assert "simulate" not in ran
    assert "extract × 3: tiny changed" in project.said


def test_the_evaluation_reruns_no_training(project):
    pair = [{"alpha1": 0, "alpha2": 1, "beta1": 1, "beta2": 1, "y0": 0, "t_end": 1}]
    assert project.run(ode={"evaluation": {"pair": pair}}).keys() == {"evaluate", "figure", "report"}


def test_a_truncated_file_is_rebuilt_to_the_same_bytes(project):
    path = project.outdir / "pdfs/tiny/brownian-seed0.h5"
    whole = path.read_bytes()
    for copy in (path, *project.outdir.glob(".icldyn-cache/extract/*/brownian-seed0.h5")):  # one file, where linked
        copy.write_bytes(whole[: len(whole) // 2])
    assert project.run().keys() == {"extract", "report"}
    assert path.read_bytes() == whole
    assert not project.problems()


def test_a_deleted_file_or_a_renamed_checkpoint_costs_no_model(project):
    for name in ("series/brownian-seed0.h5", "pdfs/tiny/logistic-seed0.h5", "figures/dyn02.pdf"):
        (project.outdir / name).unlink()
    assert project.run().keys() == {"report"}
    assert not project.problems()
    ran = project.run(dynamics={"checkpoints": [LOCAL, HUB | {"name": "renamed"}]})
    assert "extract" not in ran
    assert sorted(path.name for path in project.outdir.glob("pdfs/*")) == ["renamed", "tiny"]
    assert not project.problems()


def test_an_edit_to_the_simulator_that_leaves_the_prompts_alone_calls_no_model(project):
    project.edit("src/icldyn/dynamics/systems.py", "MAX_ATTEMPTS = 2000", "MAX_ATTEMPTS = 3000")
    assert project.run("dyn02").keys() == {"simulate", "figure"}
    assert "no model will run" in project.said
    assert sum("copied_from" in record["facts"] for record in records(project.outdir).values()) == 2
    project.icldyn("tidy", project.outdir, "--delete")  # the other systems' extractions are still of use
    assert "no model will run" in project.plan()


def test_a_series_of_other_bytes_and_the_same_prompt_calls_no_model(project):
    """As in a folder from a machine with another HDF5 library."""
    folder, name = ResultsFolder(project.outdir), "series/brownian-seed0.h5"
    shutil.rmtree(project.outdir / ".icldyn-cache")
    with (project.outdir / name).open("ab") as series:
        series.write(b"\0")
    entry = {"key": folder.record(name)["key"], "sha256": hash_file(project.outdir / name)}
    folder.write_record(folder.record(name) | {"outputs": {name: entry["sha256"]}})
    pdfs = "pdfs/tiny/brownian-seed0.h5"
    folder.write_record(folder.record(pdfs) | {"inputs": {name: entry}})
    assert project.run(project.outdir / pdfs, "--forcerun", project.outdir / name).keys() == {"simulate"}


def test_a_renamed_system_of_the_users_calls_no_model(project):
    def run(name):
        dynamics = {"own_systems": {name: str(ROOT / "examples/double_well.py")}}
        return project.run(project.outdir / f"pdfs/tiny/{name}-seed0.h5", dynamics=dynamics)

    assert run("well").keys() == {"simulate_own", "extract"}
    assert run("valley").keys() == {"simulate_own"}


def test_keep_takes_what_a_run_withdrew_and_not_what_it_replaced(project):
    project.edit("src/icldyn/llm/batched.py", "HELD_CHUNKS = 4", "HELD_CHUNKS = 5")
    fewer, project.config["figures"] = {"systems": ["markov", "brownian"]}, ["dyn08", "fits"]
    assert project.run("dyn08", dynamics=fewer)["extract"] == {"tiny/brownian-seed0"}
    assert "Kept 2 extractions" in project.icldyn("keep", project.outdir)  # the chain's, by both models
    project.icldyn("keep", project.outdir)
    assert "extract × 1" in project.plan()  # the logistic map's, which that run no longer planned
    project.icldyn("tidy", project.outdir, "--delete")
    assert "no model will run" in project.plan(dynamics=fewer)


def test_a_change_to_the_models_code_is_announced_and_can_be_kept(project):
    project.edit("src/icldyn/llm/batched.py", "HELD_CHUNKS = 4", "HELD_CHUNKS = 5")
    project.edit("src/icldyn/ode/model.py", "PROMPTS_PER_PASS = 64", "PROMPTS_PER_PASS = 32")
    for said in (project.snakemake("--dry-run").stdout, project.plan()):
        assert "extract × 4: the code changed in llm/batched.py" in said
        assert "train × 1: the code changed in ode/model.py" in said
        assert re.search(r"extract_tiny: about [\d.]+ minutes", said)
        assert f"icldyn keep {project.outdir}" in said
    assert "--touch cannot" in project.refused("--touch")

    (project.outdir / "pdfs/hub/markov4-seed0.h5").write_bytes(b"damaged")
    shutil.rmtree(project.outdir / ".icldyn-cache")
    said = project.icldyn("keep", project.outdir)
    assert "Kept 3 extractions and 1 trainings" in said
    assert "Not kept: pdfs/hub/markov4-seed0.h5" in said
    ran = project.run(dynamics={"parameters": {"logistic": {"r": 3.8}}})
    assert ran["extract"] == {"hub/markov4-seed0", "tiny/logistic-seed0"}
    assert "train" not in ran
    kept = {path for path, record in records(project.outdir).items() if "kept" in record}
    assert {path.split("/")[-1] for path in kept} == {"markov4-seed0.h5", "brownian-seed0.h5", "final.safetensors"}
    assert "kept: across a change of code" in project.icldyn("why", project.outdir / "figures/dyn09.png", "--row", 0)
    assert "3 extractions and trainings were kept across a change of code" in project.icldyn("audit", project.outdir)

    project.edit("src/icldyn/llm/batched.py", "HELD_CHUNKS = 5", "HELD_CHUNKS = 6")  # accepted once is not for ever
    assert "extract × 4: the code changed" in project.plan(dynamics={"parameters": {"logistic": {"r": 3.8}}})


def test_a_model_and_a_data_file_may_have_any_path(project):
    shutil.copytree(project.folder / "tiny", project.folder / "a<b>/tiny")
    (project.folder / "a<b>/{c}<d>.csv").write_text("level\n" + "\n".join(str(row % 7) for row in range(30)))
    dynamics = {"checkpoints": [LOCAL | {"id": "./a<b>/tiny"}], "data": {"river": "a<b>/{c}<d>.csv"}}
    assert "extract_user_series" in project.run("scores", dynamics=dynamics)


def test_the_target_manuscript_writes_its_folder(project):
    shutil.rmtree(project.outdir / "manuscript")
    project.icldyn("run", "manuscript", "--configfile", config_file(project.config))
    assert (project.outdir / "manuscript/numbers.tex").exists()


def test_results_made_with_other_versions_of_packages_are_pointed_out(project):
    assert "other versions" not in project.snakemake().stdout + project.icldyn("audit", project.outdir)
    record = (folder := ResultsFolder(project.outdir)).record("pdfs/tiny/brownian-seed0.h5")
    record["run"]["packages"] |= {"torch": "2.0.0+cu118", "scipy": record["run"]["packages"]["scipy"] + "+mine"}
    ResultsFolder(folder.outdir).write_record(record)
    for said in (project.snakemake().stdout, project.plan(), project.icldyn("audit", project.outdir)):
        assert re.search(r"made with other versions of packages: torch 2.0.0\+cu118 \(now [^,]+\)\.", said)


def test_keep_refuses_half_precision_that_was_never_tried(project):
    project.edit("src/icldyn/llm/batched.py", "HELD_CHUNKS = 4", "HELD_CHUNKS = 5")
    shutil.rmtree(project.outdir / ".icldyn-cache")
    record = ResultsFolder(project.outdir).record("pdfs/tiny/brownian-seed0.h5")
    assert record["facts"].pop("precision_trial") == {}
    ResultsFolder(project.outdir).write_record(record | {"facts": record["facts"] | {"dtype": "bfloat16"}})
    said = project.icldyn("keep", project.outdir)
    assert "Not kept: pdfs/tiny/brownian-seed0.h5: dtype auto took bfloat16" in said
    assert "Kept 3 extractions" in said
