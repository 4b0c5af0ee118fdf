"""One of the authors' files → its series, or its model's distributions, in this project's formats."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.prompts import prompt_text
from icldyn.dynamics.series import Series
from icldyn.errors import InputError
from icldyn.planning.departures import departure
from icldyn.published.convert import convert
from icldyn.stages.shared.stage import Cost, Stage
from icldyn.store.code import SYSTEMS
from icldyn.store.formats.pdfs import write_pdfs
from icldyn.store.formats.series import write_series
from icldyn.store.hashes import hash_file
from icldyn.store.runs import Run
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.runs import PlannedRun
    from icldyn.planning.study import Study


REPLAYED = "published-llama2-13b"


class Settings(TypedDict):
    file: str
    sha256: str
    part: str  # series or pdfs
    states: NotRequired[int]


def plan(study: "Study") -> None:
    from icldyn.planning.published import describe_missing, survey

    config, options = study.config, study.config.published_options
    entries, missing = survey(config, study.memo) if config.published else ([], [])
    study.notices += [describe_missing(missing)] if missing else []
    imported = sorted((_imported(study, entry) for entry in entries), key=lambda planned: planned.run.model)
    study.planned += imported
    theirs = [each for each in imported if each.run.model == REPLAYED and each.is_compared and options.replay]
    for ours, *_ in study.readings({each.run.system for each in theirs}):
        alike = [each for each in theirs if each.run.system == ours.run.system and ours.is_compared]
        for each in alike[: options.replay_series]:
            states = min(each.run.states, options.replay_states or each.run.states)
            planned = replace(
                ours, run=each.run, system=each.system, draw=f"{each.draw}-replay", parameters=each.parameters
            )
            settings = study.plan.tasks[each.run.series].params | {"states": states}
            planned.update(
                model=ours.run.model, series=_add(study, planned, "series", settings), states=states, replayed=True
            )
            study.planned.append(planned)


def _imported(study: "Study", entry: dict[str, Any]) -> "PlannedRun":
    from icldyn.planning.runs import PlannedRun

    stem, _, number = entry["file"].removesuffix(".pkl").rpartition("_")
    n_states = (entry["parameters"] or {}).get("n_states")
    run = Run(
        **{name: entry[name] for name in ("model", "system", "seed", "states", "digits", "refinement", "repeat")},
        tolerance=0.0 if n_states or entry["bins"] == 10 ** entry["digits"] else None,
        n_states=n_states,
        other_size=n_states not in (None, 4),
        origin=entry["file"],
        departs=departure(entry["system"], entry["parameters"]),
    )
    last = (len(study.config.dynamics.checkpoints), 0)
    planned = PlannedRun(run, stem, f"_{number}", last, parameters=entry["parameters"])
    for part, folder in (("series", "series"), ("pdfs", f"pdfs/{run.model}")):
        settings = Settings(file=entry["file"], sha256=entry["sha256"], part=part)
        planned.update(**{part: _add(study, planned, folder, settings)})
    return planned


def _add(study: "Study", planned: "PlannedRun", folder: str, settings: Settings) -> str:
    from icldyn.planning.published import published_folder

    options = {"file": str(published_folder(study.config) / settings["file"])}
    return study.plan.add(
        __name__,
        planned.file(folder),
        settings,
        rule="import_published",
        modules=[f"{SYSTEMS}:*"],
        options=options,
        system=planned.system,
    )


@lru_cache(maxsize=1)
def _converted(path: Path, sha256: str) -> tuple[Series, HierarchyPDF]:
    if hash_file(path) != sha256:
        raise InputError(f"{path} changed after the run began; run the workflow again")
    return convert(path)


def run(task: Task[Settings], outdir: Path) -> Facts:
    series, pdfs = _converted(Path(task.options["file"]), task.params["sha256"])
    if task.params["part"] == "series":
        write_series(outdir / task.path, series.head(task.params.get("states")))
        return {}
    write_pdfs(outdir / task.path, pdfs)
    return {"prompt": prompt_text(series.codes, series.digits, chain=series.transition_matrix is not None)}


STAGE = Stage(plan, run, after=("simulate",), local=True, cost=lambda task, machine: Cost(disk_bytes=5e5))
