"""JSON files that carry a format version and a *seal*: a hash of their own content, so that an edit shows."""

import json
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.store.atomic import write_text
from icldyn.store.hashes import hash_value

VERSION = 3  # of records and of the manifest

Record = dict[str, Any]


class LaterFormat(InputError):
    """A later release wrote it."""


def sealed(kind: str, content: Record) -> Record:
    body = json.loads(json.dumps({"format": f"icldyn.{kind}", "version": VERSION, **content}))
    body.pop("seal", None)
    return {**body, "seal": hash_value(body)}


def write_sealed(path: Path, kind: str, content: Record) -> None:
    write_text(path, json.dumps(sealed(kind, content), indent=1, ensure_ascii=False) + "\n")


def read_sealed(folder: Path, name: str) -> Record:
    try:
        content = json.loads((folder / name).read_bytes())
        seal = content.pop("seal")
    except FileNotFoundError:
        raise InputError(f"{name} is missing") from None
    except (ValueError, KeyError, AttributeError, TypeError, IsADirectoryError):
        raise InputError(f"{name} is not a readable record") from None
    if hash_value(content) != seal:
        raise InputError(f"{name} was edited: it does not match its seal")
    if content["version"] > VERSION:
        raise LaterFormat(f"{name} has format version {content['version']}, and this icldyn reads up to {VERSION}")
    return {**content, "seal": seal}
