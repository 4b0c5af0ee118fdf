"""Score the forecasts of `icldyn pdf --ahead 10` on three real series, beside two naive forecasts.

Forecasts start from origins that are evenly spread over each series' second half. The naive forecast is the last value,
and the seasonal one is the value a season before the target. Each becomes a distribution by adding the errors that it
made, at the same horizon, before the origin.
"""

import argparse
import math
from pathlib import Path

import numpy as np
from transformers.utils import logging

from icldyn.arrays import Floats
from icldyn.dynamics.ahead import Ahead
from icldyn.llm.model import LanguageModel, load_model
from icldyn.llm.sampling import sample_paths
from icldyn.user_series.column import read_column
from icldyn.user_series.gaps import history
from icldyn.user_series.paths import draw_paths, limits
from icldyn.user_series.scores import assess
from icldyn.user_series.stretches import filled

MODEL = "HuggingFaceTB/SmolLM2-135M"
REVISION = "93efa2f097d58c2a74874c7e644dbc9b0cee75a2"
# By file: the column to read, and the length of its season in rows.
SERIES = {"co2.csv": ("co2", 52), "sunspots.csv": ("SUNACTIVITY", 11), "seattle-weather.csv": ("precipitation", 365)}
HORIZONS = (1, 10)  # in steps ahead
DIGITS = 2
QUANTILES = {"low80": 0.1, "high80": 0.9, "low95": 0.025, "high95": 0.975}  # the ends of the 80% and 95% intervals


def score_model(model: LanguageModel, before: Floats, future: Floats, context: int, paths: int, seed: int) -> Floats:
    """Forecast from the values ``before`` an origin, and score that against the ``future`` values.

    Returns (horizons, 5): the CRPS, and then the forecast's ``QUANTILES``.
    """
    past = history(before)
    steps = len(future)
    stretch, codes = draw_paths(
        past,
        context,
        steps,
        DIGITS,
        lambda prompt, bounds: sample_paths(model, prompt, DIGITS, steps, paths, seed=seed, bounds=bounds),
    )
    weights = Ahead.of_paths(codes, 10**DIGITS).weights
    rows = []
    for step in np.array(HORIZONS) - 1:
        scores = assess(
            weights[[step]], DIGITS, stretch.scale, future[[step]], past[stretch.start :], limits(past), QUANTILES
        )
        rows.append([scores[name][0] for name in ("crps", *QUANTILES)])
    return np.array(rows)


def score_naive(before: Floats, future: Floats, season: int) -> Floats:
    """Score a naive forecast as ``score_model`` does, within the same limits. A season of 1 repeats the last value."""
    past = filled(before)
    rows = []
    for horizon in HORIZONS:
        lag = season * math.ceil(horizon / season)  # the fewest whole seasons from the target back to a known value
        draws = np.clip(past[horizon - 1 - lag] + past[lag:] - past[:-lag], *limits(past))
        # CRPS = E|X − y| − E|X − X′|/2, where X and X′ are independent draws and y is the true value.
        crps = np.abs(draws - future[horizon - 1]).mean() - np.abs(draws - draws[:, None]).mean() / 2
        rows.append([crps, *np.quantile(draws, list(QUANTILES.values()))])
    return np.array(rows)


def summary_cells(scores: Floats, actual: Floats) -> str:
    """Format the mean CRPS and the coverage of both intervals, from scores as (origins, 5) and the true values."""
    crps, low80, high80, low95, high95 = scores.T
    cells = [f"{np.nanmean(crps):.3g}"]
    for low, high in ((low80, high80), (low95, high95)):
        covered = (low <= actual) & (actual <= high)
        cells.append(f"{covered.sum()} of {np.isfinite(actual).sum()}")
    return " | ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds {', '.join(SERIES)}")
    parser.add_argument("--origins", type=int, default=20)
    parser.add_argument("--context", type=int, default=150)
    parser.add_argument("--paths", type=int, default=40)
    arguments = parser.parse_args()
    logging.disable_progress_bar()
    model = load_model(MODEL, "auto", "float32", revision=REVISION)
    steps = max(HORIZONS)
    print("| Series | Steps | Forecast | CRPS | In 80% | In 95% |\n|---|---|---|---|---|---|")
    for file, (column, season) in SERIES.items():
        values = read_column(arguments.folder / file, column).values
        origins = np.linspace(len(values) // 2, len(values) - steps, arguments.origins).astype(int)
        scores: dict[str, list[Floats]] = {"model": [], "naive": [], "seasonal naive": []}
        for seed, origin in enumerate(origins):
            before, future = values[:origin], values[origin : origin + steps]
            scores["model"].append(score_model(model, before, future, arguments.context, arguments.paths, seed))
            scores["naive"].append(score_naive(before, future, season=1))
            scores["seasonal naive"].append(score_naive(before, future, season))
        for index, horizon in enumerate(HORIZONS):
            actual = values[origins + horizon - 1]
            for name, by_origin in scores.items():
                cells = summary_cells(np.array(by_origin)[:, index], actual)
                print(f"| {column} | {horizon} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
