"""A model's id → its files on this machine, so that the jobs that run it need no network."""

import json
from functools import partial
from pathlib import Path

from icldyn.errors import InputError
from icldyn.messages import logging_to, say
from icldyn.store.code import code_version
from icldyn.store.memo import check_once
from icldyn.store.weights import Download, Weights, refuse_copies


def fetch_weights(download: Download) -> None:
    if not download.is_needed:
        return
    weights = download.weights
    say(f"fetching {weights.id}, unless it is at hand")
    fetched = weights.fetch()
    refuse_copies(download.checkpoints)
    if weights not in download.checkpoints:
        trial = partial(try_time_series_model, weights, fetched["folder"])
        check_once([fetched["weights_sha256"], code_version(["icldyn.forecasters.time_series"])], trial)


def try_time_series_model(weights: Weights, folder: str) -> None:
    from icldyn.forecasters.time_series import Chronos
    from icldyn.forecasters.trial import try_forecaster

    config, place = Path(folder) / "config.json", f"dynamics.forecasters.{weights.name}"
    if not config.exists() or "quantiles" not in json.loads(config.read_bytes()).get("chronos_config", {}):
        raise InputError(
            f"{place}: {weights.id} is not a Chronos model that gives quantiles. A language model belongs in "
            "dynamics.checkpoints; for any other, write a file that calls it"
        )
    try:
        try_forecaster(partial(Chronos, folder, "cpu"), chain=False)
    except InputError as error:
        raise InputError(f"{place}: {weights.id} cannot be used: {error}") from error


if __name__ == "__main__":
    with logging_to(snakemake.log[0]):
        fetch_weights(snakemake.params.download)
