"""A checkpoint's id → the folder that holds it."""

from glob import escape
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

from icldyn.errors import InputError
from icldyn.llm import survey
from icldyn.llm.model import unavailable
from icldyn.store import model_files
from icldyn.store.model_files import WEIGHTS, Hasher, content_hash, files_hash, folder_hash, loaded_weights


def fetch(name: str, identity: dict[str, Any], hasher: Hasher = content_hash) -> dict[str, Any]:
    """Downloaded if need be, so that jobs can work offline. Only the weights that will be loaded are fetched."""
    with_code, commit = identity.get("trust_remote_code", False), None
    if "weights_sha256" in identity:
        folder = Path(name).expanduser().resolve()
    else:
        folder = _snapshot(name, identity["revision"], model_files.description_patterns(with_code), ["*/*"])
        for whole in WEIGHTS:
            if not loaded_weights(folder) or whole == WEIGHTS[0]:
                _snapshot(name, folder.name, [*map(escape, model_files.weight_names(folder, whole))], None)
        commit = folder.name
    if not (weights := loaded_weights(folder)):
        raise InputError(f"{name} has no weights: neither {' nor '.join(WEIGHTS)}, whole or with all its shards")
    if with_code:  # its class may lie in another repository, which building the model fetches
        survey.parameters((str(folder), None, True))
    return {
        "folder": str(folder),
        "commit": commit,
        "weights_sha256": identity.get("weights_sha256") or folder_hash(folder, with_code, hasher, loaded=True),
        "tensors_sha256": files_hash(weights, hasher),
    }


def _snapshot(name: str, revision: str | None, files: list[str], skipped: list[str] | None) -> Path:
    try:
        return Path(str(snapshot_download(name, revision=revision, allow_patterns=files, ignore_patterns=skipped)))
    except (OSError, ValueError) as error:
        raise unavailable(name, revision, error) from error
