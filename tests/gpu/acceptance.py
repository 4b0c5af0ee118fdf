"""Check, unattended, that icldyn is right on this machine's GPU.

    python tests/gpu/acceptance.py FOLDER [STEP ...]

Each step writes its log in FOLDER, and a line in summary.txt. With no STEP, all are run. The steps `audit` and
`losses` use no GPU, so they can also run on another machine, with a copy of results/acceptance/cuda.
"""

import os
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import pandas as pd
import psutil

import icldyn
from icldyn.store.cache import CACHE
from icldyn.store.formats.weights import read_header
from icldyn.store.records import ResultsFolder

ROOT = Path(__file__).resolve().parents[2]
ON_GPU, ON_CPU = (ROOT / "results/acceptance" / device for device in ("cuda", "cpu"))
WITHOUT_GPU = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
KILLED_TRAINING = "linear-gpt2-4l-seed0"
MOST_SECONDS_TO_SAVE = 600
LATE_LOSS_TOLERANCE = 0.02


def run(command: list[str], log: TextIO, environment: dict[str, str] | None = None) -> None:
    subprocess.run(command, cwd=ROOT, env=environment, stdout=log, stderr=log, check=True)


def icldyn_command(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "icldyn", *arguments]


def snakemake_command(target: str, outdir: Path) -> list[str]:
    """The folder's name is the device."""
    settings = ["--config", f"outdir={outdir}", f"hardware={{device: {outdir.name}}}"]
    return [sys.executable, "-m", "snakemake", target, "--configfile", "tests/gpu/config.yaml", *settings]


def tests(log: TextIO) -> str:
    run(["make", "test-gpu", f"PYTHON={sys.executable}"], log)
    return "the CUDA tests pass"


def check(log: TextIO) -> str:
    run(icldyn_command("check", "--device", ON_GPU.name), log)
    return "icldyn check passes"


def workflow(log: TextIO) -> str:
    """Kill a run once one training has saved a checkpoint, and then run the whole workflow."""
    training_log = f"ode/models/{KILLED_TRAINING}/log.h5"
    if ON_GPU.exists():
        raise AssertionError(f"the run must start from nothing; delete {ON_GPU}")
    snakemake = psutil.Popen(snakemake_command(str(ON_GPU / training_log), ON_GPU), cwd=ROOT, stdout=log, stderr=log)
    deadline = time.monotonic() + MOST_SECONDS_TO_SAVE
    try:
        while last_saved_step() < 100:
            if snakemake.poll() is not None or time.monotonic() > deadline:
                raise AssertionError("the training saved no checkpoint")
            time.sleep(0.2)
    finally:
        if snakemake.poll() is None:
            kill_with_children(snakemake)
    killed_at = last_saved_step()

    # The model is small, so several of its jobs can share the GPU.
    run([*snakemake_command("figures", ON_GPU), "--set-threads", "extract=2", "sample=2"], log)
    training = ResultsFolder(ON_GPU).record(f"ode/models/{KILLED_TRAINING}/final.safetensors")
    if training["facts"]["resumed_at"] != killed_at:
        raise AssertionError(f"the training saved step {killed_at}, but resumed at {training['facts']['resumed_at']}")
    return f"it ran to its end on {training['run']['device']}, and a killed training resumed at step {killed_at}"


def last_saved_step() -> int:
    """Read the step of the killed training's checkpoint."""
    checkpoints = ON_GPU.glob(f"{CACHE}/train/*/ode/models/{KILLED_TRAINING}/checkpoint.safetensors")
    return max((read_header(file, "checkpoint")["step"] for file in checkpoints), default=0)


def kill_with_children(parent: psutil.Process) -> None:
    processes = [parent, *parent.children(recursive=True)]
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=10)


def audit(log: TextIO) -> str:
    run(icldyn_command("audit", str(ON_GPU), "--deep"), log, WITHOUT_GPU)
    return "the GPU's folder passes the deep audit on a CPU"


def losses(log: TextIO) -> str:
    """Compare each series' late loss with that of the same run on the CPU."""
    run(snakemake_command("fits", ON_CPU), log, WITHOUT_GPU)
    on_cpu = late_losses(ON_CPU)
    gaps = late_losses(ON_GPU)[on_cpu.index] / on_cpu - 1
    print(gaps.unstack().to_string(float_format="{:+.3%}".format), file=log)
    largest = gaps.abs().max(skipna=False)
    found = f"the late losses of {len(gaps)} series are within {largest:.2%} of the CPU's"
    if not largest <= LATE_LOSS_TOLERANCE:
        raise AssertionError(found)
    return found


def late_losses(outdir: Path) -> pd.Series:
    """The mean loss over the second half of each series that has been scored, by system and seed."""
    results = icldyn.open_results(outdir)
    late = {}
    for row in results.runs.itertuples():
        if (outdir / row.losses).exists():
            by_state = results.run(row.model, row.system, row.seed).losses
            late[row.system, row.seed] = by_state[by_state.attrs["loss"]][row.states // 2 :].mean()
    return pd.Series(late)


STEPS: dict[str, Callable[[TextIO], str]] = {step.__name__: step for step in (tests, check, workflow, audit, losses)}


def passes(step: str, folder: Path) -> bool:
    """Run one step, and report it. A failure does not stop the steps after it."""
    started = time.monotonic()
    with (folder / f"{step}.log").open("w", buffering=1) as log:
        try:
            passed, finding = True, STEPS[step](log)
        except Exception as error:
            traceback.print_exc(file=log)
            passed, finding = False, str(error)
    line = f"{'ok' if passed else 'FAILED':<8}{step} ({time.monotonic() - started:.0f} s): {finding}"
    print(line, flush=True)
    with (folder / "summary.txt").open("a") as summary:
        print(line, file=summary)
    return passed


def main() -> None:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(STEPS):
        sys.exit(f"{__doc__}\nThe steps are: {', '.join(STEPS)}.")
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    outcomes = [passes(step, folder) for step in sys.argv[2:] or STEPS]
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
