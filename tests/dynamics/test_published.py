import json
import pickle
import subprocess
import sys
import types
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from support import serving

from icldyn import InputError
from icldyn.config.load import load_config
from icldyn.published.convert import convert, describe
from icldyn.published.files import StoredTensor, read_pickle
from icldyn.store.downloads import blob_id, download
from icldyn.study.published import _mark_repeats, survey


def test_imported_bins_and_heights_are_the_files_own(published_folder):
    path = published_folder / "lorenz_system_0.pkl"
    theirs, pdfs = read_pickle(path)["PDF_list"][7], convert(path)[1]
    of_state = pdfs.bins.state == 7
    assert pdfs.bins.centre[of_state] == pytest.approx(theirs.bin_center_arr)
    assert (pdfs.mass() / pdfs.bins.width)[of_state] == pytest.approx(theirs.bin_height_arr)


def test_repeated_seeds_and_coarse_files_are_kept_out_of_our_own_statistics(published_folder):
    entries, missing = survey(load_config({"published": str(published_folder)}))
    kept = {entry["file"] for entry in entries if not entry["repeat"] and entry["model"].endswith("13b")}
    assert {name for name in kept if name.startswith("lorenz")} == {f"lorenz_system_{n}.pkl" for n in range(10, 20)}
    assert {name for name in kept if name.startswith("logistic")} == {
        f"logistic_map_{n}.pkl" for n in [*range(5), *range(10, 15)]
    }
    assert len(missing) + len(entries) == 143
    assert all(entry["parameters"] for entry in entries)  # the paper's parameters give every file's law


@pytest.fixture
def three_digit_file(tmp_path, monkeypatch):
    """Like the authors' large files: three digits near the observed value, coarse bins elsewhere, out of order."""
    module = types.ModuleType("ICL")
    module.MultiResolutionPDF = type("MultiResolutionPDF", (), {"__module__": "ICL"})
    monkeypatch.setitem(sys.modules, "ICL", module)
    width = np.r_[[1.0] * 4, [0.1] * 2, [0.01] * 10, [0.1] * 7, [1.0] * 5]
    pdf, mass = module.MultiResolutionPDF(), np.r_[0, np.arange(1.0, 28)] / 378
    pdf.bin_center_arr, pdf.bin_width_arr = (np.cumsum(width) - width / 2)[::-1].copy(), width[::-1].copy()
    pdf.bin_height_arr = (mass / width)[::-1].copy()
    content = {"full_series": "150,425,850,", "time_series": np.array([0, 2.75, 7]), "prec": 3, "mode": "neighbor"}
    content |= {"refine_depth": 1, "llama_size": "13b", "random_seed": 4, "PDF_list": [pdf] * 3}
    content |= {"rescaled_true_mean_arr": np.array([1.5, 1.5, 4.25]), "rescaled_true_sigma_arr": np.array([0, 1, -1.0])}
    path = tmp_path / "geometric_brownian_motion_0.pkl"
    path.write_bytes(pickle.dumps(content, protocol=4))
    return path, mass


def test_three_digits_on_bins_of_mixed_width(three_digit_file):
    path, mass = three_digit_file
    series, pdfs = convert(path)
    assert pdfs.mass() == pytest.approx(np.tile(mass, 3))
    assert series.codes.tolist() == [150, 425, 850]
    assert series.law.sigma.tolist() == [0, 1, 1]
    assert describe(path)["parameters"] is None  # not the paper's law, so no oracle


def test_a_pickle_that_names_anything_else_is_refused_and_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    path = tmp_path / "logistic_map_0.pkl"
    path.write_bytes(pickle.dumps({"prec": Touch()}))
    with pytest.raises(InputError, match=r"logistic_map_0\.pkl.*pathlib.*allowed list"):
        describe(path)
    assert not (tmp_path / "ran").exists()


def test_a_pickle_hidden_in_a_tensors_storage_is_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(pickle.UnpicklingError):
        StoredTensor(pickle.dumps(Touch(), protocol=2), 0, (1,), (1,)).numpy()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[: len(b) // 2],
        lambda b: b"",
        lambda b: b"<html>",
        lambda b: pickle.dumps([1]),
        lambda b: pickle.dumps({}),
        lambda b: b.replace(b"425,", b"4x5,"),
    ],
)
def test_a_corrupt_file_is_refused_by_name(three_digit_file, damage):
    path, _ = three_digit_file
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"refused .*{path.name}"):
        describe(path)


@pytest.fixture
def server():
    files = {f"logistic_map_{n}.pkl": pickle.dumps({"data": np.random.default_rng(n).bytes(200_000)}) for n in range(3)}
    state = types.SimpleNamespace(files=files, served=dict(files), requests=[], cut=0, busy=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name, start = self.path.rsplit("/", 1)[1], int(self.headers.get("Range", "bytes=0-")[6:-1])
            state.requests.append((name, start))
            if state.busy:
                state.busy -= 1
                self.send_response(429)
                self.send_header("Retry-After", "7")
                self.send_header("Content-Length", "0")
                return self.end_headers()
            tree = [{"path": f"processed_series/{file}", "sha": blob_id(body)} for file, body in files.items()]
            tree.append({"path": "processed_series/../escape.pkl", "sha": "0"})
            body = json.dumps({"tree": tree}).encode() if name == "tree" else state.served.get(name)
            if body is None:
                return self.send_error(404)
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body) - start))
            self.end_headers()
            self.wfile.write(body[start : start + state.cut if state.cut and name != "tree" else None])

    with serving(Handler) as address:
        state.urls = [f"{address}/tree", f"{address}/files"]
        yield state


def test_a_blob_id_is_gits():
    git = subprocess.run(["git", "hash-object", "--stdin"], input=b"abc\0", capture_output=True, check=True)
    assert blob_id(b"abc\0") == git.stdout.decode().strip()


@pytest.mark.parametrize("listed", [True, False])
def test_a_download_resumes_and_then_needs_no_network(server, tmp_path, listed):
    server.urls[0] = server.urls[0] if listed else None
    server.cut = 40_000
    with pytest.raises(InputError, match=r"logistic_map_0\.pkl.*resume"):
        download(tmp_path, *server.urls)
    held, server.cut = (tmp_path / "logistic_map_0.partial").stat().st_size, 0
    download(tmp_path, *server.urls)
    assert held > 80_000
    assert (("tree", 0) in server.requests) == listed
    assert ("logistic_map_0.pkl", held) in server.requests
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*.pkl")} == server.files
    server.requests.clear()
    download(tmp_path, *server.urls)
    assert not server.requests


def test_a_download_passes_over_a_missing_file_and_refuses_a_wrong_one(server, tmp_path):
    del server.served["logistic_map_0.pkl"]
    server.served["logistic_map_2.pkl"] = b"something else"
    with pytest.raises(InputError, match=r"refused logistic_map_2\.pkl.*blob"):
        download(tmp_path, *server.urls)
    assert [path.name for path in tmp_path.glob("*.pkl")] == ["logistic_map_1.pkl"]


def test_a_download_waits_as_long_as_it_is_told_and_in_the_end_gives_up(server, tmp_path, monkeypatch):
    monkeypatch.setattr("urllib3.util.retry.time", types.SimpleNamespace(sleep=(waits := []).append))
    server.busy = 3
    download(tmp_path / "patient", None, server.urls[1])
    assert (waits, len(list(tmp_path.glob("patient/*.pkl")))) == ([7, 7, 7], 3)
    server.busy = 100
    with pytest.raises(InputError, match=r"still refuses.*429.*Run again to resume"):
        download(tmp_path / "refused", None, server.urls[1])


def test_with_no_listing_a_page_in_place_of_a_file_is_refused(server, tmp_path):
    server.served["logistic_map_1.pkl"] = b"<html>Sign in to this network</html>"
    with pytest.raises(InputError, match=r"refused logistic_map_1\.pkl.*not a whole pickle"):
        download(tmp_path, None, server.urls[1])


def test_partly_refined_files_of_three_digits_do_not_displace_fully_refined_ones():
    """As the authors' whole folder has them, for Brownian motion."""
    common = {"model": "13b", "system": "brownian", "parameters": None, "states": 1000}
    entries = [
        common | {"digits": digits, "refinement": mode, "bins": bins, "seed": seed, "trajectory": seed}
        for digits, mode, bins, seeds in ((3, "neighbor, depth 1", 307, 10), (2, "all, depth 1", 100, 8))
        for seed in range(seeds)
    ]
    _mark_repeats(entries)
    assert [entry["digits"] for entry in entries if not entry["repeat"]] == [2] * 8
