"""The training loop of an ODE solver, with checkpoints, so that a stopped job can resume."""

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
from icldyn.ode.optimisation import BaseTrainer
from icldyn.progress import Progress
from icldyn.store.atomic import write_bytes
from icldyn.store.formats import hdf5
from icldyn.store.formats.weights import header, read_header
from icldyn.store.records import Facts

if TYPE_CHECKING:  # store.runs imports the dynamical systems, which must stay out of a training's key
    from icldyn.store.runs import TrainingOptions

log = logging.getLogger(__name__)

# Reading the loss makes a GPU wait. So it is checked only once in this many steps, and before anything is saved.
CHECK_EVERY = 100
CHECKPOINT = "checkpoint.safetensors"

Trainer = BaseTrainer[Any, Any]
Snapshots = Mapping[int, Callable[[], None]]  # for each step at which the model is saved, the function that saves it


class TrainingStopped(InputError):
    """Training ended before its last step. The last good checkpoint is kept."""


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Make Ctrl-C and SIGTERM set an event, and not end the process. SLURM sends SIGTERM before a time limit."""
    requested = threading.Event()
    previous_handlers = {}
    for number in (signal.SIGTERM, signal.SIGINT):
        previous_handlers[number] = signal.signal(number, lambda *_: requested.set())
    try:
        yield requested
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def resume(trainer: Trainer, checkpoint: Path) -> None:
    """Restore the trainer from the checkpoint, if there is a readable one."""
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
    """Take the remaining training steps, and save the ``snapshots`` on the way.

    A checkpoint is written every ``seconds``. If the process is told to stop, this writes one more checkpoint and
    raises TrainingStopped. ``label`` names the training in messages.
    """
    steps = trainer.training.steps
    last_checkpoint_time = time.monotonic()
    progress = Progress(label, steps, "steps")
    with _stop_requests() as stop:
        while trainer.step < steps:
            trainer.advance()
            step = trainer.step
            stopping = stop.is_set()
            checkpoint_is_due = stopping or time.monotonic() - last_checkpoint_time >= seconds
            if checkpoint_is_due or step in snapshots or step % CHECK_EVERY == 0 or step == steps:
                _require_finite(trainer, checkpoint, label)
                recent_losses = trainer.losses[max(step - CHECK_EVERY, 0) : step]
                progress(step, f", loss {float(recent_losses.mean()):.3g}")
            if step in snapshots:
                snapshots[step]()
            if checkpoint_is_due and step < steps:
                write_bytes(checkpoint, save(trainer.state(), header("checkpoint", step=step)))
                last_checkpoint_time = time.monotonic()
                if stopping:
                    raise TrainingStopped(f"{label} was told to stop at step {step} of {steps}; it will resume there")


def train_to_the_end(trainer: Trainer, log_file: Path, snapshots: Snapshots, options: "TrainingOptions") -> Facts:
    """Train, resuming from any checkpoint, and write the log of the loss. Returns the facts for the record.

    The checkpoint lies beside the log, in the workspace of this training's key. So a training with other settings or
    other code never resumes from it.
    """
    checkpoint = log_file.with_name(CHECKPOINT)
    resume(trainer, checkpoint)
    resumed_at = trainer.step
    train(trainer, checkpoint, options.checkpoint_seconds, snapshots, options.label)
    training = trainer.training
    rates = np.array([training.schedule.rate(step) for step in range(training.steps)])
    hdf5.write(log_file, "log", {"loss": trainer.losses.cpu().numpy(), "learning_rate": rates})
    parameters = sum(weight.numel() for weight in trainer.model.parameters() if weight.requires_grad)
    notices = [notice for notice in (fallback_notice(options.device), *trainer.notices) if notice]
    return {"device": describe(trainer.device), "parameters": parameters, "resumed_at": resumed_at, "notices": notices}


def _require_finite(trainer: Trainer, checkpoint: Path, label: str) -> None:
    bad_step = trainer.first_bad_step()
    if bad_step is not None:
        kept = f"The last good checkpoint is {checkpoint}" if checkpoint.exists() else "There was no checkpoint yet"
        raise TrainingStopped(
            f"{label}: the loss is not finite at step {bad_step}. {kept}. Lower the recipe's peak learning rate "
            "(schedule.peak), or clip its gradients (clip)."
        )
