"""Files as people save them: each gives the clean file's values, or a message with the cause and the line."""

import csv
import gzip
import io
import itertools
import random
import re

import numpy as np
import pandas as pd
import pytest

from icldyn import InputError
from icldyn.user_series import files
from icldyn.user_series.column import MOST_STATES, read_column

REAL = {"co2.csv": "co2", "sunspots.csv": "SUNACTIVITY", "seattle-weather.csv": "temp_min"}
NUMBER = re.compile(r"-?\d+(\.\d+)?")


@pytest.fixture
def read(tmp_path):
    def run(content, *column, **options):
        (tmp_path / "file.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_column(tmp_path / "file.csv", *column, **options)

    return run


def respell(rows, column, rng):
    """The table with a random choice of every habit, and the column's name or number in it."""
    separator, decimal = rng.choice([",", ";", "\t", "|", ", ", "  "]), rng.choice(".,")
    group = rng.choice(["", "", ",."[decimal == ","], "\u00a0", "'", *([" "] if separator != "  " else [])])
    place, headed, quoted = rows[0].index(column), rng.random() < 0.75, rng.random() < 0.25
    blank = rng.choice(["NA", "NaN", "#N/A", *([""] if separator != "  " else [])])

    def spell(text, index):
        if index and NUMBER.fullmatch(text):
            text = f"{float(text) * 1000:,.1f}".translate({ord(","): group, ord("."): decimal})
        text = text or blank
        return f'"{text}"' if quoted or ("," in text and "," in separator) else text

    lines = [separator.join(spell(text, index) for index, text in enumerate(row)) for row in rows[1:]]
    for extra in rng.sample(["", "", "   ", "# checked, twice; 12"], 2):
        lines.insert(rng.randrange(len(lines)), extra)
    case = rng.choice([str.upper, str.lower, str.title, " {} ".format])
    above = rng.sample(["Température, °C", "# source: NOAA, 2001", "", "Records 1958-2001", 'The "long" series'], 2)
    above = above if headed else [line for line in above if "," not in line]
    lines = [*above, *([separator.join(map(case, rows[0]))] if headed else []), *lines, *rng.choice([[], ["", "End"]])]
    text = rng.choice(["\n", "\r\n", "\r"]).join([*lines, *[""] * rng.randrange(3)])
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
    return text.encode(encoding), column if headed else str(place + 1)


@pytest.mark.parametrize("name", REAL)
def test_many_spellings_of_real_files_give_the_same_values(shared_data, read, name):
    with (shared_data / "series" / name).open(newline="") as stream:
        rows = list(csv.reader(stream))
    place = rows[0].index(REAL[name])
    clean = np.array([float(row[place] or "nan") for row in rows[1:]])
    np.testing.assert_array_equal(read_column(shared_data / "series" / name, REAL[name]).values, clean)
    refused = []
    for seed in range(100):
        content, column = respell(rows[:121], REAL[name], random.Random(seed))
        try:
            found = read(content, *([column] if len(rows[0]) > 2 else []))
        except InputError as error:
            refused.append((seed, str(error)))
        else:
            np.testing.assert_allclose(found.values, clean[:120] * 1000, err_msg=f"seed {seed}")
    assert all("could be cut at its commas or at its spaces" in message for _, message in refused), refused
    assert len(refused) <= 5


VALUES = [1.5, 20.25, -3.0, 1234.5, 0.5, 6.0]


def lines(pattern, values=VALUES):
    return "".join(
        pattern.format(i=index + 1, v=value, c=str(value).replace(".", ",")) + "\n"
        for index, value in enumerate(values)
    )


@pytest.mark.parametrize(
    "content",
    [
        lines("{v}"),
        "value\n" + lines("{v:e}"),
        "Wert\n" + lines("{c}"),
        "My title\n\nmean value\n" + lines("{v}\n"),
        "total\n" + lines("{v:,}"),
        "# t,x\n" + lines("{i},{v}"),
        "sep=;\nt;x\n" + lines("{i};{c}"),
        ",x\n" + lines("{i},{v}"),
        "t,x,\n" + lines("{i},{v},"),
        "Title,,\nStation,12345\nt,x,note\n(s),(m),\n" + lines('{i},{v},"a, b\nc"'),
        "when x\n" + lines("2020-01-0{i} {c}"),
        "when,x\n" + lines("{i} Jan 2020,{v}"),
        "when,x\n" + lines("Jan 202{i},{v}"),
        ",".join(map(str, VALUES)),
        "site,x\n" + lines("north,{v}"),
        "t,x\n" + lines("{i},{v}").replace("-3", "−3"),
        "date,x\n" + "".join(reversed(lines("1{i}/01/2020,{v}").splitlines(True))),
        "t,x\n" + lines("{i},{v}").replace("\n3,", "\n,\n3,"),
    ],
)
def test_other_layouts(read, content):
    assert read(content).values.tolist() == VALUES


@pytest.mark.parametrize("header", ["", "a,b\n"])
@pytest.mark.parametrize("odd", ["NA,2", "NA,NA", "2020-01,2"])
def test_an_odd_first_or_last_row_is_kept(read, header, odd):
    assert len(read(f"{header}{odd}\n{lines('{v},2')}{odd}\n", "2").values) == 8 - (odd == "NA,NA")
    assert len(read(f"a,b\n,2\n{lines('{v},2')},2\n", "a").values) == 7


def test_missing_values_keep_their_rows(read):
    found = read('x\n""\n1\nNA\n-999\n2\n3\n""\n-999\n', missing=["-999.0"])
    np.testing.assert_array_equal(found.values, [np.nan, 1, np.nan, np.nan, 2, 3])
    assert found.lines == [2, 3, 4, 5, 6, 7]
    assert found.notices == ["the blank rows at its end, from line 8 to line 9, are left out"]


@pytest.mark.parametrize("code", [-999, 9999.9])
def test_a_usual_code_for_a_missing_value_is_a_value_only_among_its_like_or_when_told(read, code):
    with pytest.raises(InputError, match=f"line 3: {code} .* --missing {code} .* --missing none"):
        read(content := lines("{v}", [1, 2, code, 4, 5, 6]))
    assert read(content, missing=["none"]).values[2] == code
    assert read(lines("{v}", code * np.array([0.5, 0.7, 1, 0.8, 0.9, 0.6]).round(1)), decimal=".").values[2] == code


LEVELS = (15 + 5 * np.sin(np.arange(60) / 5)).round(1).tolist()


@pytest.mark.parametrize(
    "codes",
    [[-999, -999.9], [-99], [-32768], [65535], [1e20], [9.96921e36], [-999.25], [-1], [417.3, 417.3], [-9999, 9999]],
)
def test_a_value_that_cannot_be_data_is_refused_and_the_advice_leaves_it_out(read, codes):
    content = "t,x\n" + lines("{i},{v}", [*LEVELS[:30], *codes, "M", *LEVELS[30:]])
    with pytest.raises(InputError, match=r"line 32: .* lies far from the rest") as refusal:
        read(content, missing=["M"])
    advised = re.findall(r"--missing (-?\d[^ ,]*)", str(refusal.value))
    expected = [*LEVELS[:30], *[np.nan] * (len(codes) + 1), *LEVELS[30:]]
    np.testing.assert_array_equal(read(content, missing=["M", *advised]).values, expected)
    assert read(content, missing=["M", "none"]).values[30] == codes[0]


@pytest.mark.parametrize("values", [LEVELS, [3.5, 9.25, 0.5, 7.0, 12.5, 4.0]])
def test_a_total_below_a_single_column_is_refused(read, values):
    with pytest.raises(InputError, match=f"line {len(values) + 1}: .* like a total"):
        read(lines("{v:.2f}", [*values, sum(values)]))


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).standard_cauchy(500).round(4),
        np.random.default_rng(0).lognormal(0, 2, 500).round(2),
        [*LEVELS[:30], 417.3, *LEVELS[30:]],
        [0] * 40 + [0.3, 0.3, 0.5, 0, 20],
        [0, 0, 101.5, 102.5, 0, 101, 103] * 5,
        [2**power for power in range(17)],
        [10.0**-power for power in range(17)],
        [-1, 1, 1] * 5,
    ],
)
def test_true_extremes_are_read(read, values):
    assert read("t,x\n" + lines("{i},{v}", values)).values.tolist() == list(values)


def test_every_stretch_of_real_rain_is_read(shared_data, read):
    rain = pd.read_csv(shared_data / "series/seattle-weather.csv").precipitation.tolist()
    for start in range(0, len(rain) - 60, 20):
        assert read(lines("{v}", rain[start : start + 60])).values.tolist() == rain[start : start + 60]
    with pytest.raises(InputError, match="--missing -99 "):
        read(lines("{v}", [*rain[:100], -99, *rain[100:]]))


def test_a_point_among_larger_whole_numbers_may_group_thousands(read):
    content = "t,x\n" + lines("{i},{v}", ["966", "1.057", "1.120", "987", "1.300", "1.246"])
    with pytest.raises(InputError, match=r"1\.057 could be 1\.057 or 1057"):
        read(content)
    assert read(content, decimal=",").values.tolist() == [966, 1057, 1120, 987, 1300, 1246]
    assert read("t,x\n" + lines("{i},{v}", [1.125, 2, 3.375, 4, 1.875, 3])).values[0] == 1.125


def test_a_code_does_not_hide_a_value_with_the_same_digits(read):
    assert read(lines("{v}", [9.5, 9.999, 9.25, 9.75, 10.5, 9.5]), missing=["9999"]).values[1] == 9.999


def test_a_sheet_of_notes_is_passed_over(read):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as book:
        pd.DataFrame({"Read me": ["Measured in 2021"]}).to_excel(book, sheet_name="notes", index=False)
        pd.DataFrame({"x": VALUES}).to_excel(book, sheet_name="data", index=False)
    assert read(content.getvalue()).values.tolist() == VALUES


def test_neither_prose_nor_a_row_of_tickers_names_the_columns(read):
    with pytest.raises(InputError, match="It has no header"):
        read("# Monthly means here\n# average\n" + lines("2021 {i} {v}"), "monthly")
    assert read("Price,Close,High\nTicker,XYZ,XYZ\nDate,,\n" + lines("2021-03-0{i},{v},9"), "2").name == "Close"


@pytest.mark.parametrize(
    ("content", "message", "options", "expected"),
    [
        ("t;x\n" + lines("{i};{i}.234"), r"line 2: 1.234 could be 1.234 or 1234", {"decimal": ","}, 1234),
        ("t,x\n" + lines('{i},"{i},234"'), r"line 2: 1,234 could be 1234 or 1.234", {"decimal": "."}, 1234),
        ("x\n987\n" + lines("{i}.234"), r"line 3: 1.234 could be", {"decimal": "."}, 987),
        (lines("170{i},5"), r"line 1 could be the number 1701,5 or 2 cells", {"separator": "none"}, 1701.5),
        ("Spots\n" + lines("170{i},{i}"), r"line 2 could be the number 1701,1", {"separator": ",", "column": "2"}, 1),
        ("x\n7\n\n" + lines("{v}"), "line 3 is empty", {"blank_lines": "skip"}, 7),
        ("a,b\n7,1\n,\n" + lines("{v},2"), "name the column .* a, b", {"column": "A", "blank_lines": "missing"}, 7),
        ("t,x\n" + lines("{i},{v}") + "7,gap\n", "line 8: 'gap' in x", {"missing": ["gap"]}, 1.5),
        ("x,x\n" + lines("{v},7"), "name the column", {"column": "2"}, 7),
        (
            "Rig\t2\n***End***\t\nt\tx\ty\tComment\n" + lines("{i}\t{v}\t9"),
            "line 3 names 4 columns, .* --header-line 3",
            {"header_line": 3, "column": "x"},
            1.5,
        ),
        (
            "yyyy  mm  x\n" + lines("2021  {i}  {v}") + "2021  7  8.5  Provisional\n",
            "line 8 has 4 cells, .* 'Provisional', .* --header-line",
            {"header_line": 1, "column": "x"},
            1.5,
        ),
    ],
)
def test_what_is_ambiguous_is_refused_until_an_option_settles_it(read, content, message, options, expected):
    with pytest.raises(InputError, match=message):
        read(content)
    assert read(content, **options).values[0] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column of numbers"),
        (b"PK\x03\x04\x14\x00\x06\x00", "cannot be read as one"),
        (gzip.compress(lines("{v}").encode(), mtime=0), "not text"),
        ("t,x\n" + lines("2021-03-0{i},${v}"), r"Take the \$ off"),
        (lines('{{"t": {i}, "y": {v}}}'), "it is JSON"),
        ("12.5\n,1\n", "line 2 has 2 cells"),
        ("x\n1\n2\n", "at least 6 rows"),
        ("t,x\n" + lines("{i},{v}") + "Total,1259.75\n", "line 8 starts with 'Total'"),
        ("t,x\n" + lines("{i},{v}") + "t,x\n" + lines("{i},{v}"), "line 8 starts with 't'"),
        ("t,x\n" + lines("{i},{v}").replace("1234.5", "1,234.5"), "line 5 has 3 cells"),
        ("t,x\n" + lines("{i},{c}"), "line 1 names 2 columns"),
        ("t,x,note\n" + lines("{i},{v},a").replace(",20.25", ""), "line 3 has 2 cells"),
        ("t;x\n" + lines("{i};{c}").replace("0,5", "0.5"), "line 6: '0.5'"),
        ("t,x\n0,12*\n" + lines("{i},{v}"), r"line 2: '12\*'"),
        *((f"x\n{bad}\n" + lines("{v}"), "line 2") for bad in ("inf", "1e999", "#DIV/0!", "about 5", "5*")),
        ("x\n" + lines("{v}") + "oops\n", "line 8: 'oops'"),
        ("year\n" + lines("170{i}"), "name the column"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_stray_quote_swallows_no_row(read):
    content = "t,x,note\n" + lines("{i},{v},a").replace("25,a", '25,"a').replace("-3.0,a", '-3.0,a"')
    assert read(content).values.tolist() == VALUES


def test_the_size_limits(read, monkeypatch):
    for rows in (MOST_STATES + 1, 4 * MOST_STATES):
        content = "".join(f"{value}.5\n" for value in itertools.islice(itertools.cycle(range(7)), rows))
        with pytest.raises(InputError, match="the limit is 20,000"):
            read(content)
    assert read(content, last=7).lines == list(range(rows - 6, rows + 1))
    monkeypatch.setattr(files, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="MB, and the limit"):
        read(content, last=7)


def test_a_named_header_passes_over_no_number_and_must_fit(read):
    with pytest.raises(InputError, match="line 5 has 3 cells"):
        read("t,x\n" + lines("{i},{v}").replace("1234.5", "1,234.5"), header_line=1)
    with pytest.raises(InputError, match="line 1 names 2 columns, but the rows below it have 3"):
        read("# monthly days\n" + lines("2021 {i} {v}"), "monthly", header_line=1)
    with pytest.raises(InputError, match="line 90 is empty or past the end"):
        read(lines("{v}"), header_line=90)


@pytest.mark.parametrize("name", ["x", "Température °C", "µg/m³", "Größe"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("end", ["", "\n"])
def test_names_keep_their_letters_in_every_encoding(read, name, encoding, end):
    found = read((f"t;{name}\n" + lines("{i};{c}") + end).encode(encoding))
    assert (found.name, found.values.tolist()) == (name, VALUES)


def test_the_numbers_in_a_file_do_not_sway_its_encoding(read):
    rng = random.Random(0)
    for _ in range(150):
        name, minus = rng.choice(["x", "débit", "°C", "€"]), rng.choice("-−")
        values = [round(rng.gauss(0, 5), rng.choice([1, 2, 12])) for _ in range(rng.choice([10, 60]))]
        text = "\n".join([name, *(f"{value:.12f}".rstrip("0").replace("-", minus) + "0" for value in values)])
        found = read(text.encode(rng.choice(["utf-8", "cp1252"]) if minus == "-" else "utf-8"))
        assert (found.name, found.values.tolist()) == (name, values)
    values = [i * 7 % 13 + 0.1 * i for i in range(60)]
    assert read("\n".join(map(str, ["x", *values]))).values.tolist() == values


@pytest.mark.parametrize(("name", "encoding"), [("Teplota ť", "cp1250"), ("気温、度", "shift_jis"), ("Цена", "cp1251")])
def test_another_code_page_loses_no_number(read, name, encoding):
    assert read((f"t,{name}\n" + lines("{i},{v}")).encode(encoding)).values.tolist() == VALUES


FRAME = pd.DataFrame({"day": pd.date_range("2021-03-01", periods=7), "x": [0.1 + 0.7, 1.234, np.nan, 1e-9, 5, 6, 7]})


def saved(write):
    write(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    "write",
    [
        FRAME.to_parquet,
        FRAME.set_index("day").to_parquet,
        FRAME[::-1].to_parquet,
        lambda file: FRAME[::-1].to_excel(file, index=False),
        lambda file: FRAME.to_excel(file, index=False, startrow=3, startcol=1),
    ],
)
def test_excel_and_parquet_give_the_values_and_dates_that_they_hold(read, write):
    found = read(saved(write))
    np.testing.assert_allclose(found.values, FRAME.x, rtol=1e-15)
    assert (found.name, found.labels[0], found.labels[-1]) == ("x", "2021-03-01", "2021-03-07")


def test_a_parquet_files_unnamed_index_of_falling_years_orders_it(read):
    found = read(saved(pd.DataFrame({"x": VALUES[::-1]}, [2020 - back for back in range(len(VALUES))]).to_parquet))
    assert (found.values.tolist(), found.labels[-1]) == (VALUES, "2020")


def test_of_several_sheets_one_must_be_named_and_its_rows_are_the_lines(read):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as book:
        FRAME.assign(x=0).to_excel(book, sheet_name="draft", index=False)
        FRAME[["x"]].to_excel(book, sheet_name="2021", index=False, startrow=2)
    with pytest.raises(InputError, match=r"--sheet.*draft, 2021"):
        read(content.getvalue())
    found = read(content.getvalue(), sheet="2021")
    assert found.lines == list(range(4, 11))
    np.testing.assert_allclose(found.values, FRAME.x, rtol=1e-15)


@pytest.mark.parametrize("mark", ".,")
def test_thousands_that_lost_their_last_zeros_prove_no_decimal_mark(read, mark):
    content = "t;x\n" + lines("{i};{v}", [966, 1.057, 1.12, 998, 1.203, 1.2]).replace(".", mark)
    with pytest.raises(InputError, match=f"line 4: .* could be 1120 .* --decimal {mark}"):
        read(content)
    assert read(content, decimal=mark).values[2] == 1.12
    for values in ([966, 1.057, 0.12, 998, 1.203, 1.2], [9, 1.057, 1.12, 3, 1.203, 1.2]):
        assert read("t;x\n" + lines("{i};{v}", values).replace(".", mark)).values.tolist() == values


YEARS = np.random.default_rng(0).uniform(10, 20, (8, 12)).round(2)
YEAR, TOTAL, MEAN = YEARS[0], YEARS[0].sum(), YEARS[0].mean()


@pytest.mark.parametrize(
    ("values", "line"),
    [
        ([*YEAR, TOTAL, MEAN], 13),
        ([*YEAR, MEAN, TOTAL, YEAR.std()], 14),
        ([TOTAL, *YEAR], 1),
        ([-TOTAL, -MEAN, *-YEAR], 1),
        (np.c_[YEARS, YEARS.sum(1)].ravel()[:-3], 13),
        (np.c_[YEARS[:, :3], YEARS[:, :3].sum(1)].ravel()[:-1], 4),
        ([YEARS.sum(), *np.c_[YEARS.sum(1), YEARS].ravel()], 1),
    ],
)
def test_a_total_is_refused_wherever_it_stands(read, values, line):
    with pytest.raises(InputError, match=f"line {line}: .* like a total"):
        read(lines("shop,{v:.2f}", values))


def test_a_far_value_with_no_time_is_refused_and_a_near_one_is_read(read):
    rows = [f"2021-{month:02}-01,{value}\n" for month, value in enumerate(YEAR, 1)]
    with pytest.raises(InputError, match=r"line 7: 57\.3 .* like a total"):
        read("".join([*rows[:6], ",57.3\n", *rows[6:]]))
    assert read("".join([*rows[:6], ",21.3\n", *rows[6:]])).values[6] == 21.3


@pytest.mark.parametrize(
    "values",
    [
        [-1, 0, 1, 1, 0, -1] * 8 + [-1, -1],
        [49] * 20 + [59] * 20 + [99] * 20,
        [5.25] * 30 + [5.5] * 20 + [0.25] * 20,
        [2**power for power in range(30)],
    ],
)
def test_settings_and_growths_are_neither_codes_nor_totals(read, values):
    assert read("t,x\n" + lines("{i},{v}", values)).values.tolist() == values


@pytest.mark.parametrize("code", [-999, -99, 999])
@pytest.mark.parametrize("values", [LEVELS, [49] * 30 + [59] * 30])
def test_a_code_that_fills_a_long_outage_is_refused(read, values, code):
    with pytest.raises(InputError, match=f"--missing {code} "):
        read("t,x\n" + lines("{i},{v}", [*values[:30], *[code] * 20, *values[30:]]))
