"""Which edits to the package change a key."""

import pytest

from icldyn.store import code

SCRIPT = """
import logging
from icldyn.errors import InputError, Wording
from icldyn.progress import Progress
from icldyn import sibling
from icldyn.science import RATE
from icldyn.science.deep.model import fit
from icldyn.store.job import job_of
if TYPE_CHECKING:
    from icldyn.hints import Hint
logger = logging.getLogger(__name__)

def tell(urgent: bool, notice: Wording):
    logger.warning(notice)

def run(rng, progress, log, _require):
    '''A docstring.'''
    progress(1.5)
    log.info(2.5)
    _require("positive", 3.5)
    tell(True, "slow path")
    logger.info("drew %s", rng.normal(4.5))
    Progress("a label", 3, "steps")
    importlib.import_module("icldyn.by_name")
    raise InputError(f"too many: {RATE} {helper()}")

def helper():
    return 6.5
"""
FILES = {
    "__init__.py": "TOP = 1",
    "hints.py": "Hint = int",
    "by_name.py": "NAMED = 1",
    "scripts/stage.py": SCRIPT,
    "scripts/other.py": "OTHER = 1",
    "sibling.py": "SIBLING = 1",
    "store/job.py": "JOB = 1",
    "science/__init__.py": "from .rates import BASE\nRATE = 2 * BASE",
    "science/rates.py": "BASE = 1",
    "science/deep/__init__.py": "DEEP = 1",
    "science/deep/model.py": "def fit(): return 1",
}


@pytest.fixture
def version(tmp_path, monkeypatch):
    def of(old="", new=""):
        assert not old or sum(text.count(old) for text in FILES.values()) == 1
        for name, text in FILES.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text.replace(old, new))
        code.reread_code()
        return code.code_version([code.script_module("stage")])

    monkeypatch.setattr(code, "PACKAGE", tmp_path)
    monkeypatch.setattr(code, "SCRIPTS", tmp_path / "scripts")
    yield of
    code.reread_code()


@pytest.mark.parametrize(
    "old",
    [
        *("DEEP = 1", "RATE = 2", "SIBLING = 1", "BASE = 1", "return 1", "NAMED = 1"),
        *("progress(1.5", "info(2.5", '"positive", 3.5', "tell(True", "normal(4.5", "return 6.5"),
    ],
)
def test_code_that_runs_is_in_the_key(version, old):
    assert version(old, f"{old} + 1") != version()


@pytest.mark.parametrize("old", ["A docstring", "slow path", "drew", "a label", "too many", "OTHER"])
def test_wording_and_other_stages_are_not(version, old):
    assert version(old, f"{old}s") == version()


@pytest.mark.parametrize("old", ["TOP = 1", "JOB = 1", "Hint = int"])
def test_nor_is_what_passes_on_no_number(version, old):
    assert version(old, f"{old} + 1") == version()


@pytest.mark.parametrize(
    ("stage", "formats"),
    [
        ("extract", {"pdfs"}),
        ("ask", set()),
        ("extract_edited", set()),
        ("extract_joint", set()),
        ("extract_user_series", {"pdfs", "stretches"}),
        ("sample", {"ahead"}),
        ("sample_user_series", {"ahead"}),
        ("train", {"weights", "solvers"}),
        ("train_hidden", {"weights", "hidden_solvers"}),
    ],
)
def test_a_models_key_covers_no_workflow_no_system_and_only_its_own_formats(stage, formats):
    modules = {name.removeprefix("icldyn.") for name in code.code_hashes([code.script_module(stage)])}
    packages = {name.partition(".")[0] for name in modules}
    assert packages.isdisjoint({"icldyn", "study", "config", "cluster", "analysis", "figures", "forecasters", "audit"})
    assert modules.isdisjoint({"dynamics.systems", "dynamics.series", "dynamics.scoring"})
    loader = "store.training" if stage.startswith("train") else "store.models"
    stored = {loader, *(f"store.formats.{name}" for name in ("hdf5", *formats))}
    assert {name for name in modules if name.startswith("store")} == stored
    assert ("ode.optimisation" if stage.startswith("train") else "llm.model") in modules
