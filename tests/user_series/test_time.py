"""However its time is written and its rows are ordered, a file gives its values oldest first, or is refused."""

import numpy as np
import pandas as pd
import pytest

from icldyn import InputError
from icldyn.config.load import load_config
from icldyn.user_series.column import read_column

VALUES = [float(value) for value in np.random.default_rng(0).permutation(40) + 10]


@pytest.fixture
def read(tmp_path):
    def run(header, rows, *column, **options):
        (tmp_path / "file.csv").write_text("\n".join([header, *rows]))
        return read_column(tmp_path / "file.csv", *column, **options)

    return run


def spelled(pattern, step="D", start="2020-12-20"):
    times = pd.date_range(start, periods=len(VALUES), freq=step)
    return [time.strftime(pattern).format(value, q=time.quarter) for time, value in zip(times, VALUES, strict=True)]


SPELLINGS = [
    *(
        ("date,y", f"{date},{{}}", "D")
        for date in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%Y%m%d")
    ),
    *(
        ("when,y", f"{date},{{}}", "D")
        for date in ('"%b %d, %Y"', "%d-%b-%y", "%d %B %Y", "%Y/%m/%d", '"%a, %d %b %Y"')
    ),
    *(("Month,y", f"{month},{{}}", "MS") for month in ("%b %Y", "%Y-%m", "%b-%y", "%m/%Y", "%B %Y", "%d/%m/%Y")),
    *(("at,y", f"{time},{{}}", "11h") for time in ("%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%S+01:00", "%d/%m/%y %H:%M")),
    *(("period,y", f"{quarter},{{}}", "QS") for quarter in ("%YQ{q}", "%Y Q{q}", "Q{q} %Y", "Q{q}-%y", "{q}Q%y")),
    *(("period,y", f"{week},{{}}", "W") for week in ("%G-W%V", "%G W%V")),
    *(("date,y", f"{date},{{}}", "D") for date in ("%Y年%-m月%-d日", "%Y년 %m월 %d일")),
    ("date,y", "%Y年%m月,{}", "MS"),
    ("timestamp,y", "%s,{}", "h"),
    ("unique_id,ds,y", "a,%Y-%m-%d,{}", "D"),
    ("y,made,day", "{},2024-01-01,%Y-%m-%d", "D"),
    ("Date,Time,y", "%Y-%m-%d,%H:%M,{}", "5h"),
    ("date,hour,y", "%Y-%m-%d,%H,{}", "h"),
    ("date,hour,y", "%Y%m%d,%H,{}", "h"),
    ("Year,Month,y", "%Y,%b,{}", "MS"),
    ("year,quarter,y", "%Y,Q{q},{}", "QS"),
    ("month,day,year,y", "%m,%d,%Y,{}", "D"),
    ("year,y", "%Y,{}", "YS"),
    ("year,quarter,month,y", "%Y,{q},%m,{}", "MS"),
    ("year,quarter,month,week,day,y", "%Y,{q},%m,%W,%d,{}", "3D"),
    ("Year,Period,y", "%Y,M%m,{}", "MS"),
    ("year,doy,y", "%Y,%j,{}", "D"),
    ("unix_ms,y", "%s000,{}", "h"),
    ("y,x", "{},%s", "h"),
    ("week,y", "%Y-%m-%d/2030-01-01,{}", "W"),
    ("week,y", "%d %b %Y - 1 Jan 2030,{}", "W"),
    *(
        ("at,y", f"{time},{{}}", "11h")
        for time in (
            "%a %b %d %H:%M:%S CET %Y",
            "%Y%m%dT%H%M%SZ",
            "%Y-%m-%d_%H-%M-%S",
            "%d %b %Y %I%p",
            "[%d/%b/%Y:%H:%M:%S -0700]",
        )
    ),
    ("year,week,day,y", "%G,%V,%u,{}", "5W"),
    ("year,month,day,y", "%Y,%m,%j,{}", "3D"),
    ("year,month,day,hour,minute,y", "%Y,%m,%d,%H,%M,{}", "700min"),
    ("date,hour,time,y", "%Y-%m-%d,%H,%H:%M,{}", "5h"),
    *(("date,y", f"{date},{{}}", "D") for date in ("%d%m%Y", "%-m%d%Y", "%-d%m%y", "%m%d%y", "%Y%m%d%H%M")),
    *(("date,y", f"{month},{{}}", "MS") for month in ("%Y%m", "%m.%Y", "%YM%m")),
]


@pytest.mark.parametrize(("header", "pattern", "step"), SPELLINGS)
def test_any_order_of_rows_gives_the_oldest_first_and_says_so(read, header, pattern, step):
    rows = spelled(pattern, step)
    shuffled = list(np.random.default_rng(1).permutation(rows))
    found = [read(header, order, "y") for order in (rows, rows[::-1])]
    assert [column.values.tolist() for column in found] == [VALUES, VALUES]
    assert read(header, rows[::-1], "y", last=6).values.tolist() == VALUES[-6:]
    assert "from the last line up" in found[1].notices[0]
    assert not found[0].notices
    # Shuffled, these could as well be other dates.
    if (pattern, step) not in (
        ("%d/%m/%Y,{}", "MS"),
        ("%b-%y,{}", "MS"),
        ("%-d%m%y,{}", "D"),
        ("{},%s", "h"),
        ("%G,%V,%u,{}", "5W"),
    ):
        mixed = read(header, shuffled, "y")
        assert (mixed.values.tolist(), "sorted" in mixed.notices[0]) == (VALUES, True)


SHORT = [
    *((month, "MS") for month in ("%m/%y", "%-m/%y", "%m-%y", "%b%y", "%b %y", "%b", "%B")),
    *((day, "D") for day in ("%m/%d", "%-m/%-d", "%d/%m", "%m-%d", "%d.%m.", "%b %d", "%b-%d", "%-d-%b", "%d %B")),
    *((time, "41h") for time in ("%m/%d %H:%M", "%b %d %H:%M:%S")),
    ("FY%Y", "YS"),
]


@pytest.mark.parametrize("start", ["1999-12-10", "2021-02-10", "2024-02-10"])
@pytest.mark.parametrize(("pattern", "step"), SHORT)
def test_short_dates_give_the_oldest_first_through_a_new_year_or_a_leap_day(read, pattern, step, start):
    rows = spelled(pattern + ",{}", step, start)
    found = [read("date,y", order, "y") for order in (rows, rows[::-1])]
    assert [column.values.tolist() for column in found] == [VALUES, VALUES]
    assert (found[0].notices, "from the last line up" in found[1].notices[0]) == ([], True)


@pytest.mark.parametrize("pattern", ["%m/%d", "%m/%y", "%b"])
def test_short_dates_are_never_sorted_by(read, pattern):
    rows = spelled(pattern + ",{}", "D" if "%d" in pattern else "MS")
    rows[3], rows[5] = rows[5], rows[3]
    with pytest.raises(InputError, match="--time none"):
        read("date,y", rows)
    assert read("date,y", rows, time="none").values.tolist() == [float(row.split(",")[1]) for row in rows]


@pytest.mark.parametrize(
    ("header", "pattern", "step"),
    [("month,season", "%b,FY%Y", "MS"), ("date,at", "%m/%d,%H:%M", "6h")],
)
def test_the_rest_of_a_short_date_is_not_taken_for_the_name_of_a_series(read, header, pattern, step):
    assert read(f"{header},y", spelled(pattern + ",{}", step)).values.tolist() == VALUES


def test_one_odd_label_does_not_hide_the_order_of_short_dates(read):
    rows = spelled("%b\u00a0%d,{}")
    rows[7] = rows[7].replace(",", " (est.),")
    assert read("date,y", rows[::-1]).values.tolist() == VALUES


def test_a_first_row_with_a_word_for_its_date_is_not_dropped_in_silence(read):
    with pytest.raises(InputError, match="line 2 starts with 'Today'"):
        read("date,y", ["Today,99", *spelled("%Y-%m-%d,{}")[::-1]], "y")


def test_a_fiscal_year_is_one_series_beside_its_quarters(read):
    rows = [f"{2010 + i // 4}/{11 + i // 4},Q{i % 4 + 1},{value}" for i, value in enumerate(VALUES)]
    assert [read("fy,quarter,y", order).values.tolist() for order in (rows, rows[::-1])] == [VALUES, VALUES]


@pytest.mark.parametrize(("header", "pattern"), [("month", "%b"), ("when", "%m/%y")])
def test_series_one_after_another_are_refused_though_their_dates_are_short(read, header, pattern):
    rows = [f"{row},{shop}" for shop in "ab" for row in spelled(pattern + ",{}", "MS")[:12]]
    with pytest.raises(InputError, match="several series, told apart by shop"):
        read(f"{header},y,shop", rows)


def test_repeats_and_gaps_are_reported_and_do_not_hide_the_order(read):
    rows = spelled("%Y-%m-%d,{}")
    found = read("date,y", [*rows[:5], rows[4], *rows[20:]][::-1])
    assert found.values.tolist() == [*VALUES[:5], VALUES[4], *VALUES[20:]]
    assert "repeated in 1 of its rows, first 2020-12-24" in found.notices[1]
    assert "gaps in its times: 1, the longest from 2020-12-24 to 2021-01-09" in found.notices[2]


@pytest.mark.parametrize(("header", "pattern"), [("hour", "%H"), ("clock", "%H:%M")])
def test_an_hour_beside_a_whole_timestamp_is_not_counted_twice(read, header, pattern):
    rows = spelled(f"%Y-%m-%d %H:%M,{pattern},{{}}", "h")
    found = read(f"datetime,{header},y", [*rows[:3], *rows[2:]], "y")  # as when the clocks go back
    assert found.values.tolist() == [*VALUES[:3], *VALUES[2:]]
    assert ["repeated in 1 of" in notice for notice in found.notices] == [True]


@pytest.mark.parametrize(
    ("header", "pattern"),
    [("date", "%m/%d/%y"), ("date", "%d-%b-%y"), ("date", "%b-%y"), ("date", "%m%d%y"), ("yr", "%y")],
)
def test_years_of_two_digits_run_on_through_the_century(read, header, pattern):
    rows = spelled(pattern + ",{}", "18MS", "1958-03-01")
    assert [read(f"{header},y", order, "y").values.tolist() for order in (rows, rows[::-1])] == [VALUES, VALUES]
    with pytest.raises(InputError, match="several series"):
        read(f"{header},y,shop", [f"{row},{shop}" for shop in "ab" for row in rows], "y")


@pytest.mark.parametrize(
    ("header", "pattern", "step"),
    [
        ("YY,MM,DD,hh,mm", "%Y,%m,%d,%H,%M", "10min"),
        ("date,time", "%Y%m%d,%H%M", "6h"),
        ("year,month,date", "%Y,%m,%d", "W"),
    ],
)
def test_a_finer_time_is_not_taken_for_the_name_of_a_series(read, header, pattern, step):
    rows = spelled(pattern + ",{}", step)
    assert [read(f"{header},y", order, "y").values.tolist() for order in (rows, rows[::-1])] == [VALUES, VALUES]


@pytest.mark.parametrize("pattern", ["%d", "%d.%m"])
def test_a_day_of_the_month_goes_round(read, pattern):
    rows = spelled(pattern + ",{}")
    assert [read("date,y", order).values.tolist() for order in (rows, rows[::-1])] == [VALUES, VALUES]


def test_a_blank_among_dates_with_no_separators_leaves_them_dates(read):
    rows = spelled("%Y%m%d,{}")
    found = read("date,y", [*rows[:-2], f"NA,{VALUES[-2]}", rows[-1]])
    assert (found.values.tolist(), found.time_unit, found.notices) == (VALUES, "date", [])


@pytest.mark.parametrize("place", [0, len(VALUES)])
def test_a_mean_with_no_date_above_or_below_the_rows_is_refused(read, place):
    rows = spelled("%Y-%m-%d,{}")
    rows.insert(place, f",{np.mean(VALUES)}")
    with pytest.raises(InputError, match=f"line {place + 2} has no time in date, and may be a total"):
        read("date,y", rows)


@pytest.mark.parametrize("years", [1, -1])
@pytest.mark.parametrize("periods", [1, -1])
def test_years_and_their_periods_may_each_rise_or_fall(read, years, periods):
    rows = np.reshape(spelled("%Y,{q},{}", "QS", "1965-01-01"), (-1, 4))[::years, ::periods]
    assert read("year,period,y", rows.ravel(), "y").values.tolist() == VALUES


def test_falling_years_with_nothing_to_order_their_rows_are_refused(read):
    rows = spelled("%Y,{}", "QS", "1965-01-01")[::-1]
    with pytest.raises(InputError, match=r"nothing orders the rows that share a time.* --time reversed"):
        read("year,y", rows, "y")
    assert read("year,y", rows, "y", time="reversed").values.tolist() == VALUES


def test_a_number_that_may_not_be_a_time_is_sorted_by_only_when_named(read):
    rows = [f"{value},{index}" for index, value in enumerate(VALUES)]
    with pytest.raises(InputError, match=r"t looks like a time, but does not rise.* --time t;"):
        read("t,y", rows, "y")
    assert read("t,y", rows, time="T").values.tolist() == np.argsort(VALUES).tolist()
    assert read("clock,y", spelled("%H:%M,{}", "h")).values.tolist() == VALUES  # it goes round
    assert read("date,y", spelled("%Y-%m-%d,{}")[::-1], time="none").values.tolist() == VALUES[::-1]


@pytest.mark.parametrize("interleaved", [True, False])
@pytest.mark.parametrize(("time", "shops"), [("date", ("north", "south")), ("date", ("1", "2")), ("t", ("a", "b"))])
def test_several_series_are_refused_until_one_is_picked(read, interleaved, time, shops):
    times = spelled("%Y-%m-%d") if time == "date" else range(40)
    both = [[f"{t},{shop},{v + 900 * i}" for t, v in zip(times, VALUES, strict=True)] for i, shop in enumerate(shops)]
    rows, header = list(np.ravel(both, "F" if interleaved else "C")), f"{time},shop,y"
    with pytest.raises(InputError, match=f"several series, told apart by shop.*--where shop={shops[0]}"):
        read(header, rows, "y")
    assert read(header, rows, where={"shop": shops[0]}).values.tolist() == VALUES
    with pytest.raises(InputError, match=f"no row has east in shop, which holds {', '.join(shops)}"):
        read(header, rows, where={"shop": "east"})


def test_two_columns_can_tell_series_apart(read):
    rows = [row for key in ("a,x", "a,z", "b,x", "b,z") for row in spelled(f"%Y-%m-%d,{key},{{}}")]
    with pytest.raises(InputError, match="--where shop=a --where item=x"):
        read("date,shop,item,y", rows)
    assert read("date,shop,item,y", rows, where={"shop": "b", "item": "z"}).values.tolist() == VALUES


@pytest.mark.parametrize(
    ("dates", "options", "message"),
    [
        (["01/02/2021", "02/01/2021", "03/03/2021", "01/01/2021", "02/03/2021", "03/02/2021"], {}, "day first"),
        (["2021-01-03", "2021-01-01", "NA", "2021-01-04", "2021-01-02", "2021-01-05"], {}, "line 4 has no time"),
        (list("abcdef"), {"time": "date"}, "line 2: 'a' in date cannot be read"),
        (list("abcdef"), {"time": "day"}, "no column day. It has: date, y"),
        (list("abcdef"), {"time": "y", "column": "y"}, "both the values and their times"),
    ],
)
def test_an_order_that_cannot_be_told_is_refused(read, dates, options, message):
    with pytest.raises(InputError, match=message):
        read("date,y", [f"{date},{value}" for date, value in zip(dates, VALUES, strict=False)], **options)


def test_a_column_that_only_looks_like_dates_does_not_order_the_rows(read):
    for other in ("{}th", "{} kg", "losses/brownian.h5#kl[1:3{}]"):
        assert (
            read("size,y", [f"{other.format(int(value) % 9 + 4)},{value}" for value in VALUES], "y").values.tolist()
            == VALUES
        )


@pytest.mark.parametrize("pattern", ["Mär %Y", "%d. März %Y", "%Y-13-45", "févr.-%y"])
def test_times_that_cannot_be_read_are_refused_until_the_order_is_given(read, pattern):
    rows = [f"{row},{count}" for count, row in enumerate(spelled(pattern + ",{}", "YS")[::-1])]
    with pytest.raises(InputError, match=r"line 2: .* cannot be read as a time.* --time-format.* --time reversed"):
        read("when,y,step", rows, "y")
    assert read("when,y,step", rows, "y", time="reversed").values.tolist() == VALUES


def test_a_format_reads_what_no_rule_does(read):
    rows = spelled("day %j of %Y,{}")[::-1]
    assert read("when,y", rows, time_format="day %j of %Y").values.tolist() == VALUES


@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%d-%m-%Y %H:%M", "%d/%m/%y"])
def test_the_firsts_of_twelve_months_could_be_twelve_days(read, pattern):
    rows = spelled(pattern + ",{}", "MS", "2021-01-01")[:12]
    with pytest.raises(InputError, match=f"--time-format {pattern[:8]} or"):
        read("date,y", rows)
    for spelling in (pattern, pattern[:8]):
        assert pd.Timestamp(read("date,y", rows, time_format=spelling).times[-1], unit="s") == pd.Timestamp(
            "2021-12-01"
        )


@pytest.mark.parametrize("step", ["1min", "30min", "h"])
@pytest.mark.parametrize("zone", ["", " %Z", "%z"])
def test_an_hour_that_comes_twice_is_left_in_place(read, step, zone):
    times = pd.date_range("2021-11-07 00:00", periods=200, freq=step, tz="America/New_York")
    rows = [f"{time:%Y-%m-%d %H:%M{zone}},{index % 7}" for index, time in enumerate(times)]
    for order in (rows, rows[::-1]):
        found = read("time,y", order)
        assert found.values.tolist() == [index % 7 for index in range(200)]
        assert not [notice for notice in found.notices if "fall" not in notice]


def test_weekends_are_no_gaps(read):
    assert not read("date,y", spelled("%Y-%m-%d,{}", "B")).notices


@pytest.mark.parametrize("head", ["{}", "X{}", "{0} [YR{0}]", "{}-06-30", "{}Q1", "sales_{}"])
@pytest.mark.parametrize("step", [1, -1])
def test_time_across_the_columns_is_read_once_a_row_is_picked(read, head, step):
    heads = ",".join(head.format(year) for year in range(1980, 2020)[::step])
    rows = [
        f"{name},kg," + ",".join(str(value + more) for value in VALUES[::step]) for name, more in (("a", 9), ("b", 0))
    ]
    for column in ([], ["5"]):
        with pytest.raises(InputError, match=r"across its columns.* --where name=a"):
            read(f"Source,Bank\n\nname,unit,{heads}", rows, *column)
    assert read(f"Source,Bank\n\nname,unit,{heads}", rows, where={"name": "b"}).values.tolist() == VALUES


@pytest.mark.parametrize("name", ["Index", "Steps", "Hours", "Days", "id", "T", "total"])
@pytest.mark.parametrize("dated", [True, False])
def test_a_measurement_with_a_name_like_a_times_is_a_choice_too(read, name, dated):
    first = VALUES if name == "T" else np.cumsum(VALUES)
    rows = [f"{row * dated}{one},{value}" for row, one, value in zip(spelled("%Y-%m-%d,"), first, VALUES, strict=True)]
    with pytest.raises(InputError, match=f"--column.*: {name}, y"):
        read("date," * dated + f"{name},y", rows)


@pytest.mark.parametrize("where", ["shop=north", ["shop=north"], {"shop": "north"}])
def test_the_workflow_takes_the_same_keys(where):
    data = load_config(
        {"dynamics": {"data": {"sales": {"file": "f.csv", "time": "date", "where": where}}}}
    ).dynamics.data
    assert (data["sales"].time, data["sales"].where) == ("date", {"shop": "north"})
