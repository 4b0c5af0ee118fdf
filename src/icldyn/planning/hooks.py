"""What a run does before its first job and after its last."""

import atexit
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from icldyn.cluster.leftovers import cancel_leftovers, remember_run
from icldyn.errors import InputError
from icldyn.locations import PACKAGE
from icldyn.planning.job import orders_path
from icldyn.planning.plan import Batch
from icldyn.planning.study import Study
from icldyn.planning.summary import remarks, unfinished
from icldyn.store.atomic import write_text


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with the message alone: Snakemake would bury it in a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        say(f"icldyn: {error}")
        raise SystemExit(1) from None


@dataclass
class Hooks:
    workflow: Any
    study: Study
    needed: list[Batch]
    script: list[str]  # what runs a job, without its Python
    cluster: bool
    package_link: Path | None  # where conda environments look for this package
    finished: bool = False

    def start(self) -> None:
        """Write down each job's tasks, and check the models before anything is started or queued."""
        outdir = self.study.outdir
        with plain_errors():
            if self.cluster:
                if left := cancel_leftovers(outdir, wait=True):
                    say(f"icldyn: cancelled the jobs that a killed run left in the queue: {', '.join(left)}")
                remember_run(self.workflow, outdir)
            if link := self.package_link:
                link.parent.mkdir(exist_ok=True)
                link.unlink(missing_ok=True)
                link.symlink_to(PACKAGE)
                atexit.register(link.absolute().unlink, missing_ok=True)
            for batch in self.needed:
                write_text(orders_path(outdir, batch.marker), json.dumps([asdict(task) for task in batch.tasks]))
        heavy = [b for b in self.needed if b.rule in ("extract", "train") and self.study.is_pending(b)]
        if any(batch.rule == "extract" for batch in heavy) or (heavy and self.study.config.hardware.device == "cuda"):
            where, markers = "cluster" if self.cluster else "local", [outdir / batch.marker for batch in heavy]
            if subprocess.run([sys.executable, *self.script, "--preflight", where, *markers], check=False).returncode:
                raise SystemExit(1)
        atexit.register(self._explain_stop, time.time())

    def _explain_stop(self, since: float) -> None:
        """Also after Ctrl-C, for which Snakemake has no hook."""
        if not self.finished:
            if self.cluster:  # on Ctrl-C the plugin can miss the jobs that it was polling just then
                cancel_leftovers(self.study.outdir, wait=False)
            for line in unfinished(self.study.outdir, self.needed, since):
                say(line)
            say("icldyn: the run stopped. What was finished is kept, and the same command goes on from there.")

    def finish(self) -> None:
        self.finished, study = True, self.study
        for line in remarks(study, self.needed):
            say(line)
        report = f"; open {study.outdir / study.report}" * any(batch.rule == "report" for batch in self.needed)
        say(f"icldyn: preset {study.config.preset} is done. The results are in {study.outdir}{report}")
