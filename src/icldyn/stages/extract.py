"""A series and a checkpoint → the model's distribution of each state."""

import json
from pathlib import Path
from typing import Any

from transformers.utils import logging as transformers_logging

from icldyn.dynamics.prompts import prompt_text
from icldyn.hardware import describe, fallback_notice
from icldyn.llm.extract import extract_chain_pdfs, extract_pdfs
from icldyn.llm.model import LanguageModel, load_model
from icldyn.progress import Progress
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import write_pdfs
from icldyn.store.task import Facts, Task

_loaded: dict[str, LanguageModel] = {}  # a job belongs to one checkpoint, and loads it once


def loaded(fetched: dict[str, Any], device: str, dtype: str, trust_remote_code: bool) -> LanguageModel:
    if (key := json.dumps([fetched, device, dtype, trust_remote_code])) not in _loaded:
        _loaded.clear()
        transformers_logging.disable_progress_bar()
        options = {"trust_remote_code": trust_remote_code, "tokenizer": fetched["tokenizer"]}
        _loaded[key] = load_model(fetched["folder"], device, dtype, **options)
        if notice := fallback_notice(device):
            _loaded[key].notices.append(notice)
    return _loaded[key]


def model_of(task: Task, outdir: Path) -> tuple[LanguageModel, Facts]:
    """The task's checkpoint, and what a record says of it."""
    fetched, checkpoint = json.loads((outdir / task.options["fetched"]).read_bytes()), task.params["checkpoint"]
    model = loaded(fetched, task.options["device"], checkpoint["dtype"], checkpoint["trust_remote_code"])
    facts = {"model": task.options["id"], "commit": fetched["commit"], "weights_sha256": fetched["weights_sha256"]}
    return model, facts | {
        "tokenizer": task.options["source"].tokenizer,
        "dtype": str(model.network.dtype).removeprefix("torch."),
        "precision_trial": model.precision_trial,
        "device": describe(model.device),
        "token_layout": model.tokens.layout,
        "notices": model.notices,
    }


def run(task: Task, outdir: Path) -> Facts:
    params, reading = task.params, task.params["reading"]
    codes, chain = hdf5.read(outdir / params["series"], "series")[0]["codes"], "n_states" in reading
    (model, facts), chunk_size = model_of(task, outdir), task.options["chunk_size"]
    if chain:
        pdfs = extract_chain_pdfs(model, codes, **reading, chunk_size=chunk_size)
    else:
        progress = Progress("  state", len(codes), "done")
        pdfs = extract_pdfs(model, codes, **reading, chunk_size=chunk_size, progress=progress)
    write_pdfs(outdir / task.path, pdfs)
    assert pdfs.prompt_format and pdfs.outside is not None
    return facts | {
        "prompt_format": pdfs.prompt_format,
        "prompt": prompt_text(codes, pdfs.digits, pdfs.prompt_format, chain),
        "outside_digits": float(pdfs.outside.mean()),
    }
