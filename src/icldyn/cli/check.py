"""``icldyn check``: does this machine's GPU, or a cluster's, give the right numbers, and how fast is it?"""

import sys
from typing import Annotated

import typer
from typer import Option

from icldyn.errors import InputError


def check(
    profile: Annotated[
        str | None, Option(help="Give slurm to check a cluster's GPU node with one short job, and not this machine.")
    ] = None,
    device: Annotated[
        str | None, Option(help="The device to check: auto, cpu or cuda. By default auto, or cuda with --profile.")
    ] = None,
    compiling: Annotated[bool, Option("--compile/--no-compile", help="Also try training with torch.compile.")] = True,
) -> None:
    """Check that a GPU gives the same numbers as the CPU, and measure its speed for icldyn plan.

    The check runs a tiny language model and a few steps of training. The exit status is 1 if any part fails.
    """
    from icldyn.cluster import checks
    from icldyn.cluster.site import load_site

    if profile not in (None, "slurm"):
        raise InputError(f"--profile must be slurm, not {profile!r}; a cluster's own settings go in site.yaml")
    site = load_site() if profile else None
    if site:
        compile_mode = "always" if compiling else "never"
        outcome = checks.check_as_job(site, device if device else "cuda", compile_mode, _announce_job)
    else:
        from icldyn.cluster.check_device import check_device

        outcome = check_device(device if device else "auto", compiling)
    if device != "cpu":
        checks.store_check(outcome, site)
    print("\n".join(checks.describe_check(outcome)))
    if checks.has_failed(outcome):
        print("The check failed.")
        raise typer.Exit(1)
    if outcome["gpu"]:
        print("The check passed, and icldyn plan now uses these rates.")
    else:
        print("The check passed, on the CPU alone.")


def _announce_job(name: str) -> None:
    print(f"Waiting for the job {name}.", file=sys.stderr)
