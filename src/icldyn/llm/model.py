"""Loading a causal language model: from the hub, from a folder, or from a network that is already in memory."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import extract_model_from_parallel
from transformers import AutoConfig, AutoTokenizer, PreTrainedTokenizerBase

from icldyn.cpu_products import store_weights_by_column
from icldyn.errors import InputError
from icldyn.hardware import choose_device
from icldyn.hub import Source, cache_folder, is_offline, with_hub_retries
from icldyn.llm import precision
from icldyn.llm.ablation import Ablation
from icldyn.llm.adapter import load_merged
from icldyn.llm.heads import layers_and_heads, without_heads
from icldyn.llm.hub_kernels import refusing_hub_kernels
from icldyn.llm.inside import score_induction
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.tokens import DigitTokens
from icldyn.llm.weights import load_network, network_class
from icldyn.model_folder import has_tokenizer, local_folder, local_or_cached_folder, require_model, split_adapter

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def require_language_model(given: Any) -> LanguageModel:
    """Return the argument if it is a language model, and otherwise raise ``InputError``."""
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
    """Load a language model by its hub id or from a folder, or wrap a transformers network that is in memory.

    A multimodal checkpoint runs as its language model. A checkpoint is refused if its network would not use all of its
    weights. Weights are read from safetensors files or, failing those, by torch's restricted unpickler, which builds
    nothing but tensors. No kernel is fetched from the hub.

    Args:
        model: a hub id, a folder, or a network in memory. A network needs ``tokenizer``. It is not copied, so each
            prediction uses its weights of that moment. It runs on its own device and in its own dtype, and is left as
            it was.
        device: ``auto``, ``cpu``, ``cuda`` (spread over all visible GPUs if there are several) or ``cuda:N``.
        dtype: ``auto``, ``float32``, ``bfloat16`` or ``float16``. On a GPU, ``auto`` tries the model on short series,
            and takes half precision if that keeps the loss within 2% of float32's. Otherwise ``auto`` is float32.
        revision: a branch, tag or commit on the hub.
        trust_remote_code: whether code that comes with the checkpoint may be run.
        tokenizer: the id or folder of another model to take the tokenizer from. With a network in memory, it may also
            be a transformers tokenizer.
        base: for a LoRA adapter, the model to merge it into. By default that is the model that the adapter's
            ``adapter_config.json`` names.
        ablate: attention heads whose output is set to zero. Give a list of ``(layer, head)``, both counted from 0; or
            ``{"induction": 8}`` for the eight heads with the highest ``induction_scores``; or ``{"random": 8, "seed":
            0}`` for eight other heads from the same layers. The result's ``ablated`` lists the heads.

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
    device = str(device)
    dtype = str(dtype).removeprefix("torch.")
    if not isinstance(model, str | os.PathLike):
        return _ablate(_borrow_network(model, device, dtype, tokenizer), ablation)
    if not isinstance(tokenizer, str | os.PathLike | None):
        raise InputError("with a model's id or folder, tokenizer must be an id or folder too; or load both yourself")
    if dtype not in ("auto", *DTYPES):
        raise InputError(f"dtype must be auto, {', '.join(DTYPES)}, not {dtype!r}")
    source = Source(
        str(model),
        revision,
        trust_remote_code,
        tokenizer=str(tokenizer) if tokenizer else None,
        base=str(base) if base else None,
    )
    return _ablate(_load_checkpoint(source, choose_device(device), dtype), ablation)


def _load_checkpoint(source: Source, target: torch.device, dtype_name: str) -> LanguageModel:
    """Load a full model, or an adapter with its base. The dtype ``auto`` is chosen by a trial."""
    full_model, adapter = split_adapter(source)
    config, tokens = _config_and_tokens(full_model, source.name)
    load = partial(load_merged, adapter, full_model, config) if adapter else partial(load_network, full_model, config)
    half_dtypes = precision.half_precisions(target)
    if adapter:  # bfloat16 would round away much of a small update as it is merged, which the trial cannot see
        half_dtypes = [half for half in half_dtypes if half != torch.bfloat16]
    dtype = DTYPES.get(dtype_name, torch.float32)
    loss_shifts: dict[str, float | None] = {}
    try:
        if dtype_name == "auto" and half_dtypes:
            as_stored = load(None, torch.device("cpu"))
            with refusing_hub_kernels():
                dtype, loss_shifts = precision.try_precisions(as_stored, tokens, target, half_dtypes)
            del as_stored  # before the weights are loaded again
        network = load(dtype, target)
    except torch.OutOfMemoryError as error:
        advice = "Use a larger GPU, or several."
        if loss_shifts and dtype == torch.float32:
            advice += " Half precision moves its loss too far. Set dtype to float32, so that a cluster job has room."
        raise InputError(f"{source.name} does not fit the memory of {target} in {dtype}. {advice}") from error
    # This speeds up matrix products on some CPUs. The output layer is left out, since it is read row by row.
    store_weights_by_column(network, skip=network.get_output_embeddings())
    return LanguageModel(source.name, network, tokens, precision_trial=loss_shifts)


def _ablate(intact: LanguageModel, ablation: Ablation) -> LanguageModel:
    """Return a model in which the chosen heads give zero. It shares the intact model's weights."""
    if not ablation.count:
        return intact
    ablation.require_within(intact.name, *layers_and_heads(intact.network, intact.name))
    heads = ablation.listed if ablation.kind == "listed" else ablation.choose(score_induction(intact))
    return replace(intact, network=without_heads(intact.network, intact.name, heads))


def _borrow_network(network: Any, device: str, dtype: str, tokenizer: Any) -> LanguageModel:
    """Wrap a network that the caller has in memory, without copying, moving or converting it."""
    if isinstance(network, LanguageModel):
        raise InputError(f"{network!r} is loaded already. To load it in another way, give its id or folder again")
    if isinstance(network, torch.nn.Module):
        network = extract_model_from_parallel(network, keep_torch_compile=False)
    is_transformers_network = hasattr(network, "config") and hasattr(network, "get_output_embeddings")
    if not is_transformers_network or network.get_output_embeddings() is None:
        raise InputError(
            f"model must be a hub id, a folder, or a transformers network with its output layer, as "
            f"AutoModelForCausalLM gives; not {type(network).__name__}"
        )
    dtype_matches = dtype == "auto" or DTYPES.get(dtype) == network.dtype
    device_matches = device in ("auto", network.device.type, str(network.device))
    if not (dtype_matches and device_matches):
        raise InputError(
            f"a network in memory stays on {network.device} in {network.dtype}. Leave out device and dtype, or move it"
        )
    if isinstance(tokenizer, str | os.PathLike):
        tokenizer = _from_pretrained(AutoTokenizer, str(tokenizer), revision=None, trust_remote_code=False)
    if not isinstance(tokenizer, PreTrainedTokenizerBase):
        raise InputError("a network in memory needs tokenizer=: a transformers tokenizer, or the id or folder of one")
    name = network.config.name_or_path
    if not name:
        name = type(network).__name__
    return LanguageModel(name, network, DigitTokens(tokenizer, name, network.config), borrowed=True)


def load_description(source: Source) -> tuple[Any, DigitTokens]:
    """Load a model's configuration and tokenizer, without its weights. An adapter has its base's configuration."""
    full_model, _ = split_adapter(source)
    return _config_and_tokens(full_model, source.name)


def _config_and_tokens(full_model: Source, name: str) -> tuple[Any, DigitTokens]:
    config = load_config(full_model)
    try:
        tokens = DigitTokens(load_tokenizer(full_model), name, config)
        tokens.layout(digits=3)  # refuses a tokenizer that cannot write numbers, before any weights are read
    except InputError:
        _require_cached_tokenizer(full_model)
        raise
    return config, tokens


def _require_cached_tokenizer(source: Source) -> None:
    """Refuse a model on the hub if downloads are off, and the cache has the model without its tokenizer's files.

    transformers does not report the missing files. It builds an empty tokenizer, or asks for a library to convert one.
    """
    name, revision = _tokenizer_source(source)
    if not is_offline() or local_folder(name):
        return
    snapshot = local_or_cached_folder(name, revision)
    if snapshot and not has_tokenizer(snapshot):
        raise InputError(
            f"cannot load the tokenizer of {name}: its files are not in {cache_folder()}, and downloads are off. "
            "Unset HF_HUB_OFFLINE, or fetch the model again with `hf download`"
        )


def load_config(source: Source) -> Any:
    """Load a full model's configuration. Refuse a model that is quantised, or is not a causal language model."""
    if folder := local_folder(source.name):
        require_model(folder)
    config = _from_pretrained(AutoConfig, source.name, source.revision, source.trust_remote_code)
    if any(getattr(part, "quantization_config", None) for part in (config, config.get_text_config())):
        raise InputError(f"{source.name} is quantised, which moves its predictions; use the model that it came from")
    network_class(config, source.name)  # raises if there is none
    return config


def load_tokenizer(source: Source) -> Any:
    """Load a full model's own tokenizer, or the tokenizer that ``source`` names in its place."""
    name, revision = _tokenizer_source(source)
    if Path(name).is_dir() and not has_tokenizer(Path(name)):
        raise InputError(
            f"the folder {name} has no tokenizer. Save one there, or set this checkpoint's tokenizer to the id or "
            "folder of a model that has it."
        )
    return _from_pretrained(AutoTokenizer, name, revision, source.trust_remote_code)


def _tokenizer_source(source: Source) -> tuple[str, str | None]:
    """Return the id or folder that the tokenizer comes from, and its revision."""
    if source.tokenizer:
        return source.tokenizer, source.tokenizer_revision
    return source.name, source.revision


def _from_pretrained(auto_class: Any, name: str, revision: str | None, trust_remote_code: bool) -> Any:
    load = partial(auto_class.from_pretrained, name, revision=revision, trust_remote_code=trust_remote_code)
    return with_hub_retries(name, revision, load)
