"""Which tasks the targets and users' own rules ask for, by the files that they name."""

import os
from collections.abc import Iterable
from pathlib import Path

from icldyn.errors import InputError
from icldyn.planning.plan import JobName, Plan
from icldyn.planning.snakemake_internals import Graph, Job
from icldyn.store.records import MANIFEST, ResultsFolder, record_path
from icldyn.store.task import Task


class Demand:
    def __init__(self, plan: Plan, outdir: Path) -> None:
        self._plan, self._outdir, self._folder = plan, outdir, ResultsFolder(outdir)
        self.makers = {file: path for path in plan.tasks for file in self.files([path])}
        # These change with the settings, and no rule has them as its outputs.
        names = [name for task in plan.tasks.values() for name in (*task.outputs, record_path(task.path))]
        self._unmade = {MANIFEST, *map(record_path, plan.tasks), *(str(up) for n in names for up in Path(n).parents)}

    def files(self, paths: Iterable[str]) -> list[str]:
        """These tasks' outputs, as Snakemake names them."""
        return [str(self._outdir / name) for path in paths for name in self._plan.tasks[path].outputs]

    def tasks(self, files: Iterable[str]) -> set[str]:
        return {self.makers[file] for file in files if file in self.makers}

    def spelling(self, file: str) -> str:
        """To Snakemake, a result that the plan lacks, or one spelled another way, is a file that needs no job."""
        name = os.path.relpath(Path(file).parent.resolve() / Path(file).name, self._outdir.resolve())
        if str(self._outdir / name) in self.makers:
            return str(self._outdir / name)
        if name in self._unmade:
            raise InputError(f"{file} is asked for, but no rule keeps it current; name the results' own files instead")
        inside = not name.startswith("..") and Path(file).exists()
        if inside and any(name in record["outputs"] for record in self._folder.records.values()):
            raise InputError(f"{file} is asked for, but is stale: this configuration does not make it")
        return file

    def needed(self, graph: Graph, ours: dict[Job, JobName]) -> list[Task]:
        files = set(graph.target_files)
        for job in (job for job in graph.jobs if job not in ours):
            made_by_others = {file for file, producer in graph.producers(job).items() if producer not in ours}
            for file in set(job.input) - self.makers.keys() - made_by_others:
                if (spelling := self.spelling(file)) != file:
                    raise InputError(f"the rule {job.rule.name} must spell {file} as {spelling}, as outdir has it")
            files.update(job.input)
        # A rule's wildcards can combine into a file that is not planned, such as a system that a model does not read.
        if unplanned := files.intersection(file for job in ours for file in job.output) - self.makers.keys():
            raise InputError(f"{min(unplanned)} is asked for, but this configuration does not make it")
        paths = self.tasks(files)
        needed = {task.path for task in self._plan.needed(paths)}
        for job, name in ours.items():
            whole = {task.path for task in self._plan.jobs.get(name, ())}
            if graph.is_target(job, by_name=not needed.isdisjoint(whole)):
                paths |= whole
        return self._plan.needed(paths)
