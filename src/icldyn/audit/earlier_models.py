"""Checking, for ``icldyn keep``, that an earlier release ran a checkpoint as this release would.

Earlier releases ran some checkpoints wrongly. Their records do not say which, so the checkpoint's files are read.
A *fast path* is one of the quicker ways to read a prompt in ``icldyn.llm.shortcuts``.
"""

from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.hub import Source
from icldyn.store.earlier import has_unchecked_model
from icldyn.store.hashes import hash_value
from icldyn.store.seals import Record
from icldyn.store.weights import fetch_recorded


class EarlierModels:
    """Checks the checkpoints behind one results folder. Each checkpoint is read at most once, and none is run."""

    def __init__(self, outdir: Path) -> None:
        # A local checkpoint's path is relative to where the workflow was started, which may be any of these folders.
        self._roots = [Path(), *outdir.resolve().parents]
        self._faults: dict[str, str | None] = {}

    def fault(self, record: Record) -> str | None:
        """Say why a result's predictions may be wrong. Returns None if there is no reason to doubt them."""
        if not has_unchecked_model(record):
            return None
        identity = record["params"]["checkpoint"]
        if identity.get("trust_remote_code"):
            return "the fast path was not checked on the real prompt, and the model's own code may predict otherwise"
        key = hash_value([record["facts"]["model"], identity])
        if key not in self._faults:
            self._faults[key] = self._checkpoint_fault(record)
        return self._faults[key]

    def _checkpoint_fault(self, record: Record) -> str | None:
        name = record["facts"]["model"]
        root = next((root for root in self._roots if (root / Path(name).expanduser()).is_dir()), None)
        if root is None and "revision" not in record["params"]["checkpoint"]:
            return (
                f"its model must be checked, and there is no folder {name}. Run icldyn keep in the folder where the "
                "workflow was started"
            )
        try:
            return _loading_fault(fetch_recorded(record, root if root else Path()))
        except InputError as error:
            return str(error).rstrip(".")


def _loading_fault(fetched: dict[str, Any]) -> str | None:
    """Say if earlier releases began this model's prompt with the wrong token.

    Raises InputError if this release refuses to load the weights.
    """
    import torch
    from transformers.utils import logging as transformers_logging

    from icldyn.llm.model import load_config, load_tokenizer
    from icldyn.llm.tokens import first_token
    from icldyn.llm.weights import load_network

    transformers_logging.disable_progress_bar()
    source = Source(fetched["folder"], tokenizer=fetched["tokenizer"])
    config = load_config(source)
    tokenizer = load_tokenizer(source)
    if tokenizer.bos_token_id is None and first_token(tokenizer, config) != tokenizer.eos_token_id:
        return "its prompt began with the tokenizer's EOS, not with the BOS that the model's configuration names"
    # This raises if the checkpoint has tensors that the network does not use. On the meta device, it takes no memory.
    load_network(source, config, None, torch.device("meta"))
    return None
