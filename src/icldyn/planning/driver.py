"""What the Snakefile asks of the plan.

Keys decide what runs. On loading, each batch's marker is made to say whether the batch is current, and Snakemake
then schedules the jobs whose markers are missing. Nothing depends on file times or on ``.snakemake/``.
"""

import atexit
import logging
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from icldyn.analysis.catalogue import catalogue
from icldyn.cluster.resources import Request, rule_resources
from icldyn.cluster.site import load_site
from icldyn.config.load import load_config
from icldyn.locations import WORKFLOW
from icldyn.planning.estimates import training_flops
from icldyn.planning.hooks import Hooks, plain_errors, say
from icldyn.planning.invocation import invocation
from icldyn.planning.plan import JOBS, Batch
from icldyn.planning.published import published_folder
from icldyn.planning.study import TARGETS, Study
from icldyn.store import lock
from icldyn.store.atomic import write_text

SCRIPT = WORKFLOW / "workflow" / "scripts" / "run_job.py"


class Driver:
    def __init__(self, workflow: Any, overrides: Mapping[str, Any]) -> None:
        self._workflow = workflow
        asked = invocation(workflow)
        self._executing = asked.executing
        conda = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
        with plain_errors():
            config = load_config(overrides)
            self.outdir = Path(config.outdir).expanduser()
            if workflow.is_main_process:
                say(f"icldyn: preset {config.preset}, results in {self.outdir}")
            self._site = load_site() if asked.cluster else None
            if self._executing:
                atexit.register(lock.acquire(self.outdir).unlink, missing_ok=True)
            if config.published == "download":
                self._download(config)
            self.study = Study(config, online=self._executing)
            self.plan = self.study.plan
            targets = asked.targets or ["figures"]
            self._needed = self.plan.needed(path for target in targets for path in self.study.outputs(target))
            script = [str(SCRIPT), "--outdir", str(self.outdir)]
            link = self.outdir / JOBS / "package" / "icldyn" if conda else None
            self.hooks = Hooks(workflow, self.study, self._needed, script, asked.cluster, link)
            if workflow.is_main_process:
                for notice in self.study.notices:
                    say(f"icldyn: {notice}")
                if self._executing or not lock.is_held(self.outdir):  # a dry run must not disturb a real one
                    self._set_markers()
            if self._executing:
                self.plan.write_manifest(self.outdir, config.model_dump(mode="json", exclude={"outdir"}), self._needed)
                if not any(map(self.study.is_pending, self._needed)):  # Snakemake calls no hook when it has no job
                    atexit.register(self.hooks.finish)

    def _download(self, config: Any) -> None:
        if self._executing:
            from icldyn.store import downloads as download

            download.log.setLevel(logging.INFO)
            download.log.addHandler(logging.StreamHandler())
            options = config.published_options
            download.download(published_folder(config), options.tree_url, options.files_url)
        elif self._workflow.is_main_process:
            say("icldyn: a real run first downloads the authors' files; only those already here are planned")

    def _set_markers(self) -> None:
        for batch in self._needed:
            marker = self.outdir / batch.marker
            if self.study.is_pending(batch):
                marker.unlink(missing_ok=True)
            elif not marker.exists():
                write_text(marker, "")

    # What rules are made of.

    def path(self, name: str) -> str:
        return str(self.outdir / name)

    def pattern(self, rule: str, suffix: str = "done") -> str:
        """The markers, or logs, of a rule with a job per batch."""
        return self.path(f"{JOBS}/{rule}/{{batch}}.{{key}}.{suffix}")

    def markers(self, batches: list[Batch]) -> list[str]:
        return [self.path(batch.marker) for batch in batches]

    def above(self, batches: list[Batch]) -> list[str]:
        return self.markers(list(dict.fromkeys(other for batch in batches for other in self.plan.above(batch))))

    def inputs(self, rule: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: self.above([self.plan.batches[rule, wildcards.batch]])

    def target(self, name: str) -> Callable[[Any], list[str]]:
        """Every marker above a target too, or Snakemake would not rebuild a damaged file in the middle."""
        return lambda _: self.markers(self.plan.needed(self.study.outputs(name)))

    def batches(self, rule: str) -> list[Batch]:
        return [batch for batch in self._needed if batch.rule == rule]

    def extractions(self) -> dict[str, list[Batch]]:
        """By checkpoint: one job loads it once, and leaves a marker per system."""
        jobs: dict[str, list[Batch]] = {}
        for batch in self.batches("extract"):
            jobs.setdefault(batch.job, []).append(batch)
        return jobs

    def threads(self) -> int:
        """Of an extraction: every core of this machine, or the site's share of a node."""
        local = self._workflow.is_main_process and not self._site
        return int(self._workflow.cores if local else load_site().cpus)

    def resources(self, rule: str, batches: list[Batch] | None = None) -> dict[str, Any]:
        """Of the one job that runs ``batches``, or of a rule with a job per batch. A local run asks for none."""
        jobs = {"": batches} if batches else {batch.name: [batch] for batch in self.batches(rule)}
        if not self._site or not jobs:
            return {}
        requests = {name: Request(own, self.study.config, self._site, self.outdir) for name, own in jobs.items()}
        return rule_resources(self._workflow, rule, requests)

    def trainings(self) -> list[Batch]:
        """The shortest first."""
        return sorted(self.batches("train"), key=lambda batch: training_flops(batch.tasks[0]))

    @property
    def other_targets(self) -> list[str]:
        return [name for name in TARGETS if name != "figures"]

    def caption(self, batch: Batch) -> dict[str, str]:
        product = catalogue()[batch.tasks[0].params["product"]][1]
        return {"study": product.study, "title": product.title, "text": product.caption}

    @property
    def command(self) -> str:
        """What runs a job. A conda environment holds only the dependencies, so it is shown where this package is."""
        link = self.hooks.package_link
        python = ["env", f"PYTHONPATH={link.parent}", "python"] if link else [sys.executable]
        return shlex.join([*python, *self.hooks.script])
