"""Which edits to the package change a key."""

import pytest

from icldyn.store import code

STAGE = """
import logging
from icldyn.errors import InputError, Wording
from icldyn.progress import Progress
from . import sibling
from ..science import RATE
from ..science.deep.model import fit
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

def cost():
    from ..planner import PRICE
    return 7.5 * PRICE * helper()

STAGE = (run, cost)
"""
FILES = {
    "__init__.py": "TOP = 1",
    "planner.py": "PRICE = 1",
    "by_name.py": "NAMED = 1",
    "stages/__init__.py": "SHARED = 1",
    "stages/stage.py": STAGE,
    "stages/sibling.py": "SIBLING = 1",
    "stages/other.py": "OTHER = 1",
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
        code._scan.cache_clear()
        return code.stage_code("stage")

    monkeypatch.setattr(code, "PACKAGE", tmp_path)
    yield of
    code._scan.cache_clear()


@pytest.mark.parametrize(
    "old",
    [
        *("TOP = 1", "SHARED = 1", "DEEP = 1", "RATE = 2", "SIBLING = 1", "BASE = 1", "return 1", "NAMED = 1"),
        *("progress(1.5", "info(2.5", '"positive", 3.5', "tell(True", "normal(4.5", "return 6.5"),
    ],
)
def test_code_that_runs_is_in_the_key(version, old):
    assert version(old, f"{old} + 1") != version()


@pytest.mark.parametrize("old", ["A docstring", "slow path", "drew", "a label", "too many", "OTHER"])
def test_wording_and_other_stages_are_not(version, old):
    assert version(old, f"{old}s") == version()


@pytest.mark.parametrize("old", ["return 7.5", "PRICE = 1"])
def test_nor_is_what_only_plans_prices_or_checks_a_stage(version, old):
    assert version(old, f"{old} + 1") == version()
