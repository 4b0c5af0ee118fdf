"""A result follows all that a user's code reads, and each file runs apart from every other."""

import _random
import py_compile
import shutil
import sys
from importlib import import_module
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file
from support import computed, records, snakemake, tiny_config

from icldyn import InputError
from icldyn.audit.check import Audit
from icldyn.config.load import load_config
from icldyn.store import user_code
from icldyn.store.formats.series import read_series
from icldyn.study.study import Study
from icldyn.user_python.script import Script

SIZE = """
import glob, importlib, logging, os, subprocess, sys
from logging import FileHandler
from pathlib import Path
import h5py, numpy as np, pandas as pd
from safetensors.numpy import load_file
from scipy import stats
HERE, STEM = Path(__file__).parent, "size"
def size(rng=None):
    {read}
"""
WALK = """
def simulate(rng, states, gain=1):
    return gain * size(rng) * np.random.default_rng(rng.integers(99)).standard_normal(states).cumsum()
def law(past, gain=1):
    return stats.norm(past[-1], gain)
"""
SIZED_LAW = """
SIZE = size()
def simulate(rng, states):
    return rng.standard_normal(states).cumsum()
def law(past):
    return stats.norm(past[-1], SIZE)
"""
FORECASTER = """
SIZE = size()
def predict(past):
    return stats.norm(past[-1], SIZE if len(past) > 10 else 1)
"""
FAMILY = """
SIZE, PARAMETERS, INITIAL, T_END = size(), {"rate": (0.1, 1.0)}, {"y": (-1, 1)}, 1
def field(t, y, rate):
    return -SIZE * rate * y
"""


def text(form):
    return lambda path, size: path.write_text(form.format(size))


def hdf5(path, size):
    with h5py.File(path, "w") as file:
        file["size"] = size


def tensors(path, size):
    save_file({"size": np.array([size])}, path)


def parquet(path, size):
    pd.DataFrame({"a": [size]}).to_parquet(path)


def flags(path, size):
    for number in range(int(size)):
        path.with_stem(f"{path.stem}{number}").touch()


MODULE = text("SIZE = {}")
# The file, from the code's folder; how to write it; and how the code reads it.
SEEN = {
    "beside": ("size.txt", text("{}"), "return np.loadtxt(HERE / 'size.txt')"),
    "cwd": ("../data/size.csv", text("a\n{}"), "return pd.read_csv(f'data/{STEM}.csv').a[0]"),
    "hdf5": ("size.h5", hdf5, "return h5py.File(HERE / f'{STEM}.h5')['size'][()]"),
    "safetensors": ("../size.safetensors", tensors, "return load_file('size.safetensors')['size'][0]"),
    "path": ("../lib/size.py", MODULE, "sys.path.append(str(HERE.parent / 'lib')); import size; return size.SIZE"),
    "imported": ("size.py", MODULE, "return importlib.import_module(STEM).SIZE"),
    "namespace": ("lib/size.py", MODULE, "from lib.size import SIZE; return SIZE"),
    "listing": ("all/1.txt", text("{}"), "return sum(map(np.loadtxt, (HERE / 'all').glob('*')))"),
}
UNSEEN = {
    "parquet": ("table/part0.parquet", parquet, "return float(pd.read_parquet(str(HERE / 'table')).a[0])"),
    "glob": ("node.dat", flags, "return len(glob.glob(str(HERE / 'node*.dat')))"),
    "exists": ("size.flag", flags, "return 3 if os.path.exists(f'{HERE}/{STEM}2.flag') else 1"),
    "update": ("size.h5", hdf5, "with h5py.File(HERE / 'size.h5', 'r+', locking=False) as f: return f['size'][()]"),
}


class Lab:
    """A user's folder. Runs ask only for the files that the user's code makes, so no language model is loaded."""

    def __init__(self, folder, model):
        self.folder, self.outdir = folder, folder / "out"
        self.config = tiny_config(model, "out", figures=None, dynamics={"systems": [], "seeds": [0]})
        self.dynamics = self.config["dynamics"]

    def write_code(self, name, read, body=WALK, stem="walk"):
        file = self.folder / name / f"{stem}.py"
        file.parent.mkdir(exist_ok=True)
        file.write_text(SIZE.format(read=read) + body)
        return f"{name}/{stem}.py"

    def add_system(self, name, read, body=WALK, **entry):
        entry |= {"file": self.write_code(name, read, body), "horizon": 30}
        self.dynamics.setdefault("own_systems", {})[name] = entry

    def write_data(self, name, form, size):
        path, write, _ = form
        file = self.folder / name / path
        file.parent.mkdir(parents=True, exist_ok=True)
        write(file, size)
        return file

    def run(self, *paths):
        """Make these files, or else every series, and list those that were computed."""
        paths = paths or [run.series for run in Study(load_config(self.config)).dynamics.runs]

        def make():
            self.said = snakemake(self.config, *(f"out/{path}" for path in paths), cwd=self.folder).stdout

        return set().union(*computed(self.outdir, make).values())

    def does_nothing(self, *paths):
        return not self.run(*paths) and "Nothing to be done" in self.said

    def series(self, system, seed=0):
        return read_series(self.outdir / f"series/{system}-seed{seed}.h5")

    def problems(self):
        return list(Audit(self.outdir).run(deep=True, trust_code=True).problems)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "project/code").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def lab(folder, tiny_folder):
    return Lab(folder, tiny_folder)


def test_an_edit_to_what_it_reads_changes_its_definition_and_the_audit_replays_it(lab, monkeypatch):
    for name, form in SEEN.items():
        lab.add_system(name, read=form[2])
        file = lab.write_data(name, form, 1.0)
        if file.suffix == ".py":  # Python would take this for current after an edit within the same second
            py_compile.compile(file, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    lab.run()
    first, before = {name: lab.series(name).values for name in SEEN}, records(lab.outdir)
    assert lab.does_nothing()
    for name, form in SEEN.items():
        lab.write_data(name, form, 3.0)
    lab.run()
    for name in SEEN:
        assert lab.series(name).values == pytest.approx(3 * first[name]), name
    for path, record in records(lab.outdir).items():
        assert record["params"]["definition"] != before[path]["params"]["definition"], path

    sent = shutil.move(lab.outdir, lab.folder.parent / "sent")
    monkeypatch.chdir(lab.folder.parent)
    shutil.rmtree(lab.folder)
    assert not Audit(sent).run(deep=True, trust_code=True).problems


def test_systems_forecasters_and_families_follow_what_no_watch_sees(lab):
    lab.dynamics |= {"systems": ["ou"], "forecasters": {}}
    training = {"architecture": {"width": 16, "heads": 1, "hidden": 16}, "prompts": 2, "examples": 17}
    lab.config["ode"] |= {"own_families": {}, "hidden": {"depths": [1], "training": training}}
    paths = []
    for name, form in UNSEEN.items():
        lab.write_data(name, form, 1.0)
        lab.add_system(name, read=form[2])
        lab.dynamics["own_systems"][f"{name}_law"] = lab.write_code(name, form[2], SIZED_LAW, "law")
        lab.dynamics["forecasters"][name] = {"file": lab.write_code(name, form[2], FORECASTER, "guess")}
        lab.config["ode"]["own_families"][name] = lab.write_code(name, form[2], FAMILY, "decay")
        paths += [f"series/{name}-seed0.h5", f"series/{name}_law-seed0.h5", f"forecasts/{name}/ou-seed0.h5"]
        paths += [f"ode/models/{name}-gpt2-1l-seed0/final.safetensors", f"ode/errors/{name}-gpt2-1l-seed0/held_out.h5"]
    lab.run(*paths)
    first = {path: (lab.outdir / path).read_bytes() for path in paths}
    values = {name: lab.series(name).values for name in UNSEEN}
    sigmas = {name: lab.series(f"{name}_law").law.sigma for name in UNSEEN}
    assert lab.does_nothing(*paths)

    for name, form in UNSEEN.items():
        lab.write_data(name, form, 3.0)
    assert any("could not be reproduced" in problem for problem in lab.problems())
    assert lab.run(*paths) >= set(paths)
    assert [path for path in paths if (lab.outdir / path).read_bytes() == first[path]] == []
    for name in UNSEEN:
        assert lab.series(name).values == pytest.approx(3 * values[name]), name
        assert lab.series(f"{name}_law").law.sigma == pytest.approx(3 * sigmas[name]), name
    assert not lab.problems()


def test_files_of_one_text_and_the_values_of_a_sweep_each_follow_their_own_trial(lab):
    form, forecasts = UNSEEN["glob"], ["forecasts/a/ou-seed0.h5", "forecasts/b/ou-seed0.h5"]
    lab.dynamics |= {"systems": ["ou"], "forecasters": {}}
    for name in ("a", "b"):
        lab.write_data(name, form, 1.0)
        lab.dynamics["forecasters"][name] = lab.write_code(name, form[2], FORECASTER)
    lab.add_system("swept", "return 1.0", sweep={"gain": [1, 2]})
    paths = [*forecasts, *(run.series for run in Study(load_config(lab.config)).dynamics.runs)]
    lab.run(*paths)
    assert lab.does_nothing(*paths)
    second = (lab.outdir / forecasts[1]).read_bytes()
    lab.write_data("a", form, 3.0)
    assert forecasts[0] in lab.run(*paths)
    assert (lab.outdir / forecasts[0]).read_bytes() != second == (lab.outdir / forecasts[1]).read_bytes()


def test_a_file_that_only_one_seed_reads_reruns_that_seed(lab):
    lab.dynamics["seeds"] = [0, 7]
    lab.add_system("code", "return np.loadtxt(HERE / f'{rng.bit_generator.seed_seq.entropy}.txt')")
    for seed in (0, 1, 7):
        (lab.folder / f"code/{seed}.txt").write_text("1")
    lab.run()
    first = lab.series("code", 7).values
    (lab.folder / "code/7.txt").write_text("3")
    assert lab.run() == {"series/code-seed7.h5"}
    assert lab.series("code", 7).values == pytest.approx(3 * first)
    assert not lab.problems()


def test_a_file_that_only_a_late_state_reads_is_followed_too(lab):
    late = WALK.replace("past[-1], gain", "past[-1], size() if len(past) > 25 else 1").replace("size(rng)", "1")
    lab.add_system("code", "return np.loadtxt(HERE / f'{STEM}.txt')", late)
    (lab.folder / "code/size.txt").write_text("1")
    lab.run()
    first = lab.series("code").law.sigma[-1]
    (lab.folder / "code/size.txt").write_text("3")
    assert lab.run() == {"series/code-seed0.h5"}
    assert lab.series("code").law.sigma[-1] == pytest.approx(3 * first)


WRITES = {
    "opened": "print(1, file=open(HERE / 'calls.log', 'a'))",
    "hdf5": "h5py.File(HERE / 'last.h5', 'w').close()",
    "renamed": "np.save('new.npy', 1); Path('new.npy').replace('last.npy')",
    "program": "subprocess.run('echo 1 > out.txt', shell=True); np.loadtxt('out.txt')",
    "logged": "(log := logging.getLogger(str(HERE))).handlers or log.addHandler(FileHandler('a.log')); log.error('x')",
    "cached": "np.load('cache.npy') if Path('cache.npy').exists() else np.save('cache.npy', 1)",
}


def test_what_it_writes_and_a_comment_rerun_nothing(lab):
    lab.dynamics["seeds"] = [0, 1]
    for name, write in WRITES.items():
        lab.add_system(name, f"{write}; return 1.0")
    paths = [f"series/{name}-seed0.h5" for name in WRITES]
    assert len(lab.run(*paths)) == 2 * len(WRITES)
    for file in lab.folder.glob("*/walk.py"):
        file.write_text(file.read_text() + "# A comment.")
    assert lab.does_nothing(*paths)


def run_trial(file):
    return user_code.run_trial(file, lambda: (Script(file), ""))[1]


def test_a_file_that_changes_after_the_trial_stops_the_job(folder):
    (folder / "size.txt").write_text("1")
    (folder / "code/mine.py").write_text("from pathlib import Path; Path('size.txt').read_text()")
    code = run_trial(folder / "code/mine.py")
    with pytest.raises(InputError, match=r"size\.txt changed while"), user_code.recording(code):
        (folder / "size.txt").write_text("2")
    with pytest.raises(InputError, match=r"size\.txt changed after the workflow started"), user_code.recording(code):
        pass


def test_a_module_may_be_edited_once_the_job_has_loaded_it(folder):
    file = folder / "code/mine.py"
    file.write_text("SIZE = 1")
    with user_code.recording(run_trial(file)) as facts:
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
    before = run_trial(file).version
    with (folder / name).open("ab") as stream:
        stream.write(b"\0")
    assert run_trial(file).version != before


def test_a_large_or_hidden_file_stays_out_of_the_record(lab):
    contents = {"large": ("size.txt", " " * user_code.MOST_KEPT_BYTES), "hidden": (".env", "")}
    for name, (file, padding) in contents.items():
        lab.add_system(name, f"return np.loadtxt(HERE / {file!r})")
        (lab.folder / name / file).write_text("1" + padding)
    lab.run()
    assert [record["facts"]["replay"]["data"] for record in records(lab.outdir).values()] == [{}, {}]
    assert not lab.problems()
    for name, (file, _) in contents.items():
        (lab.folder / name / file).write_text("2")
    hidden, large = sorted(lab.problems())
    assert ".env, which its record does not hold" in hidden
    assert "size.txt, which its record does not hold" in large


def test_two_systems_each_get_their_own_helper_of_one_name(lab):
    for name, size in (("a", 1.0), ("b", 3.0)):
        lab.add_system(name, read=SEEN["namespace"][2])
        lab.write_data(name, SEEN["namespace"], size)
    lab.run()
    assert lab.series("b").values == pytest.approx(3 * lab.series("a").values)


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
    users_code = Study(load_config(config)).users_code()["forecasts/mine/brownian-seed0.h5"]
    assert {"../inner/config.json", "../inner/model.safetensors"} <= users_code.hashes.keys()
