import pandas as pd
import pytest

from icldyn.user_series.column import read_column
from icldyn.user_series.future import labels_ahead


def dates(end, spacing, spelling="%Y-%m-%d"):
    return list(pd.date_range(end=end, periods=12, freq=spacing).strftime(spelling))


@pytest.mark.parametrize(
    ("header", "times", "expected"),
    [
        ("date", dates("2021-02-27", "D"), ["2021-02-28", "2021-03-01"]),
        ("date", dates("2021-03-04", "B")[::-1], ["2021-03-05", "2021-03-08"]),
        ("date", dates("2021-03-07", "W", "%Y%m%d"), ["20210314", "20210321"]),
        ("date", dates("2021-01-31", "ME"), ["2021-02-28", "2021-03-31"]),
        ("date", dates("2021-12-01", "MS", "%b %Y"), ["2022-01-01", "2022-02-01"]),
        ("date", dates("2021-10-01", "QS"), ["2022-01-01", "2022-04-01"]),
        ("date", dates("2021-03-07", "4W"), ["2021-04-04", "2021-05-02"]),
        ("date", dates("2021-03-07 22:00", "h", "%Y-%m-%d %H:%M"), ["2021-03-07 23:00:00", "2021-03-08 00:00:00"]),
        (
            "date",
            dates("2021-03-07 05:00", "h", "%Y-%m-%dT%H:%M+02:00"),
            [f"2021-03-07 0{h}:00:00+02:00" for h in "67"],
        ),
        ("year,month", dates("2021-11-01", "MS", "%Y,%m"), ["2021-12-01", "2022-01-01"]),
        ("year,month,day", dates("2021-03-04", "B", "%Y,%m,%d"), ["2021-03-05", "2021-03-08"]),
        ("date", dates("2021-12-01", "MS", "%Y%m"), ["2022-01-01", "2022-02-01"]),
        ("date", range(40101, 40113), ["40113", "40114"]),
        ("yr,month", dates("2000-03-01", "MS", "%y,%m"), ["2000-04-01", "2000-05-01"]),
        ("date", dates("1977-01-01", "YS", "%d-%b-%y"), ["1978-01-01", "1979-01-01"]),
        ("clock", dates("2021-03-07 09:30", "5min", "%H:%M"), ["09:35:00", "09:40:00"]),
        ("year", range(2000, 2012), ["2012", "2013"]),
        ("t", [step / 10 for step in range(12)], ["1.2", "1.3"]),
        ("date", dates("2021-12-01", "QS", "%m/%y"), ["", ""]),
        ("date", dates("2021-03-07", "D", "%b %d"), ["", ""]),
        ("period", [f"Q{n % 4 + 1} {2019 + n // 4}" for n in range(12)], ["2022-01-01", "2022-04-01"]),
        ("site", ["north"] * 12, ["", ""]),
    ],
)
def test_the_steps_ahead_keep_to_the_calendar(tmp_path, header, times, expected):
    (tmp_path / "in.csv").write_text("\n".join([f"{header},x", *(f"{time},{n % 5}.5" for n, time in enumerate(times))]))
    column = read_column(tmp_path / "in.csv", "x")
    assert labels_ahead(column.times, column.time_unit, column.labels[-1], 2) == expected
