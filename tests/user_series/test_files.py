"""Small files, made up after public ones, that are easy to misread."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from icldyn import InputError
from icldyn.user_series.column import read_column
from icldyn.user_series.future import labels_ahead
from icldyn.user_series.trajectories import read_trajectories

FILES = Path(__file__).with_name("files")
NOON = [f"2021-06-01 {hour}:00:00+02:00" for hour in (12, 13, 14)]
MARCH = ["2021-03-11", "2021-03-12", "2021-03-13"]


@pytest.mark.parametrize(
    ("name", "column", "message"),
    [
        ("01-runs-stacked", None, "several series, told apart by run.* --where 'run=run 2020'"),
        ("01-runs-interleaved", None, "several series, told apart by run.* --where 'run=run 2020'"),
        ("02-years-quarters-months", None, "mixes years, quarters and months.* --period"),
        ("02-quarters-and-months", None, "mixes quarters and months.* --period"),
        ("04-slashes", None, "--time-format %d/%m/%Y or --time-format %m/%d/%Y"),
        ("09-years-across", None, "across its columns, from 2010 to 2021.* --where"),
        ("09-years-across", "14", "across its columns, from 2010 to 2021.* --where"),
        ("09-series-in-rows", None, "across its columns.* --where V1=S1"),
        ("10-index", None, "--column.*: Index, Change"),
        ("10-steps", None, "--column.*: Steps, Calories"),
    ],
)
def test_what_is_in_doubt_is_refused_with_the_option_that_settles_it(name, column, message):
    with pytest.raises(InputError, match=message):
        read_column(FILES / f"{name}.csv", column)


@pytest.mark.parametrize(
    ("name", "options", "values", "labels"),
    [
        ("01-runs-interleaved", {"where": {"run": "run 2021"}}, range(501, 509), ["9", "10", "11"]),
        ("02-years-quarters-months", {"period": "month"}, range(113, 125), ["2022-01-01", "2022-02-01"]),
        ("02-quarters-and-months", {"period": "quarter"}, range(102, 124, 3), ["2022-01-01", "2022-04-01"]),
        ("03-clock-change", {}, range(101, 121), ["2021-10-31 05:00:00"]),
        ("04-slashes", {"time_format": "%d/%m/%Y"}, range(101, 111), MARCH),
        ("04-slashes", {"time_format": "%m/%d/%Y"}, range(101, 111), ["2021-11-03"]),
        ("04-points", {}, range(101, 111), MARCH),
        ("05-offset-in-hours", {}, range(101, 113), NOON),
        ("05-offset-after-gmt", {}, range(101, 113), NOON),
        ("06-trading-hours", {}, range(101, 140), [f"2021-03-04 {time}:00" for time in ("09:30", "10:00", "10:30")]),
        ("06-twice-a-month", {}, range(101, 113), ["2021-07-15", "2021-07-31", "2021-08-15"]),
        ("07-year-and-month", {"column": "value"}, range(101, 113), ["2022-06-01", "2022-07-01", "2022-08-01"]),
        ("07-seconds", {}, range(101, 113), ["100112", "100113", "100114"]),
        ("08-hour-24", {}, range(101, 149), [f"2021-03-16 0{hour}:00:00" for hour in "123"]),
        ("09-years-across", {"where": {"Country Code": "BBB"}}, range(201, 213), ["2022"]),
        ("09-series-in-rows", {"where": {"V1": "S2"}}, range(201, 213), [""]),
        ("13-trailing-blanks", {}, [20, 40, 60, 80, 60, 40] * 5, ["2021-03-31"]),
        ("15-javascript-dates", {}, range(101, 109), ["2021-03-22 09:00:00+01:00"]),
        ("15-log-dates", {}, range(101, 109), ["2021-03-22 09:00:00+00:00"]),
    ],
)
def test_the_values_and_the_labels_after_them(name, options, values, labels):
    found = read_column(FILES / f"{name}.csv", **options)
    assert found.values.tolist() == list(values)
    assert labels_ahead(found.times, found.time_unit, found.labels[-1], len(labels)) == labels
    assert not [notice for notice in found.notices if "gaps" in notice or "repeated" in notice]


@pytest.mark.parametrize(
    ("zone", "offset"), [(None, ""), ("UTC", " 00:00:00+00:00"), ("Asia/Tokyo", " 00:00:00+09:00")]
)
@pytest.mark.parametrize("indexed", [False, True])
def test_a_parquet_file_keeps_its_zone_and_may_hold_its_index_twice(tmp_path, zone, offset, indexed):
    frame = pd.DataFrame({"date": pd.date_range("2021-03-14", periods=8, tz=zone), "value": range(101, 109)})[::-1]
    frame.set_index("date", drop=False).to_parquet(tmp_path / "in", index=indexed)
    found = read_column(tmp_path / "in")
    assert found.values.tolist() == list(range(101, 109))
    assert labels_ahead(found.times, found.time_unit, found.labels[-1], 1) == [f"2021-03-22{offset}"]


def test_examples_under_dashes_and_at_irregular_times():
    assert read_trajectories(FILES / "14-units-of-dashes.csv", ["y"], np.linspace(0, 1, 16)).names == list("abc")
    found = read_trajectories(FILES / "17-irregular-examples.csv", ["y"], t := np.linspace(0, 4, 16)).values[:, 0]
    assert found == pytest.approx(1 / (1 + (1 / found[:, :1] - 1) * np.exp(-1.3 * t)), abs=0.03)
    with pytest.raises(InputError, match=r"start at 0, reach 4, and are at most 0\.8 apart"):
        read_trajectories(FILES / "17-irregular-ends.csv", ["y"], t)
