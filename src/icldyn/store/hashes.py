"""SHA-256 of files and of JSON values."""

import hashlib
import json
from pathlib import Path
from typing import Any


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def hash_value(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def hash_with_lf(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def has_crlf(path: Path, sha256: str) -> bool:
    """Whether this is the text with that hash, but for the line endings that git gives a checkout on Windows."""
    return path.suffix in (".csv", ".tex", ".js", ".html") and path.is_file() and hash_with_lf(path) == sha256


def matches(path: Path, sha256: str) -> bool:
    return path.is_file() and (hash_file(path) == sha256 or has_crlf(path, sha256))
