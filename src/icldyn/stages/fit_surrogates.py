"""A model's predictions of one system's series → simple estimators fitted to them, and how near each comes."""

from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.fits import context_bins
from icldyn.dynamics.inpca import around_the_truth
from icldyn.forecasters.forecast import Observed
from icldyn.forecasters.imitation import Predictions, fit_blur, imitate, predictions_of
from icldyn.forecasters.surrogates import blurred, surrogates
from icldyn.stages.shared.stage import Cost, Stage
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.series import read_series
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study

ROWS, ROWS_PER_WINDOW, WINDOWS = 150, 24, 5  # states that a fit sees; and windows of context


class Settings(TypedDict):
    states: int
    scored: list[list[str]]  # each a series and its pdfs
    fitted: list[list[str]]


def plan(study: "Study") -> None:
    """They are fitted to some series and scored on the others, so they need two. They know of one variable."""
    groups = defaultdict(list)
    for planned in (
        each for each in study.planned if each.is_compared and not each.run.swept and each.run.variables == 1
    ):
        groups[planned.run.model, planned.run.system].append(planned)
    for (model, system), group in groups.items():
        first = group[0].run
        if len(teachers := groups.get((model, first.control or system), [])) > 1:
            scored, fitted = ([[each.run.series, each.run.pdfs] for each in role] for role in (group, teachers))
            settings = Settings(states=min(each.run.states for each in group), scored=scored, fitted=fitted)
            inputs, name = (
                {path for pair in scored + fitted for path in pair},
                system + "-dysts" * bool(first.dimension),
            )
            path = study.plan.add(
                __name__, ["surrogates/{model}/{system}.h5"], settings, inputs, model=model, system=name
            )
            for planned in group:
                planned.update(surrogates=path)


def _read(files: list[list[str]], outdir: Path, states: int) -> tuple[list[Predictions], list[Floats]]:
    """The model's predictions, and the true laws on the finest bins."""
    models, truths = [], []
    for series_path, pdfs_path in files:
        series, pdfs = read_series(outdir / series_path).head(states), read_pdfs(outdir / pdfs_path)
        models.append(Predictions(Observed.of(series), pdfs.bins, pdfs.mass()).at(np.arange(states)))
        truths.append(series.truth[:, : models[-1].observed.symbols])
    return models, truths


def run(task: Task[Settings], outdir: Path) -> Facts:
    """Every other series is scored by a fit to the late states of the rest, or of the rest's controls."""
    params, states = task.params, task.params["states"]
    models, truths = _read(params["scored"], outdir, states)
    teachers, laws = (
        (models, truths) if params["fitted"] == params["scored"] else _read(params["fitted"], outdir, states)
    )
    kinds, late = surrogates(chain := models[0].observed.chain), (states // 2, states)
    fitted = [
        {name: imitate(kind, teachers[1 - half :: 2], late, ROWS) for name, kind in kinds.items()} for half in (0, 1)
    ]
    blurs = [fit_blur(teachers[1 - half :: 2], laws[1 - half :: 2], late, ROWS) for half in (0, 1)]
    ranges, found = context_bins(1, states), defaultdict(list)
    for index, (model, truth) in enumerate(zip(models, truths, strict=True)):
        bins, symbols = model.bins, model.observed.symbols
        predicted = {name: predictions_of(kinds[name], fitted[index % 2][name], model.observed) for name in kinds}
        exact = Predictions(model.observed, bins, bins.gather(np.pad(truth, ((0, 0), (0, 10**bins.digits - symbols)))))
        controls = {"truth": truth, "blurred_truth": blurred(truth, blurs[index % 2], model.observed)}
        for name, weights in (predicted | controls).items():
            found[f"distance/{name}"].append(model.distance(weights))
        predicted["model"] = np.repeat(model.mass / bins.size, bins.size).reshape(states, -1)[:, :symbols]
        for name, weights in predicted.items():
            found[f"loss/{name}"].append(exact.distance(weights))
        for name, weights in (predicted | {"truth": truth, "uniform": np.full_like(truth, 1 / symbols)}).items():
            moved = around_the_truth(weights, truth, chain)
            found[f"profile/{name}"].append(np.array([moved[start:stop].mean(axis=0) for start, stop in ranges]))
    arrays = {
        name: np.mean(rows, axis=0) if name.startswith("profile") else np.array(rows) for name, rows in found.items()
    }

    fullest = list(kinds)[-1]
    windows = list(pairwise(np.unique(np.geomspace(min(10, states // 2), states, WINDOWS + 1).round().astype(int))))
    by_context = [
        [imitate(kinds[fullest], [model], window, ROWS_PER_WINDOW, fitted[0][fullest]) for window in windows]
        for model in models
    ]
    for name in kinds[fullest].settings:
        arrays[f"by_context/{name}"] = np.array([[settings[name] for settings in row] for row in by_context])
    arrays |= {"windows": np.array(windows), "profile_ranges": np.array(ranges)}
    hdf5.write(
        outdir / task.path, "surrogates", arrays, {"surrogates": list(kinds), "settings": fitted, "blurs": blurs}
    )
    return {"settings": {name: float(f"{value:.3g}") for name, value in fitted[0][fullest].items()}}


STAGE = Stage(plan, run, after=("extract", "measure_dimension"), cost=lambda task, machine: Cost(120))
