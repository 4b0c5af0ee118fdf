"""Restoring a user's code as a record has it, so that the deep audit can run it again.

``store.user_code.recording`` describes the facts that are read here.
"""

import base64
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from icldyn.errors import InputError
from icldyn.store.atomic import write_bytes
from icldyn.store.records import Facts
from icldyn.store.user_code import absolute_path, changed_file, hash_input


@contextmanager
def replaying(facts: Facts) -> Iterator[Path]:
    """Yield the path of the user's file as it was recorded. Meanwhile the working folder is the recorded job's.

    The user's own project is used if it is on this machine and unchanged. Otherwise a temporary copy is built from the
    record. That copy lacks any file that the code read but that ``recording`` did not notice.
    """
    replay = {"folder": "/", "cwd": "/", "data": {}} | facts.get("replay", {})  # earlier releases recorded none
    original = Path(replay["folder"], facts["file"])
    if "opened" in facts and Path(replay["cwd"]).is_dir() and not changed_file(facts["opened"], original):
        with chdir(replay["cwd"]):
            yield original
        return
    contents = {name: text.encode() for name, text in facts["sources"].items()}
    contents |= {name: base64.b64decode(data) for name, data in replay["data"].items()}
    with TemporaryDirectory() as scratch:
        _copy_project(scratch, replay["folder"], contents, facts.get("opened", {}))
        cwd = _path_in_copy(scratch, replay["cwd"])
        cwd.mkdir(parents=True, exist_ok=True)
        with chdir(cwd):
            yield _path_in_copy(scratch, replay["folder"], facts["file"])


def _copy_project(scratch: str, folder: str, contents: dict[str, bytes], hashes: dict[str, str]) -> None:
    """Build under ``scratch`` a copy of all that the user's code read. Names are relative to the user's ``folder``.

    The record holds the ``contents`` of some files. Every other file in ``hashes`` is linked to its original, which
    must be unchanged.
    """
    for name, content in contents.items():
        write_bytes(_path_in_copy(scratch, folder, name), content)
    for name, recorded_hash in sorted(hashes.items(), reverse=True):  # in reverse, a folder comes after its files
        if name in contents or hash_input(_path_in_copy(scratch, folder, name)) == recorded_hash:
            continue
        original = absolute_path(Path(folder, name))
        if hash_input(original) != recorded_hash:
            raise InputError(
                f"its code read {original}, which its record does not hold, and which is missing or changed"
            )
        sources = original.iterdir() if original.is_dir() else [original]
        for source in sources:
            link = _path_in_copy(scratch, str(source))
            if not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(source)


def _path_in_copy(scratch: str, *parts: str) -> Path:
    """Map a recorded path into the copy, whose root is ``scratch``. No name, even with "..", leads out of the copy."""
    recorded = absolute_path(Path("/", *parts))
    return Path(scratch, *recorded.parts[1:])
