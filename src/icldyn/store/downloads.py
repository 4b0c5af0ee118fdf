"""Fetching the authors' files from their repository at a pinned commit.

pooch is not used: it neither resumes a partial file nor waits when it is told to.
"""

import hashlib
import json
import logging
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter, Retry

from icldyn.errors import InputError
from icldyn.published.files import EXPECTED, read_pickle, system_of
from icldyn.store.atomic import write_text

log = logging.getLogger(__name__)

FOLDER = "processed_series"
TIMEOUT = 60
ATTEMPTS = 3
# GitHub limits a whole login node as one client. This waits as long as it asks, or else for 4, 8, ... 120 seconds.
BACKING_OFF = Retry(total=8, connect=0, read=0, status_forcelist=(429, 502, 503, 504), backoff_factor=2)
WAY_ON = f"Run again to resume. Without a network, copy the authors' {FOLDER} folder here and pass published=DIR"


def blob_id(content: bytes) -> str:
    """The name that git gives a file's content."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def download(folder: Path, tree_url: str | None, files_url: str) -> None:
    """Fetch what ``folder`` lacks, going on from partial files.

    A file that the server lacks is passed over, and noted so that a finished folder needs no network.
    """
    note = folder / "absent.json"
    earlier = json.loads(note.read_bytes()) if note.exists() else {}
    absent = earlier["names"] if earlier.get("url") == files_url else []
    folder.mkdir(parents=True, exist_ok=True)
    with requests.Session() as session:
        session.mount(files_url, HTTPAdapter(max_retries=BACKING_OFF))
        blobs = _listing(session, folder, tree_url) if tree_url else dict.fromkeys(EXPECTED)
        for name, blob in blobs.items():
            target = folder / name
            if name in absent or (target.exists() and (not blob or blob == blob_id(target.read_bytes()))):
                continue
            target.unlink(missing_ok=True)
            if not _fetch(session, f"{files_url}/{FOLDER}/{name}", target, blob):
                absent.append(name)
    if blobs.keys() <= set(absent):
        raise InputError(f"published=download: none of the authors' files is at {files_url}")
    write_text(note, json.dumps({"version": 1, "url": files_url, "names": absent}))


def _listing(session: requests.Session, folder: Path, url: str) -> dict[str, str | None]:
    """List the blob ids by file name. They are kept, so that a complete folder needs no network."""
    kept = folder / "blob_ids.json"
    earlier = json.loads(kept.read_bytes()) if kept.exists() else {}
    if earlier.get("url") == url:
        return dict(earlier["blobs"])
    try:
        response = session.get(url, timeout=TIMEOUT)
        response.raise_for_status()
        entries = {entry["path"].removeprefix(f"{FOLDER}/"): entry["sha"] for entry in response.json()["tree"]}
    except (requests.RequestException, KeyError, TypeError) as error:
        raise InputError(f"published=download: cannot list the files at {url} ({error}). {WAY_ON}") from error
    blobs = {name: blob for name, blob in entries.items() if system_of(name)}
    write_text(kept, json.dumps({"version": 1, "url": url, "blobs": blobs}))
    return blobs


def _fetch(session: requests.Session, url: str, target: Path, blob: str | None) -> bool:
    """Download one file. False if the server has no such file."""
    partial, problem = target.with_suffix(".partial"), ""
    for _ in range(ATTEMPTS):
        held = partial.stat().st_size if partial.exists() else 0
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
        try:
            with session.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
                if response.status_code == 404:
                    return False
                if response.status_code != 416:  # 416: nothing lies past what is held
                    response.raise_for_status()
                    with partial.open("ab" if response.status_code == 206 else "wb") as stream:
                        stream.writelines(response.iter_content(1 << 14))
        except requests.exceptions.RetryError as error:
            raise InputError(f"the server still refuses {url} after minutes of waiting ({error}). {WAY_ON}") from error
        except requests.RequestException as error:
            problem = f"{error}. {WAY_ON}"
            continue
        problem = _fault(partial, blob)
        if not problem:
            partial.replace(target)
            log.info("Downloaded %s", target.name)
            return True
        partial.unlink()
    raise InputError(f"refused {target.name} from {url}: {problem}")


def _fault(file: Path, blob: str | None) -> str:
    """Say what is wrong with a downloaded file. Empty if nothing is."""
    if blob:
        return "" if blob_id(file.read_bytes()) == blob else f"its content does not match blob {blob}"
    try:
        read_pickle(file)
    except InputError:
        return "it is not a whole pickle of the authors' kind"
    return ""
