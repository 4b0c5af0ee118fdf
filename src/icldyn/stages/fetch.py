"""A checkpoint's id → the folder that holds it."""

import logging
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

from icldyn.errors import InputError
from icldyn.llm.model import unavailable
from icldyn.store.model_files import PICKLED, SAFETENSORS, folder_hash, patterns

log = logging.getLogger(__name__)


def fetch(name: str, identity: dict[str, Any]) -> dict[str, Any]:
    """The folder that holds a checkpoint, downloaded if need be, so that jobs can work offline."""
    with_code = identity.get("trust_remote_code", False)
    if "weights_sha256" in identity:
        folder, commit = Path(name).expanduser().resolve(), None
    else:
        log.info("Fetching %s, unless it is cached", name)
        folder = _snapshot(name, identity["revision"], patterns(SAFETENSORS, with_code))
        if not any(folder.glob(SAFETENSORS)):
            folder = _snapshot(name, identity["revision"], patterns(PICKLED, with_code))
        commit = folder.name
    if not any(folder.glob(SAFETENSORS)) and not any(folder.glob(PICKLED)):
        raise InputError(f"{name} has no weights: neither {SAFETENSORS} nor {PICKLED}")
    return {
        "folder": str(folder),
        "commit": commit,
        "weights_sha256": identity.get("weights_sha256") or folder_hash(folder, with_code),
    }


def _snapshot(name: str, revision: str | None, files: list[str]) -> Path:
    try:
        return Path(str(snapshot_download(name, revision=revision, allow_patterns=files)))
    except (OSError, ValueError) as error:
        raise unavailable(name, revision, error) from error
