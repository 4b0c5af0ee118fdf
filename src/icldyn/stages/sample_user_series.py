"""A user's series and a checkpoint → paths that the model draws from the series' end."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from icldyn.dynamics.ahead import Ahead
from icldyn.errors import InputError
from icldyn.stages.shared import readings
from icldyn.stages.shared.stage import ModelWork, Stage
from icldyn.store.formats import hdf5
from icldyn.store.formats.ahead import write_ahead
from icldyn.store.task import Facts, Task
from icldyn.user_series.gaps import history
from icldyn.user_series.paths import draw_paths

if TYPE_CHECKING:
    from icldyn.planning.study import Study


class Settings(TypedDict):
    observations: str
    checkpoint: dict[str, Any]
    reading: dict[str, Any]
    context: int
    steps: int
    paths: int
    temperature: float
    bounds_version: int  # so that `icldyn keep` never lets paths drawn within other bounds stand for these


def plan(study: "Study") -> None:
    dynamics = study.config.dynamics
    for planned in (each for each in study.planned_data if dynamics.data[each.name].ahead):
        data = dynamics.data[planned.name]
        settings = Settings(
            observations=planned.observations,
            checkpoint=study.checkpoints.identity(planned.checkpoint),
            reading={"digits": planned.digits, "prompt_format": study.config.dynamics.first_format(planned.checkpoint)},
            context=data.context,
            steps=data.ahead,
            paths=data.paths,
            temperature=dynamics.temperature,
            bounds_version=2,
        )
        outputs = [study.data_file("{name}/{model}", "paths")]
        how = readings.by(study, planned.checkpoint, min(planned.states, data.context), planned.variables)
        planned.files["paths"] = study.plan.add(
            __name__, outputs, settings, [planned.observations], name=planned.name, **how
        )


def run(task: Task[Settings], outdir: Path) -> Facts:
    from icldyn.llm.limits import most_states
    from icldyn.llm.sampling import sample_paths
    from icldyn.stages.shared.models import model_of

    params, reading, steps = task.params, task.params["reading"], task.params["steps"]
    values = hdf5.read(outdir / params["observations"], "observations")[0]["values"]
    model, facts = model_of(task, outdir)
    spelling = model.tokens.spelling(reading["digits"], reading["prompt_format"], variables=values[0].size)
    held = most_states(model.network.config, spelling)
    if (context := params["context"] if held is None else min(params["context"], held - steps)) < 2:
        raise InputError(f"the context of {facts['model']} holds {held} states, too few to look {steps} ahead")
    drawing: dict[str, Any] = reading | {"steps": steps, "paths": params["paths"], "temperature": params["temperature"]}
    stretch, paths = draw_paths(
        history(values),
        context,
        steps,
        reading["digits"],
        lambda codes, bounds: sample_paths(model, codes, **drawing, bounds=bounds),
    )
    found, about = (
        Ahead.of_paths(paths, 10 ** reading["digits"]),
        {"start": stretch.start, "scale": stretch.scale.ends()},
    )
    write_ahead(outdir / task.path, [len(values)], [found], paths[None], about)
    return facts


STAGE = Stage(
    plan,
    run,
    after=("extract_user_series",),
    cost=readings.sampling_cost,
    model=ModelWork("extraction", readings.timed, check=readings.check_spelling),
)
