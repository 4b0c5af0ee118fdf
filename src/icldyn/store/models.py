"""The language model of a job, and what a record says of it."""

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

_loaded: dict[str, "LanguageModel"] = {}  # a job belongs to one checkpoint, and loads it once


def codes_hash(series_file: Path) -> str:
    """Hash what a model reads of a series. So a mended true law costs no model time."""
    arrays, _ = hdf5.read(series_file, "series")
    return hash_value([arrays[name].tolist() for name in ("codes", "prompts") if name in arrays])


def values_hash(observations_file: Path) -> str:
    """Hash what a model reads of a user's series. So a renamed file or column costs no model time."""
    arrays, _ = hdf5.read(observations_file, "observations")
    return hash_value(arrays["values"].tolist())


def loaded(fetched: dict[str, Any], device: str, checkpoint: dict[str, Any]) -> "LanguageModel":
    """Load the model that ``fetch`` found, unless it is the one that is loaded. ``checkpoint`` is its settings."""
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
    """Yield the model, and the facts about it for a record. ``checkpoint`` is its part of the settings."""
    from icldyn.hardware import describe

    with held_unchanged(weights) as fetched:
        model = loaded(fetched, weights.device, checkpoint)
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
            "token_layout": model.tokens.layout,
            "notices": model.notices,
        }
        yield model, facts
