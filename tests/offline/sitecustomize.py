"""With this folder on PYTHONPATH, each job notes itself in ICLDYN_WITNESS, and is refused the network."""

import os
import sys


def note(text):
    with open(os.environ["ICLDYN_WITNESS"], "a") as witness:  # noqa: PTH123
        print(text, file=witness)


def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        note(f"network:{event}")
        raise OSError("this node has no network")


if ".snakemake/scripts/" in sys.orig_argv[-1]:
    note(sys.orig_argv[-1].split(".")[-2])
    sys.addaudithook(refuse)
