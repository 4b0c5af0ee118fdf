"""A series and a checkpoint → the model's distribution of each state."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from transformers.utils import logging as transformers_logging

from icldyn.dynamics.prompts import prompt_text
from icldyn.hardware import describe
from icldyn.llm.extract import extract_chain_pdfs, extract_pdfs
from icldyn.llm.model import LanguageModel, load_model
from icldyn.progress import Progress
from icldyn.store.atomic import write_bytes, write_text
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import write_pdfs
from icldyn.store.hashes import hash_file, hash_value
from icldyn.store.task import Facts, Task


@lru_cache(maxsize=1)
def loaded(folder: str, device: str, dtype: str, trust_remote_code: bool) -> LanguageModel:
    """A job belongs to one checkpoint, and loads it once."""
    transformers_logging.disable_progress_bar()
    return load_model(folder, device, dtype, trust_remote_code=trust_remote_code)


def model_of(task: Task, outdir: Path) -> tuple[LanguageModel, Facts]:
    """The task's checkpoint, and what a record says of it."""
    fetched, checkpoint = _fetched(task, outdir), task.params["checkpoint"]
    trusted = checkpoint.get("trust_remote_code", False)
    model = loaded(fetched["folder"], task.options["device"], checkpoint["dtype"], trusted)
    facts = {"model": task.options["id"], "commit": fetched["commit"], "weights_sha256": fetched["weights_sha256"]}
    return model, facts | {
        "dtype": str(model.network.dtype).removeprefix("torch."),
        "device": describe(model.device),
        "token_layout": model.tokens.layout,
        "notices": model.notices,
    }


def _fetched(task: Task, outdir: Path) -> dict[str, Any]:
    return json.loads((outdir / task.options["fetched"]).read_bytes())


def run(task: Task, outdir: Path) -> Facts:
    params, reading = task.params, task.params["reading"]
    codes, chain = hdf5.read(outdir / params["series"], "series")[0]["codes"], "n_states" in reading

    # A new key upstream need not mean a new prompt: an edit to the simulator's code seldom does.
    weights = _fetched(task, outdir)["weights_sha256"]
    question = hash_value([codes.tolist(), reading, params["checkpoint"], weights, task.code])
    note = outdir / ".jobs" / "prompts" / question
    with suppress(FileNotFoundError):
        earlier = json.loads(note.read_bytes())
        if hash_file(outdir / earlier["path"]) == earlier["sha256"] and earlier["path"] != task.path:
            write_bytes(outdir / task.path, (outdir / earlier["path"]).read_bytes())
            return earlier["facts"] | {"copied_from": earlier["path"]}

    (model, facts), chunk_size = model_of(task, outdir), task.options["chunk_size"]
    if chain:
        pdfs = extract_chain_pdfs(model, codes, **reading, chunk_size=chunk_size)
    else:
        progress = Progress("  state", len(codes), "done")
        pdfs = extract_pdfs(model, codes, **reading, chunk_size=chunk_size, progress=progress)
    write_pdfs(outdir / task.path, pdfs)
    assert pdfs.prompt_format and pdfs.outside is not None
    facts |= {
        "prompt_format": pdfs.prompt_format,
        "prompt": prompt_text(codes, pdfs.digits, pdfs.prompt_format, chain),
        "outside_digits": float(pdfs.outside.mean()),
    }
    write_text(note, json.dumps({"path": task.path, "sha256": hash_file(outdir / task.path), "facts": facts}))
    return facts
