import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from support import ROOT, config_file, icldyn, tiny_config
from typer.testing import CliRunner

from icldyn import InputError
from icldyn.cli import app
from icldyn.cli.solve_files import find_solver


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
    assert "outside the examples' range" in solve("wide.csv", "--y0", 2000, "--model", "none")

    pd.DataFrame({"t": t / 10, "x": np.cos(t / 10), "v": -np.sin(t / 10)}).to_csv("one.csv", index=False)
    solve("one.csv", "--y0", "0,-1")
    assert pd.read_csv("solved/solution.csv").fitted_field_x.to_numpy() == pytest.approx(-np.sin(t / 10), abs=0.02)
    with pytest.raises(InputError, match="a number for each of its columns of values: x, v"):
        solve("one.csv", "--y0", "0,1,2")
    with pytest.raises(InputError, match="holds no trained solver"):
        solve("one.csv", "--y0", "0,1", "--model", "mistyped")
