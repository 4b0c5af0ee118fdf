"""Speaking to the user of a run."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from icldyn.errors import InputError

log = logging.getLogger("icldyn")


def say(*lines: str, prefix: str = "icldyn: ") -> None:
    for line in lines:
        print(prefix + line, file=sys.stderr, flush=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the program with an error's message alone. Snakemake would bury it in a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        say(str(error))
        raise SystemExit(1) from None


@contextmanager
def logging_to(file: str | Path | None) -> Iterator[None]:
    """Show the package's log and write it to the file. An error is logged too, and ends the program."""
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    handlers[0].setLevel(logging.INFO)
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
