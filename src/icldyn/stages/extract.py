"""A series and a checkpoint → the model's distribution of each state."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from transformers.utils import logging as transformers_logging

from icldyn.atomic import write_bytes, write_text
from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.serialisation import prompt_text
from icldyn.formats import hdf5
from icldyn.formats.pdfs import write_pdfs
from icldyn.hardware import describe
from icldyn.llm.extract import extract_chain_pdfs, extract_pdfs
from icldyn.llm.model import LanguageModel, load_model
from icldyn.progress import Progress
from icldyn.provenance.hashes import hash_file, hash_value
from icldyn.task import Facts, Task


@lru_cache(maxsize=1)
def loaded(folder: str, device: str, dtype: str) -> LanguageModel:
    """A job belongs to one checkpoint, and loads it once."""
    transformers_logging.disable_progress_bar()
    return load_model(folder, device, dtype)


def predict(model: LanguageModel, params: dict[str, Any], outdir: Path, **options: Any) -> HierarchyPDF:
    codes = hdf5.read(outdir / params["series"], "series")[0]["codes"]
    if "n_states" in params["reading"]:
        return extract_chain_pdfs(model, codes, **params["reading"])
    return extract_pdfs(model, codes, **params["reading"], progress=Progress("  state", len(codes), "done"), **options)


def run(task: Task, outdir: Path) -> Facts:
    params, options = task.params, task.options
    fetched = json.loads((outdir / options["fetched"]).read_bytes())
    arrays, metadata = hdf5.read(outdir / params["series"], "series")
    prompt = prompt_text(arrays["codes"], metadata["digits"], "" if "n_states" in params["reading"] else ",")

    # A new key upstream need not mean a new prompt: an edit to the simulator's code seldom does.
    question = hash_value([prompt, params["reading"], params["checkpoint"], fetched["weights_sha256"], task.code])
    note = outdir / ".jobs" / "prompts" / question
    with suppress(FileNotFoundError):
        earlier = json.loads(note.read_bytes())
        if hash_file(outdir / earlier["path"]) == earlier["sha256"] and earlier["path"] != task.path:
            write_bytes(outdir / task.path, (outdir / earlier["path"]).read_bytes())
            return earlier["facts"] | {"copied_from": earlier["path"]}

    model = loaded(fetched["folder"], options["device"], params["checkpoint"]["dtype"])
    write_pdfs(outdir / task.path, predict(model, params, outdir, chunk_size=options["chunk_size"]))
    facts = {
        "model": options["id"],
        "commit": fetched["commit"],
        "weights_sha256": fetched["weights_sha256"],
        "dtype": str(model.network.dtype).removeprefix("torch."),
        "device": describe(model.device),
        "prompt": prompt,
    }
    write_text(note, json.dumps({"path": task.path, "sha256": hash_file(outdir / task.path), "facts": facts}))
    return facts
