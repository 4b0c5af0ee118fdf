"""Training to the end, through stops and restarts."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load_file, save

from icldyn.errors import InputError
from icldyn.hardware import describe, fallback_notice
from icldyn.ode.optimisation import Optimisation
from icldyn.progress import Progress
from icldyn.store.atomic import write_bytes
from icldyn.store.formats import hdf5
from icldyn.store.formats.weights import header, read_header
from icldyn.store.task import Facts, Task, checkpoint_path

log = logging.getLogger(__name__)

# Looking at the loss makes a GPU wait, so it is done only this often, and before anything is saved.
CHECK_EVERY = 100

Trainer = Optimisation[Any, Any]


class TrainingStopped(InputError):
    """Training ended before its last step. The last good checkpoint is kept."""


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn TERM, which SLURM sends before a time limit, and Ctrl-C into a flag."""
    requested = threading.Event()
    usual = {number: signal.signal(number, lambda *_: requested.set()) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield requested
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def resume(trainer: Trainer, checkpoint: Path, identity: str) -> None:
    """Go on from the checkpoint, if there is one and this very configuration and code wrote it."""
    if not checkpoint.exists():
        return
    try:
        if read_header(checkpoint, "checkpoint")["identity"] != identity:
            raise InputError(f"{checkpoint} is from another configuration or code")
    except InputError as error:
        aside = checkpoint.rename(checkpoint.with_suffix(".unused"))
        log.warning("%s. It is kept as %s, and training starts afresh.", error, aside.name)
        return
    trainer.restore(load_file(checkpoint))
    log.info("Resuming at step %d", trainer.step)


def train(
    trainer: Trainer,
    checkpoint: Path,
    identity: str,
    seconds: float,
    snapshots: Mapping[int, Callable[[], None]],
    label: str,
) -> None:
    """Take the remaining steps, saving a checkpoint every so many ``seconds`` and calling each step's snapshot."""
    steps, saved = trainer.training.steps, time.monotonic()
    progress = Progress(label, steps, "steps")
    with _stop_requests() as stop:
        while trainer.step < steps:
            trainer.advance()
            step, stopping = trainer.step, stop.is_set()
            due = stopping or time.monotonic() - saved >= seconds
            if due or step in snapshots or step % CHECK_EVERY == 0 or step == steps:
                _require_finite(trainer, checkpoint, label)
                progress(step, f", loss {float(trainer.losses[max(step - CHECK_EVERY, 0) : step].mean()):.3g}")
            if step in snapshots:
                snapshots[step]()
            if due and step < steps:
                write_bytes(checkpoint, save(trainer.state(), header("checkpoint", identity=identity, step=step)))
                saved = time.monotonic()
                if stopping:
                    raise TrainingStopped(f"{label} was told to stop at step {step} of {steps}; it will resume there")


def finish(trainer: Trainer, task: Task, outdir: Path, snapshots: Mapping[int, Callable[[], None]]) -> Facts:
    """Train to the end, and write the log, which is the task's second output."""
    checkpoint, training, resumed_at = outdir / checkpoint_path(task), trainer.training, trainer.step
    train(trainer, checkpoint, task.key, task.options["checkpoint_seconds"], snapshots, task.options["name"])
    rates = np.array([training.schedule.rate(step) for step in range(training.steps)])
    hdf5.write(outdir / task.outputs[1], "log", {"loss": trainer.losses.cpu().numpy(), "learning_rate": rates})
    checkpoint.unlink(missing_ok=True)
    weights = sum(weight.numel() for weight in trainer.model.parameters() if weight.requires_grad)
    notices = [notice for notice in (fallback_notice(task.options["device"]), *trainer.notices) if notice]
    return {"device": describe(trainer.device), "parameters": weights, "resumed_at": resumed_at, "notices": notices}


def _require_finite(trainer: Trainer, checkpoint: Path, label: str) -> None:
    if (bad := trainer.first_bad_step()) is not None:
        kept = f"The last good checkpoint is {checkpoint}" if checkpoint.exists() else "There was no checkpoint yet"
        raise TrainingStopped(
            f"{label}: the loss is not finite at step {bad}. {kept}. Lower the recipe's schedule.peak, or set its clip."
        )
