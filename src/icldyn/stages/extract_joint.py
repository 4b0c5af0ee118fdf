"""A series of two variables and a checkpoint → the model's joint law of the last state, after ever more context."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from icldyn.stages.shared import readings
from icldyn.stages.shared.stage import ModelWork, Stage
from icldyn.store.formats import hdf5
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study

CONTEXTS, TOLERANCE = 4, 0.005  # it is for a picture


class Settings(TypedDict):
    series: str
    contexts: list[int]
    checkpoint: dict[str, Any]
    reading: dict[str, Any]


def plan(study: "Study") -> None:
    for planned in study.planned:
        run, checkpoint = planned.run, planned.checkpoint
        shown = (
            run.variables == 2 and not (run.deterministic or run.swept) and run.seed == study.config.dynamics.seeds[0]
        )
        if checkpoint and shown and planned.is_compared:
            settings = Settings(
                series=run.series,
                contexts=np.unique(np.geomspace(2, run.states - 1, CONTEXTS).round().astype(int)).tolist(),
                checkpoint=study.checkpoints.identity(checkpoint),
                reading={"digits": run.digits, "prompt_format": planned.prompt_format, "tolerance": TOLERANCE},
            )
            how: dict[str, Any] = readings.by(study, checkpoint, run.states, run.variables) | {"system": planned.system}
            planned.update(joint=study.plan.add(__name__, planned.file("joint/{model}"), settings, [run.series], **how))


def run(task: Task[Settings], outdir: Path) -> Facts:
    from icldyn.llm.joint import joint_law
    from icldyn.stages.shared.models import model_of

    params, (model, facts) = task.params, model_of(task, outdir)
    past = hdf5.read(outdir / params["series"], "series")[0]["codes"][:-1]
    laws = [joint_law(model, past[-context:], **params["reading"]) for context in params["contexts"]]
    hdf5.write(
        outdir / task.path, "joint", {"contexts": np.array(params["contexts"]), "mass": np.array(laws, np.float32)}
    )
    return facts


STAGE = Stage(
    plan,
    run,
    after=("extract",),
    cost=readings.joint_cost,
    model=ModelWork("extraction", readings.timed, label=readings.seed_or_label, check=readings.check_length),
)
