"""A user's series → each predictor's summaries and scores, in the user's units.

The predictors are the task's forecasters and, if it names ``pdfs``, the language model.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.prompts import stored
from icldyn.dynamics.serialisation import Scale
from icldyn.forecasters.forecast import Observed
from icldyn.forecasters.forecaster import Forecaster
from icldyn.forecasters.views import predict_each
from icldyn.stages.shared.forecaster_cost import forecaster_cost
from icldyn.stages.shared.forecasters import build, named
from icldyn.stages.shared.stage import Stage
from icldyn.store.formats import hdf5
from icldyn.store.formats.ahead import read_ahead
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.stretches import read_stretches
from icldyn.store.runs import UserSeriesRun
from icldyn.store.task import Facts, Task
from icldyn.user_series.forecaster_paths import forecast_ahead
from icldyn.user_series.gaps import after_long_gap, history
from icldyn.user_series.paths import limits, unwrapped
from icldyn.user_series.scores import QUANTILES, assess, signs_kept
from icldyn.user_series.stretches import Stretch, columns_of

if TYPE_CHECKING:
    from icldyn.planning.study import Study


class Settings(TypedDict):
    observations: str
    stretches: str
    digits: int
    forecasters: dict[str, dict[str, Any]]
    paths: NotRequired[str]
    pdfs: NotRequired[str]
    temperature: NotRequired[float]
    temperature_form: NotRequired[TemperatureForm]


def plan(study: "Study") -> None:
    """An added forecaster has a file of its own, so that an edit to one leaves the others' scores alone."""
    from icldyn.planning.forecasters import usual_baselines

    temperature, form = study.config.dynamics.temperature, study.config.dynamics.temperature_form
    for planned in study.planned_data:
        files, model = planned.files, planned.checkpoint.name
        usual = usual_baselines("data", planned.variables).values()
        shared = Settings(
            observations=planned.observations, stretches=files["stretches"], digits=planned.digits, forecasters={}
        )
        inputs, job = [planned.observations, files["pdfs"]], dict[str, Any](name=planned.name, model=model)
        if "paths" in files:
            shared["paths"] = files["paths"]
            inputs.append(files["paths"])
        settings: Settings = {**shared, "pdfs": files["pdfs"], "temperature": temperature, "temperature_form": form}
        settings["forecasters"] = {each.name: each.described for each in usual}
        modules, added = sorted({module for each in usual for module in each.modules}), {}
        scores = study.plan.add(
            __name__, [study.data_file("{name}/{model}", "scores")], settings, inputs, modules=modules, **job
        )
        for each in study.forecasters.added(planned.name):
            settings, outputs = (
                {**shared, "forecasters": {each.name: each.described}},
                [study.data_file("{name}/{model}", "scores-{method}")],
            )
            how: dict[str, Any] = each.task(planned.states * planned.variables) | job | {"rule": "forecast_user_series"}
            added[each.name] = study.plan.add(__name__, outputs, settings, inputs, **how)
        paths = (planned.observations, files["pdfs"], files["stretches"], scores)
        study.user_runs.append(
            UserSeriesRun(
                planned.label, model, *paths, temperature, form, added, planned.labels_ahead, planned.variables
            )
        )


def run(task: Task[Settings], outdir: Path) -> Facts:
    params, digits = task.params, task.params["digits"]
    values = hdf5.read(outdir / params["observations"], "observations")[0]["values"]
    stretches, built = read_stretches(outdir / params["stretches"]), params["forecasters"].items()
    forecasters, facts = dict[str, Forecaster](), dict[str, object]()
    for name, described in built:
        forecasters[name], facts = build(described, task, outdir)
    arrays: dict[str, Floats] = defaultdict(lambda: np.full(values.shape, np.nan))
    variables, signs = values[0].size, [*map(signs_kept, columns_of(values))]

    def enter(predictor: str, stretch: Stretch, probabilities: Floats) -> None:
        """``probabilities`` has a row for each column of each state."""
        for index, column in enumerate(columns_of(values)):
            own = replace(stretch, scale=stretch.scale.variable(index))
            found = _assess(probabilities[index::variables], column, signs[index], own, digits, predictor == "model")
            for name, scores in found.items():
                columns_of(arrays[f"{predictor}/{name}"])[index, stretch.first : stretch.stop] = scores

    for name, forecaster in forecasters.items():
        for stretch in stretches:
            seen = Observed.of_codes(stretch.codes(values, digits), digits)
            with named(name, _place(params["observations"], stretch)):
                enter(name, stretch, predict_each(forecaster, seen, stretch.first - stretch.start).on_codes(digits))
    metadata: dict[str, object] = {"window": (window := stretches[0].first), **hdf5.variables_in(values.shape[1:])}
    if "pdfs" in params:
        bins = (pdfs := read_pdfs(outdir / params["pdfs"])).bins
        per_cell = pdfs.mass(params["temperature"], params["temperature_form"]) / bins.size
        state = bins.state // variables
        for stretch in stretches:
            inside = (state >= stretch.first - window) & (state < stretch.stop - window)
            enter("model", stretch, np.repeat(per_cell[inside], bins.size[inside]).reshape(-1, 10**digits))
            came, scale = values[stretch.first : stretch.stop], stretch.scale
            arrays["out_of_range"][stretch.first : stretch.stop] = (came < scale.smallest) | (came > scale.largest)
        arrays["off_scale"][window:] = (np.isnan(arrays["model/nll"]) & ~np.isnan(values))[window:]
        arrays["outside_digits"][window:] = np.asarray(pdfs.outside).reshape(values[window:].shape)
        metadata["prompt_format"] = stored(pdfs.prompt_format)
    for array in arrays.values():
        array[after_long_gap(values)] = np.nan
    if "pdfs" in params:
        facts = {name: int(np.nansum(arrays[name])) for name in ("out_of_range", "off_scale")}
    ahead = _ahead(task, outdir, values, forecasters) if "paths" in params else {}
    hdf5.write(outdir / task.path, "scores", arrays | ahead, metadata)
    return facts


def _assess(
    probabilities: Floats, values: Floats, signs: tuple[Floats, Floats], stretch: Stretch, digits: int, written: bool
) -> dict[str, Floats]:
    """Of one column. A model that has ``written`` its numbers may have wrapped round the axis."""
    states, earlier = slice(stretch.first, stretch.stop), values[stretch.start : stretch.first]
    low, high = signs
    found = assess(probabilities, digits, stretch.scale, values[states], earlier, (low[states], high[states]))
    if not written:
        return found
    meant = unwrapped(probabilities, stretch.codes(values, digits), digits)
    summary = assess(meant, digits, stretch.scale, values[states], earlier, (low[states], high[states]))
    return summary | {"nll": found["nll"]}  # that of the digits, so that a true leap does not make it infinite


def _place(observations: str, stretch: Stretch) -> str:
    return observations + f", counting from its state {stretch.start}" * bool(stretch.start)


def _ahead(task: Task[Settings], outdir: Path, values: Floats, forecasters: dict[str, Forecaster]) -> dict[str, Floats]:
    """Each forecaster goes on from the values that the language model went on from, by as many paths."""
    (by_origin, about), digits = read_ahead(outdir / task.params["paths"]), task.params["digits"]
    model, known = by_origin[len(values)], history(values)
    stretch = Stretch(about["start"], len(known), len(known), Scale.between(**about["scale"]))
    found, variables = {"model": (stretch, model)} if "pdfs" in task.params else {}, values[0].size
    steps, context = len(model.weights) // variables, len(known) - stretch.start
    for name, forecaster in forecasters.items():
        with named(name, _place(task.params["observations"], stretch)):
            found[name] = forecast_ahead(forecaster, known, context, steps, digits, model.paths)
    arrays: dict[str, Floats] = defaultdict(lambda: np.full((steps, *values.shape[1:]), np.nan))
    for (name, (stretch, ahead)), (index, column) in product(found.items(), enumerate(columns_of(known))):
        weights, scale = ahead.weights[index::variables], stretch.scale.variable(index)
        summary = assess(weights, digits, scale, np.full(steps, np.nan), column[stretch.start :], limits(column))
        for quantity in ("mean", *QUANTILES):
            columns_of(arrays[f"ahead/{name}/{quantity}"])[index] = summary[quantity]
    return arrays


STAGE = Stage(plan, run, after=("sample_user_series",), cost=forecaster_cost, local=True)
