import shutil
from pathlib import Path

import pytest
from support import snakemake


@pytest.fixture(scope="session")
def smoke(tmp_path_factory):
    """The results of preset smoke with the real model, and what the run said. Tests that change them use ``copy``."""
    config = {"preset": "smoke", "outdir": str(tmp_path_factory.mktemp("smoke") / "the results")}
    return config, snakemake(config, "figures").stdout


@pytest.fixture(scope="session")
def results(smoke):
    return Path(smoke[0]["outdir"])


@pytest.fixture
def copy(results, tmp_path):
    """As a reviewer gets it: somewhere else, and with no hidden folders."""
    return shutil.copytree(results, tmp_path / "sent", ignore=shutil.ignore_patterns(".*"))
