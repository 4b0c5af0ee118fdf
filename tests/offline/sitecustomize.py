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


if "/.jobs/orders/" in "".join(sys.orig_argv[-2:-1]):
    rule = sys.orig_argv[-2].partition("/.jobs/orders/")[2].partition("/")[0].removesuffix(".json")
    if rule not in ("check_device", "fetch_weights"):  # which run where Snakemake does, and may ask the hub
        note(rule)
        sys.addaudithook(refuse)
