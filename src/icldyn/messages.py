"""Printing messages, logs and errors for the user of the workflow or the command."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from icldyn.errors import InputError

log = logging.getLogger("icldyn")


def say(*lines: str, prefix: str = "icldyn: ") -> None:
    """Print each line to standard error, after the prefix."""
    for line in lines:
        print(prefix + line, file=sys.stderr, flush=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    """On bad input or a failure of the system, print the error's message alone and exit with status 1.

    Snakemake would bury the message in a traceback.
    """
    try:
        yield
    except (InputError, OSError) as error:
        say(str(error))
        raise SystemExit(1) from None


@contextmanager
def logging_to(file: str | Path | None) -> Iterator[None]:
    """Send the package's log to standard error and, with its debug messages, to the file.

    An exception is logged too, and ends the program with status 1. Only an unexpected exception gets a traceback.
    """
    console = logging.StreamHandler()
    console.setLevel(logging.INFO)
    handlers: list[logging.Handler] = [console]
    if file:
        handlers.append(logging.FileHandler(file, "w"))
    log.setLevel(logging.DEBUG)
    log.handlers += handlers
    try:
        yield
    except (InputError, OSError) as error:
        log.error("icldyn: %s", error)
        raise SystemExit(1) from None
    except Exception:
        log.exception("icldyn: the job failed")
        raise SystemExit(1) from None
    finally:
        for handler in handlers:
            log.removeHandler(handler)
            handler.close()
