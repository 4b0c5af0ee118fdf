import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from support import ROOT, config_file, icldyn, tiny_config
from typer.testing import CliRunner

from icldyn import InputError
from icldyn.cli import app
from icldyn.cli.solve_files import find_solver
from icldyn.ode.hidden.fitted_field import fitted_field
from icldyn.user_series.trajectories import read_trajectories


def test_with_no_model_of_a_users_family_it_gives_the_command_that_trains_one(tiny_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/pendulum.py", "swing.py")
    with pytest.raises(InputError, match=r"where swing\.py defines the family") as refusal:
        find_solver(out := tmp_path / "my results", "train_hidden", "swing")
    program, *words = shlex.split(re.search("`(.*)`", str(refusal.value))[1])
    training = {"architecture": {"width": 16, "heads": 1, "hidden": 16}, "prompts": 2, "examples": 17}
    config = tiny_config(
        tiny_folder, "elsewhere", ode={"equations": ["linear"], "hidden": {"depths": [1], "training": training}}
    )
    assert program == "icldyn"
    icldyn(*words, "--configfile", config_file(config), cwd=tmp_path)
    assert find_solver(out, "train_hidden", "swing").is_file()


def solve(*words):
    return (
        CliRunner()
        .invoke(app, ["solve", "--out", "solved", "--examples", *map(str, words)], catch_exceptions=False)
        .output
    )


def test_with_no_model_it_fits_a_field_on_the_examples_own_times(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    t = np.linspace(0, 40, 21)

    def growth(start):
        return 900 / (1 + (900 / start - 1) * np.exp(-0.2 * t))

    pd.DataFrame({"time": t, "a": growth(20), "b": growth(300), "c": growth(90)}).to_csv("wide.csv", index=False)
    said = solve("wide.csv", "--y0", 50)
    assert pd.read_csv("solved/solution.csv").fitted_field.to_numpy() == pytest.approx(growth(50), rel=1e-3)
    assert re.search(r"fitted_field +\S+ +\(the best\)", said)
    assert "outside the examples' initial range" in solve("wide.csv", "--y0", 2000, "--model", "none")

    pd.DataFrame({"t": t / 10, "x": np.cos(t / 10), "v": -np.sin(t / 10)}).to_csv("one.csv", index=False)
    solve("one.csv", "--y0", "0,-1")
    assert pd.read_csv("solved/solution.csv").fitted_field_x.to_numpy() == pytest.approx(-np.sin(t / 10), abs=0.02)
    with pytest.raises(InputError, match="a number for each of its columns of values: x, v"):
        solve("one.csv", "--y0", "0,1,2")
    with pytest.raises(InputError, match="holds no trained solver"):
        solve("one.csv", "--y0", "0,1", "--model", "mistyped")


def test_repeats_of_one_trajectory_give_no_field_that_depends_on_time():
    t = torch.linspace(0, 3, 16, dtype=torch.float64)
    repeats = (-t).exp() + 0.01 * torch.from_numpy(np.random.default_rng(0).normal(size=(20, 3, 1, 16)))
    assert (fitted_field(repeats, torch.full((20, 1), 0.5).double(), t) - 0.5 * (-t).exp()).abs().max() < 0.03


@pytest.mark.parametrize("names", [["x", "y", "z"], ["T"]])
def test_with_no_model_any_name_will_do_and_the_dense_part_of_uneven_times_is_kept(tmp_path, names):
    t = np.array([0, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 12, 24])
    pd.DataFrame({"t": t} | dict.fromkeys(names, np.exp(-t))).to_csv(tmp_path / "in.csv", index=False)
    found = read_trajectories(tmp_path / "in.csv", 1, None)
    assert (len(found.names), found.times[1] < 0.3) == (len(names), True)
    assert found.values[0, 0] == pytest.approx(np.exp(-found.times), abs=0.02)
