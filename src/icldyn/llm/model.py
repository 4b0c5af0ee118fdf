"""Loading a causal language model."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import extract_model_from_parallel
from transformers import AutoConfig, AutoTokenizer, PreTrainedTokenizerBase

from icldyn.cpu_products import store_weights_by_column
from icldyn.errors import InputError
from icldyn.hardware import choose_device
from icldyn.hub import Source, asking
from icldyn.llm import precision
from icldyn.llm.ablation import Ablation, Head
from icldyn.llm.adapter import load_merged
from icldyn.llm.heads import layers_and_heads, without_heads, zeroed_heads
from icldyn.llm.hub_kernels import refusing_hub_kernels
from icldyn.llm.inside import score_induction
from icldyn.llm.tokens import DigitTokens
from icldyn.llm.weights import load_network, network_class
from icldyn.model_folder import has_tokenizer, local_folder, require_model, split_adapter

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


@dataclass(eq=False, repr=False)
class LanguageModel:
    """A transformers network and the way its tokenizer writes digits."""

    name: str
    network: Any
    tokens: DigitTokens
    notices: list[str] = field(default_factory=list)  # the slow paths that it has had to take
    precision_trial: dict[str, float | None] = field(default_factory=dict)  # how far each half format moved its loss
    borrowed: bool = False  # the network is the caller's, who may go on training it

    @property
    def device(self) -> torch.device:
        return torch.device(self.network.device)

    @property
    def ablated(self) -> tuple[Head, ...]:
        """The attention heads whose output is zero, as (layer, head)."""
        return zeroed_heads(self.network)

    def __repr__(self) -> str:
        ablated = f", ablated={list(self.ablated)}" if self.ablated else ""
        return f"LanguageModel({self.name!r}, device={self.device}, dtype={self.network.dtype}{ablated})"


def model_in(given: Any) -> LanguageModel:
    """Check an argument that must be a language model."""
    if not isinstance(given, LanguageModel):
        raise InputError(f"model must be what icldyn.load_model gives, not a {type(given).__name__}")
    return given


def load_model(
    model: str | Path | torch.nn.Module,
    device: str | torch.device = "auto",
    dtype: str | torch.dtype = "auto",
    *,
    revision: str | None = None,
    trust_remote_code: bool = False,
    tokenizer: str | Path | PreTrainedTokenizerBase | None = None,
    base: str | Path | None = None,
    ablate: Iterable[Sequence[int]] | Mapping[str, int] | None = None,
) -> LanguageModel:
    """Load a checkpoint by hub id or from a folder. ``tokenizer`` names another to take the tokenizer from.

    A LoRA adapter is merged into the model that its ``adapter_config.json`` names, or into ``base``. A multimodal
    checkpoint runs as its language model. Weights that the network would not use in full are refused.

    Code that comes with a checkpoint is run only if ``trust_remote_code``. Weights are read from safetensors files
    or, failing those, by torch's restricted unpickler, which builds nothing but tensors. No kernel is
    fetched from the hub.

    ``device`` is ``auto``, ``cpu``, ``cuda`` (spread over all visible GPUs if there are several) or ``cuda:N``.
    ``dtype`` is ``auto``, ``float32``, ``bfloat16`` or ``float16``. On a GPU, ``auto`` tries the model on short series,
    and takes half precision if that keeps its loss within 2% of float32's. Otherwise it is float32.

    ``model`` may also be a transformers network that is in memory, with its ``tokenizer``. It is not copied, so each
    prediction is by its weights of that moment. It runs on its own device and in its own dtype, and is left as it was.

    ``ablate`` sets the output of some attention heads to zero. It is a list of ``(layer, head)``, both from 0;
    ``{"induction": 8}`` for the eight with the highest ``induction_scores``; or ``{"random": 8, "seed": 0}`` for as
    many other heads of those eight's layers. The result's ``ablated`` lists them.

    >>> model = icldyn.load_model("HuggingFaceTB/SmolLM2-135M", device="cpu")
    >>> model
    LanguageModel('HuggingFaceTB/SmolLM2-135M', device=cpu, dtype=torch.float32)
    >>> tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M")
    >>> in_memory = icldyn.load_model(model.network, tokenizer=tokenizer)
    >>> icldyn.load_model("HuggingFaceTB/SmolLM2-135M", ablate=[(18, 3), (25, 7)]).ablated
    ((18, 3), (25, 7))
    """
    ablation = Ablation.parse(ablate)
    if not isinstance(device, str | torch.device):
        raise InputError(
            f"device must be auto, cpu, cuda or cuda:N, not a {type(device).__name__}. Name a tokenizer, as tokenizer="
        )
    device, dtype = str(device), str(dtype).removeprefix("torch.")
    if not isinstance(model, str | os.PathLike):
        return _ablated(_borrowed(model, device, dtype, tokenizer), ablation)
    if not isinstance(tokenizer, str | os.PathLike | None):
        raise InputError("with a model's id or folder, tokenizer must be an id or folder too; or load both yourself")
    if dtype not in ("auto", *DTYPES):
        raise InputError(f"dtype must be auto, {', '.join(DTYPES)}, not {dtype!r}")
    source = Source(str(model), revision, trust_remote_code, str(tokenizer) if tokenizer else None)
    source = source._replace(base=str(base) if base else None)
    target = choose_device(device)
    whole, adapter = split_adapter(source)
    config, tokens = _describe(whole, source.name)
    load = partial(load_merged, adapter, whole, config) if adapter else partial(load_network, whole, config)
    chosen, trial = DTYPES.get(dtype, torch.float32), dict[str, float | None]()
    halves = precision.half_precisions(target)
    if adapter:  # bfloat16 would round away much of a small update as it is merged, which the trial cannot see
        halves = [half for half in halves if half != torch.bfloat16]
    try:
        if dtype == "auto" and halves:
            stored = load(None, torch.device("cpu"))
            with refusing_hub_kernels():
                chosen, trial = precision.try_precisions(stored, tokens, target, halves)
            del stored
        network = load(chosen, target)
    except torch.OutOfMemoryError as error:
        needed = " Half precision moves its loss too far; with dtype float32, a cluster job is sized for that."
        raise InputError(
            f"{source.name} does not fit the memory of {target} in {chosen}. Use a larger GPU, or several."
            + needed * (bool(trial) and chosen == torch.float32)
        ) from error
    store_weights_by_column(network, skip=network.get_output_embeddings())  # whose rows are read one by one
    return _ablated(LanguageModel(source.name, network, tokens, precision_trial=trial), ablation)


def _ablated(intact: LanguageModel, ablation: Ablation) -> LanguageModel:
    if not ablation.count:
        return intact
    ablation.require_within(intact.name, *layers_and_heads(intact.network, intact.name))
    heads = ablation.listed or ablation.choose(score_induction(intact))
    return replace(intact, network=without_heads(intact.network, intact.name, heads))


def _borrowed(network: Any, device: str, dtype: str, tokenizer: Any) -> LanguageModel:
    if isinstance(network, LanguageModel):
        raise InputError(f"{network!r} is loaded already. To load it in another way, give its id or folder again")
    if isinstance(network, torch.nn.Module):
        network = extract_model_from_parallel(network, keep_torch_compile=False)
    if not hasattr(network, "config") or getattr(network, "get_output_embeddings", lambda: None)() is None:
        raise InputError(
            f"model must be a hub id, a folder, or a transformers network with its output layer, as "
            f"AutoModelForCausalLM gives; not {type(network).__name__}"
        )
    if (dtype != "auto" and DTYPES.get(dtype) != network.dtype) or device not in (
        "auto",
        network.device.type,
        str(network.device),
    ):
        raise InputError(
            f"a network in memory stays on {network.device} in {network.dtype}. Leave out device and dtype, or move it"
        )
    if isinstance(tokenizer, str | os.PathLike):
        tokenizer = asking(
            str(tokenizer), None, partial(AutoTokenizer.from_pretrained, tokenizer, trust_remote_code=False)
        )
    if not isinstance(tokenizer, PreTrainedTokenizerBase):
        raise InputError("a network in memory needs tokenizer=: a transformers tokenizer, or the id or folder of one")
    name = network.config.name_or_path or type(network).__name__
    return LanguageModel(name, network, DigitTokens(tokenizer, name, network.config), borrowed=True)


def load_description(source: Source) -> tuple[Any, DigitTokens]:
    """A model's configuration and tokenizer, without its weights. An adapter has its base's configuration."""
    whole, _ = split_adapter(source)
    return _describe(whole, source.name)


def _describe(whole: Source, name: str) -> tuple[Any, DigitTokens]:
    config = load_config(whole)
    tokens = DigitTokens(load_tokenizer(whole), name, config)
    tokens.spelling(3)  # so that one which cannot write numbers is refused before its weights are read
    return config, tokens


def load_config(source: Source) -> Any:
    """The configuration of a whole checkpoint, which must be an unquantised language model."""
    if folder := local_folder(source.name):
        require_model(folder)
    config = _pretrained(AutoConfig, source.name, source.revision, source.trust_remote_code)
    if any(getattr(part, "quantization_config", None) for part in (config, config.get_text_config())):
        raise InputError(f"{source.name} is quantised, which moves its predictions; use the model that it came from")
    network_class(config, source.name)
    return config


def load_tokenizer(source: Source) -> Any:
    """The tokenizer of a whole checkpoint, or the other that it names."""
    name, revision = (source.tokenizer, source.tokenizer_revision) if source.tokenizer else source[:2]
    if Path(name).is_dir() and not has_tokenizer(Path(name)):
        raise InputError(
            f"the folder {name} has no tokenizer. Save one there, or set this checkpoint's tokenizer to the id or "
            "folder of a model that has it."
        )
    return _pretrained(AutoTokenizer, name, revision, source.trust_remote_code)


def _pretrained(kind: Any, name: str, revision: str | None, trust_remote_code: bool) -> Any:
    load = partial(kind.from_pretrained, name, revision=revision, trust_remote_code=trust_remote_code)
    return asking(name, revision, load)
