"""Downloading the first paper's published files from its authors' repository, at a pinned commit.

The package pooch is not used, because it neither resumes a partial file nor waits when a server asks it to.
"""

import hashlib
import json
import logging
from http import HTTPStatus
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter, Retry

from icldyn.errors import InputError
from icldyn.published.files import PUBLISHED_FILES, read_pickle, system_of
from icldyn.store.atomic import write_text

log = logging.getLogger(__name__)

FOLDER = "processed_series"  # in the authors' repository
TIMEOUT_SECONDS = 60
ATTEMPTS = 3
CHUNK_BYTES = 16_384
# GitHub's rate limit counts all the users of a login node as one client. This waits as long as the server asks, or
# else for 4, 8, ... 120 seconds.
RETRY = Retry(total=8, connect=0, read=0, status_forcelist=(429, 502, 503, 504), backoff_factor=2)
ADVICE = f"Run again to resume. Without a network, copy the authors' {FOLDER} folder here and pass published=DIR"


def blob_id(content: bytes) -> str:
    """Compute git's hash of a file's content."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def download(folder: Path, tree_url: str | None, files_url: str) -> None:
    """Download the files that ``folder`` lacks, resuming any partial ones.

    ``tree_url`` lists the files with their blob ids. Without it, ``PUBLISHED_FILES`` are tried. A file that the
    server lacks is skipped, and noted in absent.json, so that a finished folder needs no network.
    """
    absent_file = folder / "absent.json"
    saved = json.loads(absent_file.read_bytes()) if absent_file.exists() else {}
    absent = saved["names"] if saved.get("url") == files_url else []
    folder.mkdir(parents=True, exist_ok=True)
    with requests.Session() as session:
        session.mount(files_url, HTTPAdapter(max_retries=RETRY))
        blobs = _list_blobs(session, folder, tree_url) if tree_url else dict.fromkeys(PUBLISHED_FILES)
        for name, blob in blobs.items():
            target = folder / name
            if name in absent or _is_downloaded(target, blob):
                continue
            target.unlink(missing_ok=True)
            if not _download_file(session, f"{files_url}/{FOLDER}/{name}", target, blob):
                absent.append(name)
    if blobs.keys() <= set(absent):
        raise InputError(
            f"published=download: none of the authors' files is at {files_url}. Check published_options.files_url"
        )
    write_text(absent_file, json.dumps({"version": 1, "url": files_url, "names": absent}))


def _is_downloaded(file: Path, blob: str | None) -> bool:
    """Whether the file exists and, if its blob id is known, has the right content."""
    return file.exists() and (not blob or blob == blob_id(file.read_bytes()))


def _list_blobs(session: requests.Session, folder: Path, url: str) -> dict[str, str | None]:
    """List the blob ids by file name. The list is saved in the folder, so that a finished folder needs no network."""
    list_file = folder / "blob_ids.json"
    saved = json.loads(list_file.read_bytes()) if list_file.exists() else {}
    if saved.get("url") == url:
        return dict(saved["blobs"])
    try:
        response = session.get(url, timeout=TIMEOUT_SECONDS)
        response.raise_for_status()
        entries = {entry["path"].removeprefix(f"{FOLDER}/"): entry["sha"] for entry in response.json()["tree"]}
    except (requests.RequestException, KeyError, TypeError) as error:
        raise InputError(f"published=download: cannot list the files at {url} ({error}). {ADVICE}") from error
    blobs = {name: blob for name, blob in entries.items() if system_of(name)}
    write_text(list_file, json.dumps({"version": 1, "url": url, "blobs": blobs}))
    return blobs


def _download_file(session: requests.Session, url: str, target: Path, blob: str | None) -> bool:
    """Download and check one file, with several attempts. Returns False if the server has no such file."""
    partial_file = target.with_suffix(".partial")
    problem = ""
    for _ in range(ATTEMPTS):
        try:
            if not _download_rest(session, url, partial_file):
                return False
        except requests.exceptions.RetryError as error:
            raise InputError(f"the server still refuses {url} after minutes of waiting ({error}). {ADVICE}") from error
        except requests.RequestException as error:
            problem = f"{error}. {ADVICE}"
            continue
        problem = _content_problem(partial_file, blob)
        if not problem:
            partial_file.replace(target)
            log.info("Downloaded %s", target.name)
            return True
        partial_file.unlink()
    raise InputError(f"refused {target.name} from {url}: {problem}")


def _download_rest(session: requests.Session, url: str, partial_file: Path) -> bool:
    """Download the bytes that a partial file still lacks. Returns False if the server has no such file."""
    headers = {"Accept-Encoding": "identity"}
    size = partial_file.stat().st_size if partial_file.exists() else 0
    if size:
        headers["Range"] = f"bytes={size}-"
    with session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if response.status_code == HTTPStatus.NOT_FOUND:
            return False
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # the file lacks nothing
            return True
        response.raise_for_status()
        # A server may ignore the range, and send the whole file.
        mode = "ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb"
        with partial_file.open(mode) as stream:
            stream.writelines(response.iter_content(CHUNK_BYTES))
    return True


def _content_problem(file: Path, blob: str | None) -> str:
    """Say what is wrong with a downloaded file. Returns "" if nothing is."""
    if blob:
        return "" if blob_id(file.read_bytes()) == blob else f"its content does not match blob {blob}"
    try:
        read_pickle(file)
    except InputError:
        return "it is not a whole pickle in the authors' format"
    return ""
