"""With this folder on PYTHONPATH, each job notes its script in ICLDYN_WITNESS, and is refused the network."""

import os
import re
import sys


def note(text):
    with open(os.environ["ICLDYN_WITNESS"], "a") as witness:  # noqa: PTH123
        print(text, file=witness)


def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        note(f"network:{event}")
        raise OSError("this node has no network")


# Snakemake runs a copy of the script, such as .snakemake/scripts/tmp1a2b.extract.py.
script = re.search(r"\.snakemake/scripts/\w+\.(\w+)\.py$", sys.orig_argv[-1])
if script and script[1] != "fetch_weights":  # which runs where Snakemake does, and may ask the hub
    note(script[1])
    sys.addaudithook(refuse)
