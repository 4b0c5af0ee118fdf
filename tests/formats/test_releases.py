"""What earlier releases stored opens whole. Each archive holds a tiny model, and that release's results for it."""

import tarfile
from pathlib import Path

import pytest
from support import icldyn, table

from icldyn.audit.check import Audit
from icldyn.audit.why import why


@pytest.fixture(params=sorted(Path(__file__).parent.glob("version*.tar.xz")), ids=lambda path: path.name)
def stored(request, tmp_path, monkeypatch):
    with tarfile.open(request.param) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    monkeypatch.chdir(tmp_path)
    return tmp_path / "out"


def test_every_number_is_recomputed_and_traced_and_the_solver_runs(stored):
    findings = Audit(stored).run(deep=True)
    assert not findings.problems
    assert f"in {len(list(stored.rglob('*.csv')))} tables" in findings.checked[1]
    answer = why(stored / "fits.csv", None, 0, None, None, None)
    assert answer["value"] == float(table(stored / "fits.csv")[0]["alpha"])
    linear = ["--alpha1", 0, "--alpha2", 1, "--beta1", 0, "--beta2", 0, "--y0", 1, "--t-end", 1]
    assert "sliced MSE" in icldyn("solve", *linear, "--model", stored, "--out", stored.parent / "solved").stdout
