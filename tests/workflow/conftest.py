import shutil
from pathlib import Path

import pytest
from local_hub import LocalHub
from project import REVISIONS, Project
from support import save_tiny_model, serving, snakemake


@pytest.fixture(scope="session")
def smoke(tmp_path_factory):
    """The results of preset smoke with the real model, and what the run said. Tests that change them use ``copy``."""
    config = {"preset": "smoke", "outdir": str(tmp_path_factory.mktemp("smoke") / "the results")}
    config["ode"] = {"evaluation": {"map_base": {"y0": 0}}}  # so that Euler is exact, and has no slope, where β1 is 0
    return config, snakemake(config, "figures").stdout


@pytest.fixture(scope="session")
def results(smoke):
    return Path(smoke[0]["outdir"])


@pytest.fixture
def copy(results, tmp_path):
    """As a reviewer gets it: somewhere else, and with no hidden folders."""
    return shutil.copytree(results, tmp_path / "sent", ignore=shutil.ignore_patterns(".*"))


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    save_tiny_model(folder / "tiny")
    for seed, revision in enumerate(REVISIONS, 1):
        save_tiny_model(folder / "hub/models--local--hub/snapshots" / revision, seed=seed)
    Project(folder).run()
    return folder


@pytest.fixture
def project(built, tmp_path):
    """A copy of a finished project, with nothing to do."""
    return Project(shutil.copytree(built, tmp_path / "project", symlinks=True))


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub on loopback, with an empty cache."""
    served = LocalHub()
    with serving(served.handler()) as address:
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)  # it would keep the first address that it met
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield served
