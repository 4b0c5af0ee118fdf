"""``icldyn check``."""

import sys
from typing import Annotated

import typer
from typer import Option

from icldyn.errors import InputError


def check(
    profile: Annotated[str | None, Option(help="slurm, to check a GPU node with one short job.")] = None,
    device: Annotated[str | None, Option(help="auto, cpu or cuda. By default auto here, and cuda on a node.")] = None,
    compiling: Annotated[bool, Option("--compile/--no-compile", help="Also try torch.compile.")] = True,
) -> None:
    """Run a tiny extraction and a few training steps, and compare them with the CPU's. Exits with 1 if one fails."""
    from icldyn.cluster import checks
    from icldyn.cluster.site import load_site

    if profile not in (None, "slurm"):
        raise InputError(f"--profile must be slurm, not {profile!r}; a site's settings are in site.yaml")
    site = load_site() if profile else None
    if site:
        found = checks.check_as_job(
            site,
            device or "cuda",
            "always" if compiling else "never",
            lambda name: print(f"Waiting for the job {name}.", file=sys.stderr),
        )
    else:
        from icldyn.cluster.check_device import check_device

        found = check_device(device or "auto", compiling)
    if device != "cpu":
        checks.store_check(found, site)
    print("\n".join(checks.describe_check(found)))
    if checks.has_failed(found):
        print("The check failed.")
        raise typer.Exit(1)
    print("The check passed" + (", and icldyn plan now uses these rates." if found["gpu"] else ", on the CPU alone."))
