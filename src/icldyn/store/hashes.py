"""SHA-256 hashes of files and of JSON values."""

import hashlib
import json
from pathlib import Path
from typing import Any

_TEXT_SUFFIXES = (".csv", ".tex", ".js", ".html")  # of the results that are text


def canonical(value: Any) -> str:
    """Write a value as JSON with sorted keys and no spaces, so that the order of its keys does not matter."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def hash_value(value: Any) -> str:
    """Hash a JSON value."""
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def hash_with_lf(path: Path) -> str:
    """Hash a file as if its CRLF line endings were LF."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def matches_with_lf(path: Path, sha256: str) -> bool:
    """Whether a text file has this hash once its CRLF line endings, which git writes on Windows, are read as LF."""
    return path.suffix in _TEXT_SUFFIXES and path.is_file() and hash_with_lf(path) == sha256


def matches(path: Path, sha256: str) -> bool:
    """Whether a file exists and has this hash. A text file may differ in its line endings."""
    return path.is_file() and (hash_file(path) == sha256 or matches_with_lf(path, sha256))
