"""Tables of example solutions, as people save them. The truth is y0·exp(−t), and its derivative."""

import numpy as np
import pandas as pd
import pytest

from icldyn import InputError
from icldyn.user_series.trajectories import read_trajectories

TIMES, STARTS = np.linspace(0, 1, 16), np.array([1.5, -0.25, 0.75])
TRUTH = np.stack([sign * STARTS[:, None] * np.exp(-TIMES) for sign in (1, -1)], 1)


def wide(t=TIMES):
    return pd.DataFrame({"t": t} | {name: start * np.exp(-t) for name, start in zip("abc", STARTS, strict=True)})


def long(t=TIMES):
    return wide(t).melt("t", var_name="example", value_name="y")[["example", "t", "y"]]


def both():
    return long().assign(v=lambda frame: -frame.y)


def read(folder, text, variables=("y",)):
    (folder / "examples.csv").write_text(text)
    return read_trajectories(folder / "examples.csv", list(variables), TIMES)


def csv(frame, **options):
    return frame.to_csv(**{"index": False} | options)


ONE_VARIABLE = {
    "a column each": csv(wide()),
    "with pandas' index": csv(wide(), index=True),
    "time last, and with its unit": csv(wide().rename(columns={"t": "Time (s)"}).iloc[:, ::-1].iloc[:, [2, 1, 0, 3]]),
    "latest first": csv(wide()[::-1]),
    "times rounded": csv(wide().assign(t=TIMES.round(2))),
    "semicolons and commas": csv(wide(), sep=";", decimal=","),
    "under a title": "Decay of three samples\n\n" + csv(wide(), sep="\t"),
    "a finer and longer grid": csv(wide(np.linspace(0, 1.5, 151))),
    "with row numbers": csv(wide().assign(Row=range(1, 17), id=range(16))),
    "with an example called step": csv(wide().rename(columns={"b": "step"})),
    "with numbers in brackets": csv(wide(), header=["t", "run (1)", "run (2)", "run (3)"]),
    "with remarks": csv(wide().assign(remarks="checked")),
    **{
        f"with units of {mark}": csv(wide()).replace("\n", f"\n{mark}\n", 1)
        for mark in ("-,-,-,-", "s,-,-,-", "–,m,m,m", "---,---,---,---", "n/a,n/a,n/a,n/a", "[-],[-],[-],[-]", ",-,-,-")
    },
    "long": csv(long()),
    "long, under a spreadsheet's title": "Decay,,\n,,\n" + csv(long()),
    "long, by time": csv(long().sort_values("t", kind="stable")),
    "long, numbered, with another name for y": csv(
        long().assign(example=np.repeat([1, 2, 3], 16)), header=["run", "t", "x"]
    ),
    "long, with an accent saved in two ways": csv(long().replace("a", "\u00e9")).replace("\u00e9", "e\u0301", 1),
    "stacked": csv(long()[["t", "y"]]),
    "stacked, with pandas' index": csv(long()[["t", "y"]], index=True),
    "stacked, with empty lines": "t,y\n" + "\n".join(csv(wide()[["t", name]], header=False) for name in "abc"),
    "long, with a label of another name": csv(long().rename(columns={"example": "sample"})),
}


@pytest.mark.parametrize("form", ONE_VARIABLE)
def test_each_layout_gives_the_same_examples(tmp_path, form):
    assert read(tmp_path, ONE_VARIABLE[form]).values == pytest.approx(
        TRUTH[:, :1], abs=1e-4 if "finer" in form else 1e-8
    )


def test_variables_go_by_name_and_not_by_place(tmp_path):
    found = read(tmp_path, csv(both()[["v", "example", "y", "t"]].assign(note=1)), ("y", "v"))
    assert found.values == pytest.approx(TRUTH)
    assert (found.names, found.notices) == (list("abc"), ["these columns are not read: note"])


def test_a_variable_may_be_called_t_in_capitals_and_its_neighbours_are_no_examples(tmp_path):
    found = read(tmp_path, csv(wide(), header=["t", "T", "T_err", "T0"]), ("T",))
    assert found.values == pytest.approx(TRUTH[:1, :1])
    assert found.notices == ["these columns are not read: T_err, T0"]


def test_a_missing_value_is_filled_in_and_that_is_said(tmp_path):
    found = read(tmp_path, csv(wide().assign(b=lambda frame: frame.b.mask(frame.index == 7))))
    assert found.values == pytest.approx(TRUTH[:, :1], abs=1e-4)
    assert "carried to 16 common times" in found.notices[0]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("points", "noise"), [(40, 0.01), (40, 0), (3000, 0.01)])
def test_irregular_examples_stay_near_their_curves_however_close_two_times_are(tmp_path, seed, points, noise):
    rng = np.random.default_rng(seed)
    t = np.r_[0, 0.5, 0.5 + 1e-7, 1, (np.arange(points) + rng.uniform(size=points)) / points]
    y = np.sin(6 * t) + noise * rng.normal(size=len(t)) * (t > 0)
    found = read(tmp_path, csv(pd.DataFrame({"t": t, "y": y})))
    assert found.values[0, 0] == pytest.approx(np.sin(6 * TIMES), abs=4 * noise + 0.005)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (csv(wide(), header=False), "needs a header"),
        (csv(wide().rename(columns={"t": "when"})), "no column t. It has: when, a, b, c"),
        (csv(wide().assign(time=TIMES)), "both t and time"),
        (csv(wide()[:10]), "example a runs from t = 0 to 0.6, and must run from 0 to 1"),
        (csv(wide()[1:]), "runs from t = 0.0666667.* start at 0, reach 1, and are at most 0.2 apart"),
        (csv(wide().drop(range(4, 9))), "a gap of 0.4"),
        (csv(wide().assign(b="(0.25)")), r"line 2: '.0.25.' in b is not a number"),
        (csv(wide().assign(X=range(1, 17))), "X counts the rows, and could be row numbers or an example"),
        (csv(wide()[::15]), "has 2 values"),
        (csv(pd.concat([wide(), wide()[-1:]])), "the time 1 is there more than once"),
        (csv(pd.concat([long(), long()[-1:]])), "example c has the time 1 twice"),
        (csv(long().sort_values("t", kind="stable")[["t", "y"]]), "mixed together"),
        (csv(long().assign(example=lambda frame: frame.example.where(frame.t == 0))), "line 3 has no example"),
        (csv(wide()).replace("1.5,", "1.5x,", 1), "line 2: '1.5x' in a is not a number"),
    ],
    ids=lambda value: value[:30] if "\n" not in value else "",
)
def test_what_is_in_doubt_is_refused(tmp_path, text, said):
    with pytest.raises(InputError, match=f"examples.csv: .*{said}"):
        read(tmp_path, text)


def test_a_variable_that_is_not_there_is_named(tmp_path):
    with pytest.raises(InputError, match=r"a column of values for each of prey, predators. It has: example, t, y, v"):
        read(tmp_path, csv(both()), ("prey", "predators"))


def test_an_initial_value_is_no_code_but_a_later_one_is(tmp_path):
    t = np.arange(26) / 5
    frame = pd.DataFrame({"t": t, "a": 20 + 80 * np.exp(-15 * t), "b": 20 + 180 * np.exp(-15 * t)}).round(4)
    frame.to_csv(tmp_path / "fast.csv", index=False)
    assert read_trajectories(tmp_path / "fast.csv", 1, None).values[:, 0, 0].tolist() == [100, 200]
    frame.loc[9, "a"] = -999
    frame.to_csv(tmp_path / "fast.csv", index=False)
    with pytest.raises(InputError, match=r"line 11: -999\.0 .* Add --missing -999\.0 to"):
        read_trajectories(tmp_path / "fast.csv", 1, None)
