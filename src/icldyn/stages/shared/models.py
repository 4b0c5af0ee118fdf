"""The language model of a task."""

import json
from pathlib import Path
from typing import Any

from transformers.utils import logging as transformers_logging

from icldyn.hardware import describe, fallback_notice
from icldyn.llm.model import LanguageModel, load_model
from icldyn.store.task import Facts, Task

_loaded: dict[str, LanguageModel] = {}  # a job belongs to one checkpoint, and loads it once


def loaded(fetched: dict[str, Any], device: str, dtype: str, trust_remote_code: bool) -> LanguageModel:
    if (key := json.dumps([fetched, device, dtype, trust_remote_code])) not in _loaded:
        _loaded.clear()
        transformers_logging.disable_progress_bar()
        options = {"trust_remote_code": trust_remote_code, "tokenizer": fetched["tokenizer"]}
        base = fetched["base"]["folder"] if "base" in fetched else None
        _loaded[key] = load_model(fetched["folder"], device, dtype, base=base, **options)
        if notice := fallback_notice(device):
            _loaded[key].notices.append(notice)
    return _loaded[key]


def model_of(task: Task, outdir: Path) -> tuple[LanguageModel, Facts]:
    """The task's checkpoint, and what a record says of it."""
    fetched, checkpoint = json.loads((outdir / task.options["fetched"]).read_bytes()), task.params["checkpoint"]
    model = loaded(fetched, task.options["device"], checkpoint["dtype"], checkpoint["trust_remote_code"])
    facts = {"model": task.options["id"], "commit": fetched["commit"], "weights_sha256": fetched["weights_sha256"]}
    if "base" in fetched:
        facts["base"] = {name: fetched["base"][name] for name in ("model", "commit", "weights_sha256")}
    return model, facts | {
        "architecture": type(model.network).__name__,
        "tokenizer": task.options["source"]["tokenizer"],
        "dtype": str(model.network.dtype).removeprefix("torch."),
        "precision_trial": model.precision_trial,
        "device": describe(model.device),
        "token_layout": model.tokens.layout,
        "notices": model.notices,
    }
