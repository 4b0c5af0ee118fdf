"""The expensive files, which a language model or a training makes, and which of them a results folder lacks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from icldyn.store.cache import Cache
from icldyn.store.code import changed_modules
from icldyn.store.earlier import as_recorded
from icldyn.store.hashes import canonical
from icldyn.store.records import ResultsFolder, Settings
from icldyn.store.weights import Weights
from icldyn.study.runs import StudyRun
from icldyn.study.study import Study
from icldyn.study.user_series import DataRun


@dataclass(frozen=True)
class ModelWork:
    """One file that a language model or a training makes."""

    job: str  # the name of the job that makes it on a cluster
    stage: str
    path: str
    settings: Settings
    dependents: tuple[str, ...] = ()  # the files that are made from it
    # The rest is set only for a language model.
    series: str = ""  # the file that the model reads
    weights: Weights | None = None
    states: int = 0
    variables: int = 1


def all_model_work(study: Study) -> Iterator[ModelWork]:
    """List all the model work that the configuration names, whether or not it has been done."""
    for run in study.dynamics.runs:
        if run.runs_checkpoint:
            yield from _work_of_run(study, run)
    for data_run in study.data.runs:
        yield from _work_of_data_run(study, data_run)
    for training in (*study.ode.trainings, *study.ode.hidden_trainings):
        solver = training.solver
        errors = [evaluation.path for evaluation in study.ode.evaluations if evaluation.result.solver is solver]
        stage = "train_hidden" if solver.hidden else "train"
        yield ModelWork(f"train_{training.label}", stage, solver.model, training.settings, (solver.log, *errors))


def _work_of_run(study: Study, run: StudyRun) -> Iterator[ModelWork]:
    def work(job: str, stage: str, path: str, dependents: tuple[str, ...] = ()) -> ModelWork:
        weights = study.weights[run.model]
        return ModelWork(
            job, stage, path, study.files[path], dependents, run.series, weights, run.states, run.variables
        )

    scores = (run.losses, run.baseline_losses, run.surrogates, *run.forecaster_losses.values())
    yield work(f"extract_{run.model}", "extract", run.pdfs, scores)
    if answers := run.extra_stages.get("answers"):
        yield work(f"ask {run.model} {run.stem}", "ask", answers, study.dynamics.answer_losses_of(run))
    if run.paths:
        yield work(f"sample_{run.model}", "sample", run.paths)
    if run.joint:
        yield work(f"extract_joint {run.model} {run.stem}", "extract_joint", run.joint)
    if edited := run.extra_stages.get("edited"):
        yield work(f"extract_edited {run.model}", "extract_edited", edited)


def _work_of_data_run(study: Study, run: DataRun) -> Iterator[ModelWork]:
    for stage, path in (("extract_user_series", run.pdfs), ("sample_user_series", run.paths)):
        if path:
            yield ModelWork(
                job=f"{stage} {run.model} {run.name}",
                stage=stage,
                path=path,
                settings=study.files[path],
                dependents=(run.scores,),
                series=run.observations,
                weights=study.weights[run.model],
                states=run.states,
                variables=run.variables,
            )


def work_behind(study: Study, files: Iterable[str]) -> list[ModelWork]:
    """List the model work that makes one of these files, or that one of them is made from."""
    wanted = set(files)
    return [work for work in all_model_work(study) if not wanted.isdisjoint((work.path, *work.dependents))]


class WorkInventory:
    """Which of a study's model work a results folder already has. ``work`` maps each path to its ``ModelWork``.

    It goes by the records of the files that are in place. So it gives an upper bound on the work left: a job may still
    find a missing file in the cache, from an earlier configuration.
    """

    def __init__(self, study: Study) -> None:
        self._study = study
        self.folder = ResultsFolder(study.outdir)
        self.work = {work.path: work for work in all_model_work(study)}
        self._usable_keys = cache(self._find_usable_keys)

    def lacks(self, work: ModelWork) -> bool:
        """Say whether the work has to be done: its file is missing, or was made with other settings or code."""
        if not self._has_current_settings(work):
            return True
        return self.folder.record(work.path)["key"] not in self._usable_keys(work.stage)

    def could_keep(self, work: ModelWork) -> bool:
        """Say whether the work is lacking only because other code made it, so that ``icldyn keep`` could accept it."""
        return self._has_current_settings(work) and self.lacks(work)

    def has_run(self, weights: Weights) -> bool:
        """Say whether this language model made any of the files that are in place."""
        records = (self.folder.find(work.path) for work in self.work.values() if work.weights == weights)
        return any(record["params"]["checkpoint"] == weights.identity for record in records if record)

    def _has_current_settings(self, work: ModelWork) -> bool:
        """Say whether the work's record, and that of its series, have the settings that the study asks for."""
        paths = [work.path, work.series] if work.series else [work.path]
        return all(self._is_as_configured(path) for path in paths)

    def _is_as_configured(self, path: str) -> bool:
        record = self.folder.find(path)
        if not record:
            return False
        # An earlier release recorded fewer settings, and `as_recorded` leaves out those that it lacked.
        return canonical(record["params"]) == canonical(as_recorded(self._study.files[path], record))

    def _find_usable_keys(self, stage: str) -> set[str]:
        """Find the keys of a stage's results that the cache holds for the installed code.

        A result that ``icldyn keep`` has accepted also counts under the key that it was first made with.
        """
        keys = set()
        for entry in Cache(self._study.outdir).entries(stage):
            record = entry.record
            if not changed_modules(record["code"]["modules"]):
                keys.add(record["key"])
                if "kept" in record:
                    keys.add(record["kept"]["key"])
        return keys
