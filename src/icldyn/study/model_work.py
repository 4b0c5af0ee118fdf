"""The files that a language model or a training makes, and which of them a results folder lacks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from icldyn.store.cache import Cache
from icldyn.store.code import changed_modules
from icldyn.store.earlier import as_recorded
from icldyn.store.hashes import canonical
from icldyn.store.records import ResultsFolder, Settings
from icldyn.store.weights import Weights
from icldyn.study.study import Study


@dataclass(frozen=True)
class ModelWork:
    """One such file. ``job`` names the job that makes it on a cluster."""

    job: str
    stage: str
    path: str
    settings: Settings
    below: tuple[str, ...] = ()  # the files that are made from it
    series: str = ""  # the file that the model reads
    weights: Weights | None = None
    states: int = 0
    variables: int = 1


def all_model_work(study: Study) -> Iterator[ModelWork]:
    for run in (run for run in study.dynamics.runs if run.is_ours):
        read = run.series, study.weights[run.model], run.states, run.variables
        below = run.losses, run.baseline_losses, run.surrogates, *run.forecaster_losses.values()
        yield ModelWork(f"extract_{run.model}", "extract", run.pdfs, study.files[run.pdfs], below, *read)
        if answers := run.extra_stages.get("answers"):
            scored = study.dynamics.answer_losses_of(run)
            yield ModelWork(f"ask {run.model} {run.stem}", "ask", answers, study.files[answers], scored, *read)
        if run.paths:
            yield ModelWork(f"sample_{run.model}", "sample", run.paths, study.files[run.paths], (), *read)
        if run.joint:
            job = f"extract_joint {run.model} {run.stem}"
            yield ModelWork(job, "extract_joint", run.joint, study.files[run.joint], (), *read)
        if edited := run.extra_stages.get("edited"):
            yield ModelWork(f"extract_edited {run.model}", "extract_edited", edited, study.files[edited], (), *read)
    for data in study.data.runs:
        read = data.observations, study.weights[data.model], data.states, data.variables
        for stage, path in (("extract_user_series", data.pdfs), ("sample_user_series", data.paths)):
            if path:
                yield ModelWork(
                    f"{stage} {data.model} {data.name}", stage, path, study.files[path], (data.scores,), *read
                )
    for training in (*study.ode.trainings, *study.ode.hidden_trainings):
        solver = training.solver
        errors = [each.path for each in study.ode.evaluations if each.result.solver is solver]
        stage = "train_hidden" if solver.hidden else "train"
        yield ModelWork(f"train_{training.label}", stage, solver.model, training.settings, (solver.log, *errors))


def work_behind(study: Study, files: Iterable[str]) -> list[ModelWork]:
    """List the model work that these files are, or are made from."""
    wanted = set(files)
    return [work for work in all_model_work(study) if not wanted.isdisjoint((work.path, *work.below))]


class Holdings:
    """What a results folder holds of a study's model work, going by the records under the plain names.

    So it is an upper bound on the work: a job may yet find what is lacking in the cache.
    """

    def __init__(self, study: Study) -> None:
        self._study, self.folder = study, ResultsFolder(study.outdir)
        self.work = {work.path: work for work in all_model_work(study)}
        self._usable_keys = cache(self._find_usable_keys)

    def lacks(self, work: ModelWork) -> bool:
        return not self._has_settings(work) or self.folder.record(work.path)["key"] not in self._usable_keys(work.stage)

    def could_keep(self, work: ModelWork) -> bool:
        """Whether it is lacking only because other code made it."""
        return self._has_settings(work) and self.lacks(work)

    def has_run(self, weights: Weights) -> bool:
        """Whether any record under a plain name is of this language model."""
        records = (self.folder.find(work.path) for work in self.work.values() if work.weights == weights)
        return any(record["params"]["checkpoint"] == weights.identity for record in records if record)

    def _has_settings(self, work: ModelWork) -> bool:
        """Whether its record, and that of its series, have the study's settings."""
        return all(map(self._is_as_configured, filter(None, [work.path, work.series])))

    def _is_as_configured(self, path: str) -> bool:
        record = self.folder.find(path)
        if not record:
            return False
        return canonical(record["params"]) == canonical(as_recorded(self._study.files[path], record))

    def _find_usable_keys(self, stage: str) -> set[str]:
        """The keys of the records whose files the cache holds under today's code, as they were made or as kept."""
        records = (entry.record for entry in Cache(self._study.outdir).entries(stage))
        current = [record for record in records if not changed_modules(record["code"]["modules"])]
        return {record["key"] for record in current} | {record["kept"]["key"] for record in current if "kept" in record}
