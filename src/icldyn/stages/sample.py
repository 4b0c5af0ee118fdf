"""A series and a checkpoint → paths that the model draws from each of some origins."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from icldyn.dynamics.ahead import Ahead
from icldyn.stages.shared import readings
from icldyn.stages.shared.stage import ModelWork, Stage
from icldyn.store.formats import hdf5
from icldyn.store.formats.ahead import write_ahead
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study


class Settings(TypedDict):
    series: str
    origins: list[int]
    steps: int
    seed: int
    paths: int
    checkpoint: dict[str, Any]
    reading: dict[str, Any]


def plan(study: "Study") -> None:
    ahead = study.config.dynamics.ahead
    for planned in study.planned:
        run, checkpoint = planned.run, planned.checkpoint
        if not checkpoint or run.system not in ahead.systems or run.swept or not planned.is_compared:
            continue
        steps = min(ahead.steps, run.states // 2)
        reading: dict[str, Any] = {"n_states": run.n_states} if run.n_states else {"digits": run.digits}
        settings = Settings(
            series=run.series,
            origins=np.unique(np.linspace(run.states - steps, run.states // 2, ahead.origins).astype(int)).tolist(),
            steps=steps,
            seed=run.seed,
            paths=ahead.paths,
            checkpoint=study.checkpoints.identity(checkpoint),
            reading=reading | {"prompt_format": planned.prompt_format},
        )
        how = readings.by(study, checkpoint, run.states, run.variables)
        planned.update(
            paths=study.plan.add(
                __name__, planned.file("paths/{model}"), settings, [run.series], system=planned.system, **how
            )
        )


def run(task: Task[Settings], outdir: Path) -> Facts:
    from icldyn.llm.sampling import sample_paths
    from icldyn.stages.shared.models import model_of

    params, reading = task.params, task.params["reading"]
    codes, (model, facts) = hdf5.read(outdir / params["series"], "series")[0]["codes"], model_of(task, outdir)
    seeds = np.random.SeedSequence(params["seed"]).generate_state(len(params["origins"])).tolist()
    drawn = [
        sample_paths(model, codes[:origin], steps=params["steps"], paths=params["paths"], seed=seed, **reading)
        for origin, seed in zip(params["origins"], seeds, strict=True)
    ]
    found = [Ahead.of_paths(paths, reading.get("n_states") or 10 ** reading["digits"]) for paths in drawn]
    write_ahead(outdir / task.path, params["origins"], found, np.array(drawn))
    return facts


STAGE = Stage(
    plan,
    run,
    after=("extract",),
    cost=readings.sampling_cost,
    model=ModelWork("extraction", readings.timed, label=readings.seed_or_label, check=readings.check_length),
)
