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
        ("date", dates("2021-12-01", "QS", "%m/%y"), ["2022-01-01", "2022-04-01"]),
        ("date", dates("2021-03-07", "D", "%b %d"), ["", ""]),
        ("period", [f"Q{n % 4 + 1} {2019 + n // 4}" for n in range(12)], ["2022-01-01", "2022-04-01"]),
        ("date", dates("2021-10-29", "BME"), ["2021-11-30", "2021-12-31"]),
        ("date", dates("2021-04-01", "BMS"), ["2021-05-03", "2021-06-01"]),
        ("date", dates("2021-02-15", "SMS"), ["2021-03-01", "2021-03-15"]),
        ("date", dates("2021-03-05", "WOM-1FRI"), ["2021-04-02", "2021-05-07"]),
        ("date", dates("2021-03-04", pd.offsets.CDay(weekmask="Tue Thu")), ["2021-03-09", "2021-03-11"]),
        ("date", [f"2020-{m:02}-{min(30, 29 + (m != 2))}" for m in range(2, 13)], ["2021-01-30", "2021-02-28"]),
        ("date", [f"2021-03-{day:02}" for day in (1, 2, 5, 6, 7, 12, 13, 19, 21, 26)], ["", ""]),
        (
            "time",
            [f"2021-03-{day:02} {hour}:00" for day in (4, 5, 8, 9, 10, 11, 12) for hour in (10, 11, 14)],
            ["2021-03-15 10:00:00", "2021-03-15 11:00:00"],
        ),
        *(
            (
                "time",
                dates("2021-03-07 22:00", "h", f"%Y-%m-%d %H:%M{zone}"),
                [f"2021-03-07 23:00:00{kept}", f"2021-03-08 00:00:00{kept}"],
            )
            for zone, kept in {
                "Z": "+00:00",
                " UTC": "+00:00",
                " UTC+2": "+02:00",
                " -0530": "-05:30",
                " CET": " CET",
                " Asia/Tokyo": " Asia/Tokyo",
            }.items()
        ),
        (
            "time",
            pd.date_range(end="2021-04-02", periods=12, tz="Europe/Berlin"),
            ["2021-04-03 00:00:00+02:00", "2021-04-04 00:00:00+02:00"],
        ),
        (
            "date,hour",
            [f"2021-03-0{d},{h}" for d in (1, 2) for h in range(1, 25)],
            [f"2021-03-03 0{h}:00:00" for h in "12"],
        ),
        ("month", dates("2021-12-01", "MS", "%Y.%m"), ["2022-01-01", "2022-02-01"]),
        ("month", [time.rstrip("0") for time in dates("2021-12-01", "MS", "%Y.%m")], ["2022-01-01", "2022-02-01"]),
        ("date", dates("2021-12-01", "MS", "%b-%y"), ["2022-01-01", "2022-02-01"]),
        ("year", [f"{2022 + month / 12:.2f}" for month in range(12)], ["2023.00", "2023.08"]),
        ("year", [f"{year}/{year - 1999:02}" for year in range(2000, 2012)], ["", ""]),
        ("timestamp", range(1614556800000, 1614556800012), ["1614556800012", "1614556800013"]),
        ("time", [f"1614556800.{ms:03}" for ms in range(12)], ["1614556800.012", "1614556800.013"]),
        ("t", [step * 0.1 for step in range(12)], ["1.2", "1.3"]),
        ("t", [0, 0.3, 1.1, 1.2, 2.9, 3.0, 4.4], ["", ""]),
        ("site", ["north"] * 12, ["", ""]),
    ],
)
def test_the_steps_ahead_keep_to_the_calendar(tmp_path, header, times, expected):
    (tmp_path / "in.csv").write_text("\n".join([f"{header},x", *(f"{time},{n % 5}.5" for n, time in enumerate(times))]))
    column = read_column(tmp_path / "in.csv", "x")
    assert labels_ahead(column.times, column.time_unit, column.labels[-1], 2) == expected
