"""Download a model's files, so that the jobs that run the model need no network."""

import json
from functools import partial
from pathlib import Path

from icldyn.errors import InputError
from icldyn.messages import logging_to, say
from icldyn.store.code import code_version
from icldyn.store.memo import check_once
from icldyn.store.weights import Download, Weights, refuse_copies


def fetch_weights(download: Download) -> None:
    """Download what is missing of a model, and stop now if the model could not be used later."""
    if not download.is_needed:
        return
    weights = download.weights
    say(f"fetching {weights.id}, unless it is on this machine already")
    fetched = weights.fetch()
    refuse_copies(download.checkpoints)  # two checkpoints of a sweep must not have the same weights
    if weights not in download.checkpoints:  # so it is a time-series model, and not a language model
        trial = partial(try_time_series_model, weights, fetched["folder"])
        check_once([fetched["weights_sha256"], code_version(["icldyn.forecasters.time_series"])], trial)


def try_time_series_model(weights: Weights, folder: str) -> None:
    """Stop unless the model is a Chronos model that gives quantiles, and its predictions depend only on the past."""
    from icldyn.forecasters.time_series import Chronos
    from icldyn.forecasters.trial import try_forecaster

    config = Path(folder) / "config.json"
    config_key = f"dynamics.forecasters.{weights.name}"
    if not config.exists() or "quantiles" not in json.loads(config.read_bytes()).get("chronos_config", {}):
        raise InputError(
            f"{config_key}: {weights.id} is not a Chronos model that gives quantiles. A language model belongs in "
            "dynamics.checkpoints; for any other kind of model, write a file that calls it"
        )
    try:
        try_forecaster(partial(Chronos, folder, "cpu"), chain=False)
    except InputError as error:
        raise InputError(f"{config_key}: {weights.id} cannot be used: {error}") from error


if __name__ == "__main__":
    with logging_to(snakemake.log[0]):
        fetch_weights(snakemake.params.download)
