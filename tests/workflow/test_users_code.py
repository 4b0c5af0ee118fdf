"""All that a user's code reads is in its key or its record, and each file runs apart from every other."""

import _random
import py_compile
import shutil
import sys
from importlib import import_module
from pathlib import Path

import h5py
import numpy as np
import pytest
from project import run
from safetensors.numpy import save_file
from support import records, tiny_config

from icldyn import InputError
from icldyn.audit.check import Audit
from icldyn.config.load import load_config
from icldyn.stages.shared.stage import plan_study
from icldyn.store import user_code
from icldyn.store.formats.series import read_series
from icldyn.user_python.script import Script

WALK = """
import importlib, logging, subprocess, sys
from logging import FileHandler
from pathlib import Path
import h5py, numpy as np, pandas as pd
from safetensors.numpy import load_file
from scipy import stats
HERE, STEM = Path(__file__).parent, "size"
def size(rng=None):
    {read}
def simulate(rng, states):
    return size(rng) * np.random.default_rng(rng.integers(99)).standard_normal(states).cumsum()
def law(past):
    return stats.norm(past[-1], 1)
"""


def text(form):
    return lambda path, size: path.write_text(form.format(size))


def hdf5(path, size):
    with h5py.File(path, "w") as file:
        file["size"] = size


def tensors(path, size):
    save_file({"size": np.array([size])}, path)


MODULE = text("SIZE = {}")
READS = {
    "beside it": ("code/size.txt", text("{}"), "return np.loadtxt(HERE / 'size.txt')"),
    "in the working folder": ("data/size.csv", text("a\n{}"), "return pd.read_csv(f'data/{STEM}.csv').a[0]"),
    "HDF5": ("code/size.h5", hdf5, "return h5py.File(HERE / f'{STEM}.h5')['size'][()]"),
    "safetensors": ("size.safetensors", tensors, "return load_file('size.safetensors')['size'][0]"),
    "sys.path": ("lib/size.py", MODULE, "sys.path.append(str(HERE.parent / 'lib')); import size; return size.SIZE"),
    "import_module": ("code/size.py", MODULE, "return importlib.import_module(STEM).SIZE"),
    "no __init__.py": ("code/lib/size.py", MODULE, "from lib.size import SIZE; return SIZE"),
    "a listing": ("code/all/1.txt", text("{}"), "return sum(map(np.loadtxt, (HERE / 'all').glob('*')))"),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "project/code").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


def study(model, seeds=(0,), **systems):
    dynamics = {"systems": [], "own_systems": systems or {"walk": "code/walk.py"}, "seeds": list(seeds)}
    return plan_study(load_config(tiny_config(model, "out", figures=["fits"], dynamics=dynamics)), online=True)


def values(seed=0, system="walk"):
    return read_series(Path(f"out/series/{system}-seed{seed}.h5")).values


@pytest.mark.parametrize("kind", READS)
def test_an_edit_to_what_it_reads_changes_its_key_and_the_audit_replays_it(folder, tiny_folder, monkeypatch, kind):
    name, write, read = READS[kind]
    (folder / "code/walk.py").write_text(WALK.format(read=read))
    (file := folder / name).parent.mkdir(exist_ok=True)
    write(file, 1.0)
    if file.suffix == ".py":  # Python would take this for current after an edit within the same second
        py_compile.compile(file, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    run(study(tiny_folder))
    first, key = values(), records("out")["series/walk-seed0.h5"]["key"]
    assert not run(study(tiny_folder))
    write(file, 3.0)
    run(study(tiny_folder))
    assert values() == pytest.approx(3 * first)
    assert records("out")["series/walk-seed0.h5"]["key"] != key

    sent = shutil.move(folder / "out", folder.parent / "sent")
    monkeypatch.chdir(folder.parent)
    shutil.rmtree(folder)
    assert not Audit(sent).run(deep=True, trust_code=True).problems


def test_a_file_that_only_one_seed_reads_reruns_that_seed(folder, tiny_folder):
    read = "return np.loadtxt(HERE / f'{rng.bit_generator.seed_seq.entropy}.txt')"
    (folder / "code/walk.py").write_text(WALK.format(read=read))
    for seed in (0, 1, 7):
        (folder / f"code/{seed}.txt").write_text("1")
    run(study(tiny_folder, [0, 7]))
    first = values(7)
    (folder / "code/7.txt").write_text("3")
    assert {path for path in run(study(tiny_folder, [0, 7])) if path.endswith(".h5")} == {"series/walk-seed7.h5"}
    assert values(7) == pytest.approx(3 * first)
    assert not Audit(folder / "out").run(deep=True, trust_code=True).problems


def test_a_file_that_changes_after_planning_stops_the_job(folder, tiny_folder):
    (folder / "code/walk.py").write_text(WALK.format(read=READS["beside it"][2]))
    (folder / "code/size.txt").write_text("1")
    planned = study(tiny_folder)
    (folder / "code/size.txt").write_text("2")
    with pytest.raises(InputError, match=r"size\.txt changed after the run began"):
        run(planned)


@pytest.mark.parametrize(
    "write",
    [
        "print(1, file=open('calls.log', 'a'))",
        "h5py.File('last.h5', 'w').close()",
        "np.save('new.npy', 1); Path('new.npy').replace('last.npy')",
        "subprocess.run('echo 1 > out.txt', shell=True); np.loadtxt('out.txt')",
        "(log := logging.getLogger(str(HERE))).handlers or log.addHandler(FileHandler('a.log')); log.error('called')",
        "np.load('cache.npy') if Path('cache.npy').exists() else np.save('cache.npy', 1)",
    ],
    ids=["open", "HDF5", "rename", "another program", "logging", "a cache"],
)
def test_what_it_writes_and_a_comment_rerun_nothing(folder, tiny_folder, write):
    (folder / "code/walk.py").write_text(WALK.format(read=f"{write}; return 1.0"))
    run(study(tiny_folder, [0, 1]))
    (folder / "code/walk.py").write_text((folder / "code/walk.py").read_text() + "# A comment.")
    assert not run(study(tiny_folder, [0, 1]))


def test_a_module_may_be_edited_once_the_job_has_loaded_it(folder):
    (file := folder / "code/mine.py").write_text("SIZE = 1")
    (_, read), facts = user_code.tried(file, lambda: Script(file)), {}
    with user_code.recording(read.options, facts, with_data=False):
        Script(file)
        file.write_text("SIZE = 2")
    assert facts["sources"] == {"mine.py": "SIZE = 1"}


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("len(list(Path('all').iterdir()))", "all/new.txt"),
        ("with contextlib.suppress(OSError): open('optional' + '.txt')", "optional.txt"),
        ("Path('.cache', 'lab', 'a' + '.txt').read_text()", ".cache/lab/a.txt"),
        ("import _random", "code/" + Path(_random.__file__).name),
    ],
    ids=["a listing", "a missing file", "a hidden folder", "a compiled module"],
)
def test_more_that_is_in_the_key(folder, monkeypatch, line, name):
    (file := folder / "code/mine.py").write_text(f"import contextlib; from pathlib import Path\n{line}")
    for made in ("all", ".cache/lab"):
        (folder / made).mkdir(parents=True)
    (folder / ".cache/lab/a.txt").touch()
    shutil.copy(_random.__file__, folder / "code")
    monkeypatch.delitem(sys.modules, "_random")
    before = user_code.tried(file, lambda: Script(file))[1].version
    with (folder / name).open("ab") as stream:
        stream.write(b"\0")
    assert user_code.tried(file, lambda: Script(file))[1].version != before


@pytest.mark.parametrize(("name", "room"), [("size.txt", 0), (".env", 100)])
def test_a_large_or_hidden_file_stays_out_of_the_record(folder, tiny_folder, monkeypatch, name, room):
    monkeypatch.setattr(user_code, "MOST_KEPT_BYTES", room)
    (folder / "code/walk.py").write_text(WALK.format(read=f"return np.loadtxt(HERE / {name!r})"))
    (folder / "code" / name).write_text("1")
    run(study(tiny_folder))
    assert not records("out")["series/walk-seed0.h5"]["facts"]["replay"]["data"]
    assert not Audit(folder / "out").run(deep=True, trust_code=True).problems
    (folder / "code" / name).write_text("2")
    (problem,) = Audit(folder / "out").run(deep=True, trust_code=True).problems
    assert f"{name}, which its record does not hold" in problem


def test_two_systems_each_get_their_own_helper_of_one_name(folder, tiny_folder):
    for name, size in (("a", 1.0), ("b", 3.0)):
        (folder / name / "lib").mkdir(parents=True)
        (folder / name / "lib/size.py").write_text(f"SIZE = {size}")
        (folder / name / "walk.py").write_text(WALK.format(read=READS["no __init__.py"][2]))
    run(study(tiny_folder, a="a/walk.py", b="b/walk.py"))
    assert values(system="b") == pytest.approx(3 * values(system="a"))


def test_a_script_starts_afresh_and_leaves_python_as_it_found_it(folder, monkeypatch):
    (folder / "code/lib").mkdir()
    (folder / "code/lib/seen.py").write_text("SEEN = []")
    (folder / "code/mine.py").write_text("import os, sys; from lib.seen import SEEN; SEEN.append(1); os.chdir('/')")
    monkeypatch.syspath_prepend(folder / "code")
    path, theirs = sys.path[:], import_module("lib.seen")  # as a user's Snakefile might
    assert [Script(folder / "code/mine.py").names["SEEN"] for _ in range(2)] == [[1], [1]]
    assert (sys.modules.pop("lib.seen"), theirs.SEEN, sys.path, folder.cwd()) == (theirs, [], path, folder)
    del sys.modules["lib"]


def test_a_forecaster_that_wraps_a_local_model_has_its_weights_in_its_key(folder, tiny_folder):
    shutil.copytree(tiny_folder, folder / "inner")
    (folder / "code/mine.py").write_text(
        "from transformers import AutoModel\nMODEL = AutoModel.from_pretrained('inner')\ndef predict(past): return past"
    )
    config = tiny_config(tiny_folder, "out", dynamics={"forecasters": {"mine": "code/mine.py"}})
    task = plan_study(load_config(config)).plan.tasks["forecasts/mine/brownian-seed0.h5"]
    assert {"../inner/config.json", "../inner/model.safetensors"} <= task.options["opened"].keys()
