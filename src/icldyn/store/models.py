"""Loading the language model of a job, describing it for a record, and hashing the part of a series that it reads."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icldyn.store.formats import hdf5
from icldyn.store.hashes import hash_value
from icldyn.store.records import Facts
from icldyn.store.weights import Weights, held_unchanged

if TYPE_CHECKING:  # torch is imported only if the cache lacks something
    from icldyn.llm.model import LanguageModel

# Holds at most one model. A job uses one checkpoint for all its series, and loads it only once.
_loaded: dict[str, "LanguageModel"] = {}


def codes_hash(series_file: Path) -> str:
    """Hash only the digits that a model reads of a series, so that a change to the true law reruns no model."""
    arrays, _ = hdf5.read(series_file, "series")
    return hash_value([arrays[name].tolist() for name in ("codes", "prompts") if name in arrays])


def values_hash(observations_file: Path) -> str:
    """Hash only the values of a user's series, so that renaming the file or a column reruns no model."""
    arrays, _ = hdf5.read(observations_file, "observations")
    return hash_value(arrays["values"].tolist())


def load_once(fetched: dict[str, Any], device: str, checkpoint: dict[str, Any]) -> "LanguageModel":
    """Load a language model, unless the same one is loaded already.

    ``fetched`` is what ``Weights.fetch`` returns, and ``checkpoint`` is the model's part of a result's settings.
    """
    from transformers.utils import logging as transformers_logging

    from icldyn.hardware import fallback_notice
    from icldyn.llm.model import load_model

    options = {name: checkpoint[name] for name in ("dtype", "trust_remote_code", "ablate") if name in checkpoint}
    key = json.dumps([fetched, device, options])
    if key not in _loaded:
        _loaded.clear()
        transformers_logging.disable_progress_bar()
        base = fetched["base"]["folder"] if "base" in fetched else None
        _loaded[key] = load_model(fetched["folder"], device, tokenizer=fetched["tokenizer"], base=base, **options)
        if notice := fallback_notice(device):
            _loaded[key].notices.append(notice)
    return _loaded[key]


@contextmanager
def language_model(weights: Weights, checkpoint: dict[str, Any]) -> Iterator[tuple["LanguageModel", Facts]]:
    """Yield the loaded model, and the facts about it for a result's record.

    ``checkpoint`` is the model's part of the result's settings. This stops if the model's files change meanwhile.
    """
    from icldyn.hardware import describe

    with held_unchanged(weights) as fetched:
        model = load_once(fetched, weights.device, checkpoint)
        facts = {"model": weights.id, "commit": fetched["commit"], "weights_sha256": fetched["weights_sha256"]}
        if "base" in fetched:
            facts["base"] = {name: fetched["base"][name] for name in ("model", "commit", "weights_sha256")}
        if model.ablated:
            facts["ablated_heads"] = [list(head) for head in model.ablated]
        facts |= {
            "architecture": type(model.network).__name__,
            "tokenizer": weights.source.tokenizer,
            "dtype": str(model.network.dtype).removeprefix("torch."),
            "precision_trial": model.precision_trial,
            "device": describe(model.device),
            "token_layout": model.tokens.digit_style,
            "notices": model.notices,
        }
        yield model, facts
