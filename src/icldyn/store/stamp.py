"""The mark by which a picture names the table it was drawn from."""

import re
from pathlib import Path


def stamp(table_sha256: str) -> str:
    return f"icldyn-table-sha256:{table_sha256}"


def read_stamp(picture: Path) -> str | None:
    """The table's hash. PNG and PDF both keep the mark as plain text, though a PDF may break its lines."""
    match = re.search(rb"icldyn-table-sha256:([0-9a-f]{64})", picture.read_bytes().replace(b"\\\n", b""))
    return match[1].decode() if match else None
