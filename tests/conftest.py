import os
import tarfile
from pathlib import Path

import pytest
from support import ROOT, save_tiny_model


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="session")
def published_folder(tmp_path_factory):
    archive = Path(os.environ.get("ICLDYN_SHARED", ROOT.parent / "shared")) / "data/llmICL/processed_series.tar.xz"
    if not archive.exists():
        pytest.skip(f"the authors' outputs are not at {archive}; set ICLDYN_SHARED")
    folder = tmp_path_factory.mktemp("published")
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile():
                (folder / Path(member.name).name).write_bytes(tar.extractfile(member).read())
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that share a costly run go to one worker."""
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            for fixture in {"smoke", "built"} & set(item.fixturenames):
                item.add_marker(pytest.mark.xdist_group(fixture))
