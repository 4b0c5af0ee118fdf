"""A user's series → each predictor's summaries and scores, in the user's units.

The predictors are the task's forecasters and, if it names ``pdfs``, the language model. All see the same digits.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.serialisation import Scale
from icldyn.forecasters.forecast import Observed
from icldyn.forecasters.forecaster import Forecaster
from icldyn.stages.forecasters import build, named
from icldyn.store.formats import hdf5
from icldyn.store.formats.ahead import read_ahead
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.stretches import read_stretches
from icldyn.store.task import Facts, Task
from icldyn.user_series.paths import history, limits, unwrapped
from icldyn.user_series.scores import QUANTILES, assess, signs_kept
from icldyn.user_series.stretches import Stretch


def run(task: Task, outdir: Path) -> Facts:
    params, digits = task.params, task.params["digits"]
    values = hdf5.read(outdir / params["observations"], "observations")[0]["values"]
    stretches, built = read_stretches(outdir / params["stretches"]), params["forecasters"].items()
    forecasters, facts = dict[str, Forecaster](), dict[str, object]()
    for name, described in built:
        forecasters[name], facts = build(described, task, outdir)
    arrays: dict[str, Floats] = defaultdict(lambda: np.full(len(values), np.nan))
    low, high = signs_kept(values)

    def enter(predictor: str, stretch: Stretch, probabilities: Floats) -> None:
        states, earlier = slice(stretch.first, stretch.stop), values[stretch.start : stretch.first]
        found = assess(probabilities, digits, stretch.scale, values[states], earlier, (low[states], high[states]))
        if predictor == "model":  # its NLL stays that of the digits, so that a true leap does not make it infinite
            meant = unwrapped(probabilities, stretch.codes(values, digits), digits)
            summary = assess(meant, digits, stretch.scale, values[states], earlier, (low[states], high[states]))
            found = summary | {"nll": found["nll"]}
        for name, column in found.items():
            arrays[f"{predictor}/{name}"][states] = column

    for name, forecaster in forecasters.items():
        for stretch in stretches:
            seen = Observed(stretch.codes(values, digits), digits, 10**digits)
            with named(name, _place(params["observations"], stretch)):
                enter(name, stretch, forecaster.each_state(seen, stretch.first - stretch.start).probabilities(digits))
    metadata: dict[str, object] = {"window": (window := stretches[0].first)}
    if "pdfs" in params:
        bins = (pdfs := read_pdfs(outdir / params["pdfs"])).bins
        per_cell = pdfs.mass(params["temperature"], params["temperature_form"]) / bins.size
        for stretch in stretches:
            inside = (bins.state >= stretch.first - window) & (bins.state < stretch.stop - window)
            enter("model", stretch, np.repeat(per_cell[inside], bins.size[inside]).reshape(-1, 10**digits))
            came, scale = values[stretch.first : stretch.stop], stretch.scale
            arrays["out_of_range"][stretch.first : stretch.stop] = (came < scale.smallest) | (came > scale.largest)
        arrays["off_scale"][window:] = (np.isnan(arrays["model/nll"]) & ~np.isnan(values))[window:]
        arrays["outside_digits"][window:] = pdfs.outside
        metadata["prompt_format"] = pdfs.prompt_format
        facts = {name: int(np.nansum(arrays[name])) for name in ("out_of_range", "off_scale")}
    ahead = _ahead(task, outdir, values, forecasters) if "paths" in params else {}
    hdf5.write(outdir / task.path, "scores", arrays | ahead, metadata)
    return facts


def _place(observations: str, stretch: Stretch) -> str:
    return observations + f", counting from its state {stretch.start}" * bool(stretch.start)


def _ahead(task: Task, outdir: Path, values: Floats, forecasters: dict[str, Forecaster]) -> dict[str, Floats]:
    """Each forecaster goes on from the digits that the language model went on from, by as many paths."""
    (by_origin, about), digits = read_ahead(outdir / task.params["paths"]), task.params["digits"]
    model, known = by_origin[len(values)], history(values)
    stretch = Stretch(about["start"], len(known), len(known), Scale(**about["scale"]))
    found, steps = {"model": model} if "pdfs" in task.params else {}, len(model.weights)
    for name, forecaster in forecasters.items():
        with named(name, _place(task.params["observations"], stretch)):
            past = Observed(stretch.codes(known, digits), digits, 10**digits)
            found[name] = forecaster.ahead(past, steps, model.paths, np.random.default_rng(0))
    arrays: dict[str, Floats] = {}
    for name, ahead in found.items():
        summary = assess(
            ahead.weights, digits, stretch.scale, np.full(steps, np.nan), known[stretch.start :], limits(known)
        )
        arrays |= {f"ahead/{name}/{column}": summary[column] for column in ("mean", *QUANTILES)}
    return arrays
