"""Fetching the authors' files from their repository at a pinned commit."""

import hashlib
import json
import logging
from pathlib import Path

import requests

from icldyn.errors import InputError
from icldyn.published.files import system_of
from icldyn.store.atomic import write_text

log = logging.getLogger(__name__)

FOLDER = "processed_series"
TIMEOUT = 60
ATTEMPTS = 3


def blob_id(content: bytes) -> str:
    """The name that git gives a file's content."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def download(folder: Path, tree_url: str, files_url: str) -> None:
    """Fetch what ``folder`` lacks, going on from partial files. A file that the server lacks is passed over."""
    with requests.Session() as session:
        for name, blob in _listing(session, folder, tree_url).items():
            target = folder / name
            if not target.exists() or blob_id(target.read_bytes()) != blob:
                target.unlink(missing_ok=True)
                _fetch(session, f"{files_url}/{FOLDER}/{name}", target, blob)


def _listing(session: requests.Session, folder: Path, url: str) -> dict[str, str]:
    """Blob ids by file name. They are kept, so that a complete folder needs no network."""
    kept = folder / "blob_ids.json"
    if kept.exists() and (earlier := json.loads(kept.read_bytes()))["url"] == url:
        return dict(earlier["blobs"])
    try:
        response = session.get(url, timeout=TIMEOUT)
        response.raise_for_status()
        entries = {entry["path"].removeprefix(f"{FOLDER}/"): entry["sha"] for entry in response.json()["tree"]}
    except (requests.RequestException, KeyError, TypeError) as error:
        raise InputError(
            f"published=download: cannot list the files at {url} ({error}). "
            f"Without a network, copy the authors' {FOLDER} folder here and pass published=DIR."
        ) from error
    blobs = {name: blob for name, blob in entries.items() if system_of(name)}
    write_text(kept, json.dumps({"version": 1, "url": url, "blobs": blobs}))
    return blobs


def _fetch(session: requests.Session, url: str, target: Path, blob: str) -> None:
    partial, problem = target.with_suffix(".partial"), ""
    for _ in range(ATTEMPTS):
        held = partial.stat().st_size if partial.exists() else 0
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
        try:
            with session.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
                if response.status_code == 404:
                    return
                if response.status_code != 416:  # 416: nothing lies past what is held
                    response.raise_for_status()
                    with partial.open("ab" if response.status_code == 206 else "wb") as stream:
                        stream.writelines(response.iter_content(1 << 14))
        except requests.RequestException as error:
            problem = f"{error}. Run again to resume"
            continue
        if blob_id(partial.read_bytes()) == blob:
            partial.replace(target)
            log.info("Downloaded %s", target.name)
            return
        partial.unlink()
        problem = f"its content does not match blob {blob}"
    raise InputError(f"refused {target.name} from {url}: {problem}")
