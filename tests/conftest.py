import os
import tarfile
from pathlib import Path

import pytest
from support import ROOT, save_tiny_model


@pytest.fixture(autouse=True)
def _no_earlier_checks(tmp_path_factory, monkeypatch):
    """What icldyn check found goes to the user's cache. Models stay where they are."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME", str(cache / "huggingface")))
    monkeypatch.setenv("MPLCONFIGDIR", os.environ.get("MPLCONFIGDIR", str(cache / "matplotlib")))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("ICLDYN_SHARED", ROOT.parent / "shared")) / "data"
    if not folder.exists():
        pytest.skip(f"the authors' outputs and the real series are not at {folder}; set ICLDYN_SHARED")
    return folder


@pytest.fixture(scope="session")
def published_folder(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    with tarfile.open(shared_data / "llmICL/processed_series.tar.xz") as tar:
        for member in tar:
            if member.isfile():
                (folder / Path(member.name).name).write_bytes(tar.extractfile(member).read())
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that share a costly run go to one worker."""
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            for fixture in {"smoke", "installed", "compared"} & set(item.fixturenames):
                item.add_marker(pytest.mark.xdist_group(fixture))
