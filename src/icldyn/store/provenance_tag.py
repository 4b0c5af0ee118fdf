"""The provenance tag: the text in a picture's metadata that names, by its hash, the table that the picture shows."""

import re
from pathlib import Path


def provenance_tag(table_sha256: str) -> str:
    return f"icldyn-table-sha256:{table_sha256}"


def tagged_table_hash(picture: Path) -> str | None:
    """Read the table's SHA-256 from a picture's provenance tag. Returns None if the picture has no tag."""
    # PNG and PDF both store the tag as plain text, but a PDF may break it over lines, with a backslash.
    content = picture.read_bytes().replace(b"\\\n", b"")
    match = re.search(rb"icldyn-table-sha256:([0-9a-f]{64})", content)
    return match[1].decode() if match else None
