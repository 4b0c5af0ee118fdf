"""JSON files with a format version and a *seal*: a hash of the rest of the file, which reveals an edit."""

import json
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.store.atomic import write_text
from icldyn.store.hashes import hash_value

VERSION = 3  # the format version of records and of the manifest

Record = dict[str, Any]


class LaterFormat(InputError):
    """A file has a later format version than this release of icldyn can read."""


def sealed(kind: str, content: Record) -> Record:
    """Add the format, the version and a fresh seal. ``kind`` is "record" or "manifest"."""
    # The round trip through JSON gives the values as a reader will see them: a tuple becomes a list.
    body = json.loads(json.dumps({"format": f"icldyn.{kind}", "version": VERSION, **content}))
    body.pop("seal", None)
    return {**body, "seal": hash_value(body)}


def write_sealed(path: Path, kind: str, content: Record) -> None:
    write_text(path, json.dumps(sealed(kind, content), indent=1, ensure_ascii=False) + "\n")


def read_sealed(folder: Path, name: str) -> Record:
    """Read a sealed file. Raises InputError if it is missing, damaged or edited, or has a later format version."""
    try:
        content = json.loads((folder / name).read_bytes())
        seal = content.pop("seal")
    except FileNotFoundError:
        raise InputError(f"{name} is missing") from None
    except (ValueError, KeyError, AttributeError, TypeError, IsADirectoryError):
        raise InputError(f"{name} is not a readable record") from None
    if hash_value(content) != seal:
        raise InputError(f"{name} was edited: its content does not match its seal, the hash that it was written with")
    if content["version"] > VERSION:
        raise LaterFormat(
            f"{name} has format version {content['version']}, and this icldyn reads up to {VERSION}; upgrade icldyn"
        )
    return {**content, "seal": seal}
