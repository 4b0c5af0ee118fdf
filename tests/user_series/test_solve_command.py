import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.integrate import solve_ivp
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
    with pytest.raises(InputError, match="no solution can be checked"):
        solve("wide.csv", "--y0", 2000, "--model", "none")

    pd.DataFrame({"t": t / 10, "x": np.cos(t / 10), "v": -np.sin(t / 10)}).to_csv("one.csv", index=False)
    with pytest.raises(InputError, match=r"no solution can be checked.*--unchecked"):
        solve("one.csv", "--y0", "0,-1")
    assert "may be far off" in solve("one.csv", "--y0", "0,-1", "--unchecked")
    assert pd.read_csv("solved/solution.csv").fitted_field_x.to_numpy() == pytest.approx(-np.sin(t / 10), abs=0.02)
    with pytest.raises(InputError, match="a number for each of its columns of values: x, v"):
        solve("one.csv", "--y0", "0,1,2")
    with pytest.raises(InputError, match="holds no trained solver"):
        solve("one.csv", "--y0", "0,1", "--model", "mistyped")


@pytest.fixture
def solved(tmp_path, monkeypatch):
    """Solve from y0, given SciPy's solutions from some starts. Returns solution.csv and the true first variable."""
    monkeypatch.chdir(tmp_path)

    def run(field, starts, y0, t, *words, unit=1, noise=0):
        def exact(start):
            return unit * solve_ivp(field, (0, t[-1]), np.ravel(start), t_eval=t, rtol=1e-9, atol=1e-11).y.T

        examples = pd.concat(pd.DataFrame(exact(start), t).add_prefix("y") for start in starts)
        examples += noise * np.random.default_rng(0).normal(size=examples.shape)
        examples.to_csv("in.csv", index_label="t")
        solve("in.csv", "--y0=" + ",".join(map(str, unit * np.ravel(y0))), "--model", "none", *words)
        return pd.read_csv("solved/solution.csv", index_col="t"), exact(y0)[:, 0]

    return run


def forced(t, y):
    return 6 * np.sin(6 * t) - y


def cubic(t, y):
    return y - y**3


def circle(t, y):
    return y * (1 - y @ y) + [-y[1], y[0]]


@pytest.mark.parametrize(
    ("field", "starts", "y0", "t"),
    [
        (lambda t, y: t * y, [1, 1.5, 2, 2.5], 1.75, np.linspace(0, 2.5, 26)),
        (forced, [-2, 0, 1, 2], 0.5, np.linspace(0, 52, 501)),
        (forced, [-2, 0, 1, 2], 0.5, np.r_[0, np.geomspace(0.001, 20, 30)]),
    ],
)
def test_only_a_method_that_passes_its_check_is_given_and_on_the_tables_own_rows(solved, field, starts, y0, t):
    found, truth = solved(field, starts, y0, t)
    assert list(found) == ["spline"]
    assert found.spline.to_numpy() == pytest.approx(truth, abs=1e-5)


@pytest.mark.parametrize(
    ("field", "starts", "y0"),
    [
        pytest.param(lambda t, y: -np.tanh(y), [10, 11, 12, 13], 1, id="far from examples that are straight lines"),
        pytest.param(cubic, [0.3, 0.6, 1.2, 2], -0.2, id="just past a repelling point"),
        pytest.param(cubic, [-2, -1.2, 1.2, 2], 0.6, id="between the starts, where no example has been"),
        pytest.param(cubic, [-2, 0, 2], 0.5, id="examples that lie on a line by symmetry"),
        pytest.param(circle, [(1, 0), (0, 1), (-1, 0), (0, -1)], (0.3, 0), id="off a limit cycle"),
        pytest.param(lambda t, y: np.prod(y) * np.r_[-1, 1], [(0.9, 0.1), (0.8, 0.2), (0.6, 0.4)], (0.9, 0.25)),
    ],
)
def test_a_start_that_the_examples_do_not_settle_is_refused(solved, tmp_path, field, starts, y0):
    with pytest.raises(InputError, match="Add examples that start near --y0"):
        solved(field, starts, y0, np.linspace(0, 4, 21))
    assert not (tmp_path / "solved").exists()


def test_noisy_examples_need_a_tolerance_above_their_noise(solved):
    problem = (lambda t, y: -y, [1, 2, 3, 4], 2.5, np.linspace(0, 2, 41))
    with pytest.raises(InputError, match="raise --tolerance if they are noisy"):
        solved(*problem, noise=0.2)
    found, truth = solved(*problem, "--tolerance", 0.3, noise=0.2)
    assert found.fitted_field.to_numpy() == pytest.approx(truth, abs=0.5)


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_the_size_of_the_values_makes_no_difference(solved, unit):
    found, truth = solved(lambda t, y: -y, [1, 2, 3], 1.5, np.linspace(0, 2, 21), unit=unit)
    assert found.to_numpy().T / truth == pytest.approx(np.ones((2, 21)), rel=1e-4)


def test_it_replaces_only_its_own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = [ROOT / "examples/decay.csv", "--model", "none", "--y0"]
    solve(*words, 0.5)
    solve(*words, 0.6)
    assert pd.read_csv("solved/solution.csv").fitted_field[0] == pytest.approx(0.6)
    for name in ("solution.csv", "solution.pdf"):
        path = tmp_path / "solved" / name
        own = path.read_bytes()
        path.write_text("mine")
        with pytest.raises(InputError, match=f"{name} would be overwritten"):
            solve(*words, 0.5)
        assert path.read_text() == "mine"
        path.write_bytes(own)


def test_an_example_of_whole_numbers_is_read_and_a_missing_cell_flattens_no_oscillation(tmp_path):
    t = np.arange(200)
    waves = np.sin(0.6 * t)
    pd.DataFrame({"t": t, "a": t + 5, "b": np.where(t == 50, np.nan, waves)}).to_csv(tmp_path / "in.csv", index=False)
    assert read_trajectories(tmp_path / "in.csv", 1, None).values[:, 0] == pytest.approx(
        np.c_[t + 5, waves].T, abs=0.02
    )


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
