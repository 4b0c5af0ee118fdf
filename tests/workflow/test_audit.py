import json
import random
import re
from unittest.mock import patch

import h5py
import pandas as pd
import pytest
from scipy.special import log_softmax
from support import icldyn, records, save_tiny_model, snakemake, tiny_config, tiny_network

from icldyn import InputError
from icldyn.audit import deep
from icldyn.audit.check import Audit
from icldyn.audit.compare import compare, without_wording
from icldyn.store.formats import hdf5
from icldyn.store.formats.series import read_series
from icldyn.store.hashes import hash_file
from icldyn.store.records import record_path
from icldyn.store.seals import write_sealed


def one(folder, pattern):
    return sorted(folder.glob(pattern))[0].relative_to(folder).as_posix()


def append(path):
    with path.open("ab") as stream:
        stream.write(b"\n")


def scale(path, dataset):
    with h5py.File(path, "r+") as file:
        file[dataset][...] = file[dataset][...] * 1.01


def reseal(folder, path, downstream):
    """Cover an edit up, as far as the records go: in the file's own and, if asked, in all that name it."""
    for first_output, record in records(folder).items():
        if path in record["outputs"] or (downstream and path in record["inputs"]):
            if path in record["outputs"]:
                record["outputs"][path] = hash_file(folder / path)
            else:
                record["inputs"][path]["sha256"] = hash_file(folder / path)
            del record["seal"]
            write_sealed(folder / record_path(first_output), "record", record)


def problems(folder, recompute=True):
    audit = Audit(folder)
    if not recompute:  # these faults are found by hashes alone, and the rest takes seconds
        audit._recompute = lambda: None
    return audit.run().problems


def test_a_moved_copy_passes_a_deep_audit(copy, tmp_path):
    said = icldyn("audit", copy, "--deep", cwd=tmp_path).stdout
    assert int(re.search(r"([\d,]+) numbers", said)[1].replace(",", "")) > 30_000
    assert "20 series, regenerated" in said
    assert "3 series' predictions" in said
    assert "differs" not in said


@pytest.mark.parametrize(
    ("pattern", "damage", "affected", "spared"),
    [
        ("figures/dyn04.csv", append, "dyn04", "dyn05"),
        ("figures/dyn04.png", append, "dyn04", "dyn05"),
        ("figures/dyn04.pdf", lambda path: path.unlink(), "dyn04", "dyn05"),
        ("losses/*/brownian*", lambda path: scale(path, "bhattacharyya"), "dyn09", "dyn08"),
        ("pdfs/*/brownian*", lambda path: path.write_bytes(path.read_bytes()[:900]), "dyn09", "dyn04"),
        ("series/gbm*", lambda path: path.unlink(), "dyn10", "dyn09"),
        ("ode/models/simple*/final*", append, "ode07", "ode02"),
        (
            "records/pdfs/*/brownian*",
            lambda path: path.write_text(path.read_text().replace("cpu", "gpu")),
            "dyn08",
            "dyn04",
        ),
        ("records/series/gbm*", lambda path: path.write_text("{"), "dyn10", "dyn09"),
        ("records/figures/dyn04*", lambda path: path.unlink(), "dyn04", "dyn05"),
    ],
)
def test_damage_is_named_with_the_figures_that_it_affects(copy, pattern, damage, affected, spared):
    path = one(copy, pattern)
    damage(copy / path)
    ((message, tables),) = problems(copy, recompute=False).items()
    assert path in message
    assert f"figures/{affected}.csv" in tables
    assert f"figures/{spared}.csv" not in tables


@pytest.mark.parametrize("path", ["report/index.html", "manuscript/numbers.tex", "fits.csv", "manifest.json"])
def test_other_files_are_covered_too(copy, path):
    (copy / path).write_text((copy / path).read_text().replace("1", "2", 3))
    assert any(path in message for message in problems(copy, recompute=False))


def test_an_input_that_was_made_again_leaves_its_figures_stale(copy):
    path = one(copy, "losses/*/brownian*")
    scale(copy / path, "bhattacharyya")
    reseal(copy, path, downstream=False)
    assert f"figures/dyn09.csv is stale: it was made from another version of {path}" in problems(copy, recompute=False)


def test_a_number_edited_with_all_its_hashes_is_caught_by_recomputing(project):
    project.snakemake("ode_errors")
    out = project.outdir
    lines = (out / "ode_errors.csv").read_text().splitlines()
    cells = lines[1].split(",")
    lines[1] = ",".join([*cells[:3], str(float(cells[3]) * 0.999), *cells[4:]])
    (out / "ode_errors.csv").write_text("\n".join(lines))
    reseal(out, "ode_errors.csv", downstream=True)
    done = icldyn("audit", out, check=False)
    assert done.returncode == 1
    assert (
        "ode_errors.csv does not match the table recomputed from the stored arrays: row 0 has median_mse" in done.stdout
    )


def test_another_machines_rounding_of_a_zero_exponent_passes_and_a_tiny_error_is_still_compared():
    stored = pd.DataFrame({"row": ["0", "1"], "alpha": ["-0.5", "2.5e-16"], "mse": ["0.01", "4e-16"]})
    assert compare(stored, stored.assign(alpha=["-0.5", "1e-8"])) == 4  # as an iterative fit may differ
    for changed in ({"alpha": ["-0.5", "1e-5"]}, {"mse": ["0.01", "5e-16"]}):
        with pytest.raises(ValueError, match="row 1 has"):
            compare(stored, stored.assign(**changed))


@pytest.mark.parametrize(
    ("pattern", "dataset"),
    [("series/ou*", "values"), ("pdfs/*/ou*", "log_probs/0"), ("ode/errors/linear-gpt2*/held*", "mse")],
)
def test_a_forged_array_is_caught_by_running_its_stage_again(copy, pattern, dataset):
    path, faults = one(copy, pattern), []
    for _ in range(5):
        scale(copy / path, dataset)
    deep.rerun_samples(copy, {path: records(copy)[path]}, lambda _, message: faults.append(message))
    assert len(faults) == 1
    assert re.match(f"{path} could not be reproduced.*differs", faults[0])


def test_a_model_with_large_logits_passes_by_its_own_rounding_and_a_changed_prediction_does_not(tmp_path):
    network = tiny_network()
    network.lm_head.weight.data += 3000  # the same for every token, so that only the rounding changes
    network.save_pretrained(folder := save_tiny_model(tmp_path / "large"))
    out, path = tmp_path / "out", "pdfs/tiny/brownian-seed0.h5"
    snakemake(tiny_config(folder, out), out / path)

    def faults():
        found = []
        for seed in range(5):
            random.seed(seed)
            deep.rerun_samples(out, {path: records(out)[path]}, lambda _, message: found.append(message))
        return found

    with patch.dict("icldyn.audit.repredict.TOLERANCES", float32=0):  # which some processors meet by luck
        assert not faults()
        with patch("icldyn.llm.precision.ROUNDINGS", 0):
            assert faults()
    with h5py.File(out / path, "r+") as file:
        file["log_probs/0"][...] = log_softmax(1.2 * file["log_probs/0"][...], axis=1)
    assert len(faults()) == 5


def test_other_installed_code_is_pointed_out_and_a_table_whose_builder_has_changed_is_not_recomputed(project):
    project.snakemake("ode_errors")
    project.edit("src/icldyn/dynamics/losses.py", "\ndef ", "\nUNUSED = 1\n\n\ndef ")
    project.edit("src/icldyn/analysis/ode/tables.py", "].mean(),", "].max(),")
    said = project.icldyn("audit", "out")
    assert "differs from the code that made these results: icldyn.analysis.ode.tables, icldyn.dynamics.losses." in said
    assert re.search(r"not recomputed.*: ode_errors.csv.\n", said)


def test_a_reworded_table_agrees_only_if_its_numbers_and_sources_do():
    cells = {"row": "0", "series": "mean", "y": "0.5", "parts": "[0.4;0.6]", "sources": "a.h5#kl[:]"}

    def compare_with(**changed):
        return compare(*(without_wording(pd.DataFrame([row])) for row in (cells, cells | changed)))

    assert compare_with(series="mean of all seeds") == 1
    for changed in ({"y": "0.6"}, {"y": ""}, {"parts": "[0.5;0.5]"}, {"sources": "b.h5#kl[:]"}):
        with pytest.raises(ValueError, match="recomputing gives"):
            compare_with(**changed)


def test_a_newer_format_is_refused_by_name(copy):
    path = copy / one(copy, "series/ou*")
    with h5py.File(path, "r+") as file:
        assert json.loads(file.attrs["metadata"])["digits"] == 2
        file.attrs["version"] = hdf5.VERSION + 1
    with pytest.raises(InputError, match=f"format version {hdf5.VERSION + 1}"):
        read_series(path)
