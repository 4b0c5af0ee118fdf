"""A checkpoint's id → the folder that holds it."""

from glob import escape
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

from icldyn.errors import InputError
from icldyn.hub import Source, asking
from icldyn.store import model_files
from icldyn.store.model_files import WEIGHTS, Hasher, content_hash, folder_hash, loaded_weights


def fetch(
    name: str, identity: dict[str, Any], hasher: Hasher = content_hash, tokenizer: str | None = None
) -> dict[str, Any]:
    """Downloaded if need be, so that jobs can work offline. Only the weights that will be loaded are fetched.

    Its ``parts`` are the folders that a job reads, each with the hash that it must have.
    """
    with_code, local = identity.get("trust_remote_code", False), "weights_sha256" in identity

    def part(folder: Path, weights: str, planned: str | None) -> dict[str, Any]:
        sha256 = planned or folder_hash(folder, with_code, hasher, weights)
        return {"folder": str(folder), "with_code": with_code, "weights": weights, "sha256": sha256}

    folder = _described(name, identity, with_code)
    for whole in () if local else WEIGHTS:
        if not loaded_weights(folder) or whole == WEIGHTS[0]:
            _snapshot(name, folder.name, [*map(escape, model_files.weight_names(folder, whole))], None)
    if not loaded_weights(folder):
        raise InputError(f"{name} has no weights: neither {' nor '.join(WEIGHTS)}, whole or with all its shards")
    parts = [part(folder, "all" if local else "loaded", identity.get("weights_sha256"))]
    if tokenizer:
        other = identity["tokenizer"]
        parts.append(part(_described(tokenizer, other, with_code), "none", other.get("sha256")))
    other_folder = parts[1]["folder"] if tokenizer else None
    if with_code:  # its class may lie in another repository, which building the model fetches
        from icldyn.llm import survey

        survey.parameters(Source(str(folder), None, True, other_folder))
    return {
        "folder": str(folder),
        "tokenizer": other_folder,
        "commit": None if local else folder.name,
        "weights_sha256": parts[0]["sha256"],
        "parts": parts,
    }


def _described(name: str, identity: dict[str, Any], with_code: bool) -> Path:
    """The folder, with all but the weights in it."""
    if "revision" not in identity:
        return Path(name).expanduser().resolve()
    return _snapshot(name, identity["revision"], model_files.description_patterns(with_code), ["*/*"])


def _snapshot(name: str, revision: str | None, files: list[str], skipped: list[str] | None) -> Path:
    patterns: dict[str, Any] = {"allow_patterns": files, "ignore_patterns": skipped}
    return Path(str(asking(name, revision, lambda: snapshot_download(name, revision=revision, **patterns))))
