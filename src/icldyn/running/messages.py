"""Speaking to the user of a run."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from icldyn.errors import InputError


def say(*lines: str, prefix: str = "") -> None:
    for line in lines:
        print(prefix + line, file=sys.stderr, flush=True)


def show_log(name: str) -> None:
    logging.getLogger(name).setLevel(logging.INFO)
    logging.getLogger(name).addHandler(logging.StreamHandler())


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with the message alone: Snakemake would bury it in a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        say(f"icldyn: {error}")
        raise SystemExit(1) from None
