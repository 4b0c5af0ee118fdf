"""Training to the end, through stops and restarts."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors.torch import load_file, save

from icldyn.errors import InputError
from icldyn.hardware import describe, fallback_notice
from icldyn.ode.optimisation import Optimisation
from icldyn.progress import Progress
from icldyn.store.atomic import write_bytes
from icldyn.store.formats import hdf5
from icldyn.store.formats.weights import header, read_header
from icldyn.store.records import Facts

if TYPE_CHECKING:  # so that the systems are in no training's key
    from icldyn.store.runs import TrainingOptions

log = logging.getLogger(__name__)

# Looking at the loss makes a GPU wait, so it is done only this often, and before anything is saved.
CHECK_EVERY = 100
CHECKPOINT = "checkpoint.safetensors"

Trainer = Optimisation[Any, Any]
Snapshots = Mapping[int, Callable[[], None]]  # by step, the function that saves the model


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


def resume(trainer: Trainer, checkpoint: Path) -> None:
    """Go on from the checkpoint, if there is a readable one."""
    if not checkpoint.exists():
        return
    try:
        read_header(checkpoint, "checkpoint")
    except InputError as error:
        log.warning("%s. Training starts afresh.", error)
        return
    trainer.restore(load_file(checkpoint))
    log.info("Resuming at step %d", trainer.step)


def train(
    trainer: Trainer,
    checkpoint: Path,
    seconds: float,
    snapshots: Snapshots,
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
                write_bytes(checkpoint, save(trainer.state(), header("checkpoint", step=step)))
                saved = time.monotonic()
                if stopping:
                    raise TrainingStopped(f"{label} was told to stop at step {step} of {steps}; it will resume there")


def train_to_the_end(trainer: Trainer, log_file: Path, snapshots: Snapshots, options: "TrainingOptions") -> Facts:
    """Train from where a stopped job left off, and write the log.

    The checkpoint lies beside the log, in the folder of this training's key, so no other settings or code can take it.
    """
    checkpoint = log_file.with_name(CHECKPOINT)
    resume(trainer, checkpoint)
    resumed_at, training = trainer.step, trainer.training
    train(trainer, checkpoint, options.checkpoint_seconds, snapshots, options.label)
    rates = np.array([training.schedule.rate(step) for step in range(training.steps)])
    hdf5.write(log_file, "log", {"loss": trainer.losses.cpu().numpy(), "learning_rate": rates})
    weights = sum(weight.numel() for weight in trainer.model.parameters() if weight.requires_grad)
    notices = [notice for notice in (fallback_notice(options.device), *trainer.notices) if notice]
    return {"device": describe(trainer.device), "parameters": weights, "resumed_at": resumed_at, "notices": notices}


def _require_finite(trainer: Trainer, checkpoint: Path, label: str) -> None:
    if (bad := trainer.first_bad_step()) is not None:
        kept = f"The last good checkpoint is {checkpoint}" if checkpoint.exists() else "There was no checkpoint yet"
        raise TrainingStopped(
            f"{label}: the loss is not finite at step {bad}. {kept}. Lower the recipe's schedule.peak, or set its clip."
        )
