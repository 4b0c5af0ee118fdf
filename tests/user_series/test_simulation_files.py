"""The files that simulations and instruments write: the column that is named is the one that is read."""

import h5py
import numpy as np
import pytest
import scipy.io

from icldyn import InputError
from icldyn.user_series import array_files
from icldyn.user_series.column import read_column

T = np.arange(12) / 2
X = (15 + 5 * np.sin(np.arange(12))).round(2)
Y = (100 + np.cos(np.arange(12))).round(2)


def rows(pattern="{t} {x} {y}"):
    return "".join(pattern.format(i=i, t=T[i], x=X[i], y=Y[i]) + "\n" for i in range(len(T)))


LOG = f"Engine (2 Aug)\n  4000 atoms\n Step Temp Press\n{rows()}Loop time of 0.5 on 1 procs\n" + "Pair | 0.4 | 1\n" * 30
SCOPE = "X,CH1,Start,Increment,\nSequence,Volt,-6e-3,1e-5\n" + rows("{i},{x},")


@pytest.fixture
def read(tmp_path):
    def run(text, *column, **options):
        (tmp_path / "out.dat").write_text(text)
        return read_column(tmp_path / "out.dat", *column, **options).values.tolist()

    return run


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('@ legend length 2\n@ s1 legend "Pressure"\n@ s0 legend "LJ (SR)"\n' + rows(), "LJ (SR)"),
        ('@ xaxis label "Time (ps)"\n@ yaxis label "RMSD (nm)"\n' + rows("{t}\t{x}") + "&\n", "rmsd"),
        ("#! FIELDS time phi psi\n#! SET min_phi -pi\n" + rows(), "phi"),
        ('VARIABLES = "t", "u", "v"\nZONE I=12, F=POINT\n' + rows(), "u"),
        ("t x y\n(m) (K)\n# sampled twice a second\n" + rows(), "x"),
        ("# Variables: x y t\nt x y\n" + rows(), "x"),
        ('@ s0 legend "A"\n@ s1 legend "B"\n\n' + rows(), "A"),
        ('@ s0 legend "A"\n@ s1 legend "B"\n# written by me\n' + rows(), "A"),
        ('@TYPE xydy\n@ s0 legend "A (nm)"\n' + rows(), "A"),
        ("t T y\n" + rows(), "T"),
        ("t (s),T (K),y\n" + rows("{t},{x},{y}"), "T"),
        (LOG, "Temp"),
        (SCOPE, "CH1"),
        ("# t x y\n" + rows("{t} {x:.4E} {y}").replace("E", "D"), "x"),
    ],
)
def test_a_name_and_a_position_give_the_same_column(read, text, name):
    assert read(text, name) == read(text, "2") == X.tolist()


def test_a_title_names_no_column(read):
    assert read("Probe 1\n" + rows("{x} {y}"), "1") == X.tolist()
    with pytest.raises(InputError, match="no column pressure"):
        read("# pressure versus time\n" + rows(), "pressure")


def test_a_header_line_picks_one_of_a_logs_tables(read):
    text = LOG + LOG.replace(rows(), rows("{t} {y} {x}"))
    with pytest.raises(InputError, match="several tables; give --header-line 3 or 49"):
        read(text, "Temp")
    assert [read(text, "Temp", header_line=line) for line in (3, 49)] == [X.tolist(), Y.tolist()]
    assert read(SCOPE, "CH1", header_line=1) == X.tolist()


@pytest.mark.parametrize("time", ["0.0", "0.5", "3.0"])
def test_no_row_of_a_log_is_lost_behind_a_warning(read, time):
    text = LOG.replace(f"\n{time} ", f"\nWARNING: bond 3, of atom 7, is too long (src/x.cpp:12)\n{time} ")
    assert read(text, "Temp") == read(text, "Temp", header_line=3) == X.tolist()


def test_the_advice_on_another_message_among_a_logs_rows_works(read):
    with pytest.raises(InputError, match=r"line 10 .* begin it with #"):
        read(LOG.replace("\n3.0 ", "\nthe box was resized here\n3.0 "), "Temp")
    assert read(LOG.replace("\n3.0 ", "\n#the box was resized here\n3.0 "), "Temp") == X.tolist()


@pytest.mark.parametrize(
    ("start", "changed"), [("#! FIELDS", "time psi phi"), ("#! FIELDS", "time chi omega"), ("#", "time psi phi")]
)
def test_a_restart_must_keep_its_columns(read, start, changed):
    text = f"{start} time phi psi\n" + rows()
    assert read(text.replace("\n3.0 ", f"\n{start} time phi psi\n3.0 "), "phi") == X.tolist()
    with pytest.raises(InputError, match=r"line 8 names the columns .* above it they are time, phi, psi"):
        read(text.replace("\n3.0 ", f"\n{start} {changed}\n3.0 "), "phi")


def test_fortran_drops_the_letter_before_an_exponent_of_three_digits(read):
    texts = ["3.0E-90", "3.0D-95", "3.0-100", "3.0-105", "0.3-109", "3.0-115"]
    assert read("\n".join(texts)) == [3e-90, 3e-95, 3e-100, 3e-105, 3e-110, 3e-115]


def test_a_column_of_misspelt_numbers_is_not_passed_over(read):
    with pytest.raises(InputError, match=r"--column.*: y, x"):
        read("t x y\n" + rows("{t} {x}f {y}"))


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


SAVERS = {".npz": lambda path, arrays: np.savez(path, **arrays), ".h5": save_hdf5, ".mat": scipy.io.savemat}


@pytest.mark.parametrize("suffix", SAVERS)
def test_named_arrays_are_columns(tmp_path, suffix):
    path = tmp_path / f"run{suffix}"
    SAVERS[suffix](path, {"x": X[::-1], "t": T[::-1], "dt": 0.5})
    assert read_column(path).values.tolist() == X.tolist()
    SAVERS[suffix](path, {"t": T, "y": np.array([X, Y]), "grid": np.arange(7), "field": np.zeros((12, 3, 3))})
    with pytest.raises(InputError, match=r"y_1, y_2 \(12 rows\).* shape \(12, 3, 3\).* --column"):
        read_column(path)
    assert read_column(path, ["y_1", "y_2"]).values.tolist() == np.c_[X, Y].tolist()


@pytest.mark.parametrize("times", [T, T[:8]])
def test_arrays_are_told_apart_by_their_case(tmp_path, times):
    np.savez(tmp_path / "run.npz", t=times, T=X)
    assert read_column(tmp_path / "run.npz", "T").values.tolist() == X.tolist()


def test_a_dataset_that_is_too_large_blocks_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(array_files, "MOST_VALUES", 100)
    save_hdf5(tmp_path / "run.h5", {"t": T, "x": X, "field": np.zeros((12, 10))})
    assert read_column(tmp_path / "run.h5", "x").values.tolist() == X.tolist()
    with pytest.raises(InputError, match="field has 120 values, and the limit is 100"):
        read_column(tmp_path / "run.h5", "field_2")


def test_datasets_of_one_name_are_told_apart_by_their_groups(tmp_path):
    save_hdf5(tmp_path / "runs.h5", {"time": T, "first/x": X, "second/x": Y})
    assert read_column(tmp_path / "runs.h5", "/second/x").values.tolist() == Y.tolist()
    with pytest.raises(InputError, match=r"no column x\. It has: first/x, second/x"):
        read_column(tmp_path / "runs.h5", "x")


@pytest.mark.parametrize(
    "array", [X, X[:, None], np.c_[T, X], np.array([T, X]), np.rec.fromarrays([T, X], names="t,x")]
)
def test_one_array_is_a_table(tmp_path, array):
    np.save(tmp_path / "run.npy", array)
    assert read_column(tmp_path / "run.npy").values.tolist() == X.tolist()


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{"x": 1}] * 9), "allow_pickle=False"),
        (np.zeros((8, 50)), r"shape \(8, 50\)"),
        (np.r_[X, 9.96921e36, X].astype(np.float32), r"--missing 9\.96921e\+36"),
    ],
)
def test_an_array_that_is_no_series_is_refused(tmp_path, array, message):
    np.save(tmp_path / "run.npy", array)
    with pytest.raises(InputError, match=message):
        read_column(tmp_path / "run.npy")
