"""What `icldyn pdf --ahead 10` forecasts for three real series, from rolling origins, beside two naive forecasts.

The origins are evenly spread over each series' second half. The naive forecast is the last value, and the seasonal one
the value a season before the target. Each is spread by its own errors at that horizon before the origin.
"""

import argparse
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

MODEL, REVISION = "HuggingFaceTB/SmolLM2-135M", "93efa2f097d58c2a74874c7e644dbc9b0cee75a2"
SERIES = {"co2.csv": ("co2", 52), "sunspots.csv": ("SUNACTIVITY", 11), "seattle-weather.csv": ("precipitation", 365)}
HORIZONS, DIGITS = (1, 10), 2
LEVELS = {"low80": 0.1, "high80": 0.9, "low95": 0.025, "high95": 0.975}


def by_model(model: LanguageModel, before: Floats, came: Floats, context: int, paths: int, seed: int) -> Floats:
    """(horizons, 5): the CRPS, and then the quantiles of ``LEVELS``."""
    past, steps = history(before), len(came)
    stretch, codes = draw_paths(
        past,
        context,
        steps,
        DIGITS,
        lambda prompt, bounds: sample_paths(model, prompt, DIGITS, steps, paths, seed=seed, bounds=bounds),
    )
    weights, rows = Ahead.of_paths(codes, 10**DIGITS).weights, []
    for step in np.array(HORIZONS) - 1:
        found = assess(
            weights[[step]], DIGITS, stretch.scale, came[[step]], past[stretch.start :], limits(past), LEVELS
        )
        rows.append([found[name][0] for name in ("crps", *LEVELS)])
    return np.array(rows)


def naive(before: Floats, came: Floats, season: int) -> Floats:
    """As ``by_model``, and held to the same limits."""
    past, rows = filled(before), []
    for horizon in HORIZONS:
        lag = season * -(-horizon // season)
        draws = np.clip(past[horizon - 1 - lag] + past[lag:] - past[:-lag], *limits(past))
        crps = np.abs(draws - came[horizon - 1]).mean() - np.abs(draws - draws[:, None]).mean() / 2
        rows.append([crps, *np.quantile(draws, list(LEVELS.values()))])
    return np.array(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds {', '.join(SERIES)}")
    for name, default in (("origins", 20), ("context", 150), ("paths", 40)):
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    logging.disable_progress_bar()
    model, steps = load_model(MODEL, "auto", "float32", revision=REVISION), max(HORIZONS)
    print("| Series | Steps | Forecast | CRPS | In 80% | In 95% |\n|---|---|---|---|---|---|")
    for file, (column, season) in SERIES.items():
        values = read_column(arguments.folder / file, column).values
        origins = np.linspace(len(values) // 2, len(values) - steps, arguments.origins).astype(int)
        cases = [(values[:origin], values[origin : origin + steps]) for origin in origins]
        forecasts = {
            "model": [by_model(model, *case, arguments.context, arguments.paths, n) for n, case in enumerate(cases)],
            "naive": [naive(*case, 1) for case in cases],
            "seasonal naive": [naive(*case, season) for case in cases],
        }
        for index, horizon in enumerate(HORIZONS):
            came = values[origins + horizon - 1]
            for name, found in forecasts.items():
                crps, *ends = np.array(found)[:, index].T
                inside = [f"{((low <= came) & (came <= high)).sum()}" for low, high in (ends[:2], ends[2:])]
                cells = [f"{count} of {np.isfinite(came).sum()}" for count in inside]
                print(f"| {column} | {horizon} | {name} | {np.nanmean(crps):.3g} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
