"""A user's series and a model's distributions → its summaries and scores, and the baselines', in the user's units."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from icldyn.arrays import Floats
from icldyn.forecasters.forecast import Observed
from icldyn.forecasters.linear import linear_ar1
from icldyn.forecasters.neighbours import neighbours
from icldyn.forecasters.ngrams import unigram
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.stretches import read_stretches
from icldyn.store.task import Facts, Task
from icldyn.user_series.scores import assess


def run(task: Task, outdir: Path) -> Facts:
    params = task.params
    values = hdf5.read(outdir / params["observations"], "observations")[0]["values"]
    pdfs, stretches = read_pdfs(outdir / params["pdfs"]), read_stretches(outdir / params["stretches"])
    bins, digits, window = pdfs.bins, pdfs.digits, stretches[0].first
    per_cell = pdfs.mass(params["temperature"], params["temperature_form"]) / bins.size
    arrays: dict[str, Floats] = defaultdict(lambda: np.full(len(values), np.nan))
    for stretch in stretches:
        states, seen = slice(stretch.first, stretch.stop), Observed(stretch.codes(values, digits), digits, 10**digits)
        inside = (bins.state >= stretch.first - window) & (bins.state < stretch.stop - window)
        predictions: dict[str, Floats] = {
            "model": np.repeat(per_cell[inside], bins.size[inside]).reshape(-1, 10**digits)
        }
        for baseline in (linear_ar1, neighbours, unigram):
            predictions[baseline.__name__] = baseline(seen).probabilities(digits)[stretch.first - stretch.start :]
        for predictor, probabilities in predictions.items():
            for name, column in assess(probabilities, digits, stretch.scale, values[states]).items():
                arrays[f"{predictor}/{name}"][states] = column
        arrays["out_of_range"][states] = (values[states] < stretch.scale.smallest) | (
            values[states] > stretch.scale.largest
        )
    arrays["off_scale"][window:] = (np.isnan(arrays["model/nll"]) & ~np.isnan(values))[window:]
    arrays["outside_digits"][window:] = pdfs.outside
    hdf5.write(outdir / task.path, "scores", arrays, {"window": window, "prompt_format": pdfs.prompt_format})
    return {name: int(np.nansum(arrays[name])) for name in ("out_of_range", "off_scale")}
