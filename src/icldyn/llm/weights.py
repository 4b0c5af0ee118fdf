"""Building a checkpoint's network, and refusing weights that do not fit it."""

import copy
import os
import pickle
import re
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_MULTIMODAL_LM_MAPPING,
    AutoModelForCausalLM,
    AutoModelForMultimodalLM,
)

from icldyn.errors import InputError
from icldyn.hub import Source, loading_error, with_hub_retries
from icldyn.llm.hub_kernels import refusing_hub_kernels
from icldyn.model_folder import abridged, adapter_and_weights_error

# Masks and position tables that earlier versions of transformers saved with the weights. Nothing in them is trained.
_CONSTANTS = re.compile(r"((attn|attention)\.(bias|masked_bias|causal_mask)|\.inv_freq|\._float_tensor)$")


def network_class(config: Any, name: str, multimodal: bool = False) -> Any:
    """Choose the transformers class that builds the checkpoint's network.

    The class of the language model alone is preferred. The whole multimodal network is built if there is no such class,
    or if ``multimodal`` is set. Given only text, a multimodal network runs only its language model.
    """
    has_own_causal_class = "AutoModelForCausalLM" in getattr(config, "auto_map", {})
    has_causal_class = type(config) in MODEL_FOR_CAUSAL_LM_MAPPING or has_own_causal_class
    has_multimodal_class = type(config) in MODEL_FOR_MULTIMODAL_LM_MAPPING and not config.is_encoder_decoder
    if has_multimodal_class and (multimodal or not has_causal_class):
        return AutoModelForMultimodalLM
    if has_causal_class:
        return AutoModelForCausalLM
    raise InputError(f"{name} is of the type {config.model_type}, which is not a causal language model and holds none")


def load_network(
    source: Source, config: Any, dtype: torch.dtype | None, target: torch.device, multimodal: bool = False
) -> Any:
    """Load a full model's network. It must use every tensor of the checkpoint, and need no other.

    With no ``dtype``, the weights stay as they are stored: mapped from their files, with no memory of their own.
    """
    name = source.name
    options = _loading_options(source, config, dtype, target)
    # Without this, transformers would ask a public service to convert a checkpoint that has no safetensors files.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    auto_class = network_class(config, name, multimodal)
    try:
        with refusing_hub_kernels():
            network, report = with_hub_retries(
                name, source.revision, lambda: auto_class.from_pretrained(name, **options)
            )
    except pickle.UnpicklingError as error:
        raise InputError(f"the weights of {name} are a pickle of more than tensors, so they are not loaded") from error
    except SafetensorError as error:
        raise loading_error(name, source.revision, error) from error
    if hasattr(network, "peft_config"):  # transformers found an adapter that the hub's cache had not shown
        raise adapter_and_weights_error(name)
    unused = _unused_tensors(network, config, set(report["unexpected_keys"]))
    _require_fit(name, sorted(report["missing_keys"]), unused, sorted(report["mismatched_keys"]))
    # When the GPUs are full, accelerate offloads the remaining layers instead of failing.
    if target.type == "cuda" and {"cpu", "disk"} & set(getattr(network, "hf_device_map", {}).values()):
        raise torch.OutOfMemoryError
    return network.eval().requires_grad_(False)


def _loading_options(source: Source, config: Any, dtype: torch.dtype | None, target: torch.device) -> dict[str, Any]:
    """Make the keyword arguments of ``from_pretrained``."""
    options: dict[str, Any] = {
        "dtype": "auto" if dtype is None else dtype,
        "weights_only": True,
        "use_kernels": False,
        "revision": source.revision,
        "trust_remote_code": source.trust_remote_code,
        "output_loading_info": True,
        "ignore_mismatched_sizes": True,  # _require_fit refuses them, with a clearer message
    }
    if dtype is None:  # take the dtype from the weights, since the configuration may name a wrong one
        options["config"] = copy.deepcopy(config)
        options["config"].dtype = None
    if target.type == "cuda":
        options["device_map"] = "auto" if target.index is None and torch.cuda.device_count() > 1 else target
    elif target.type == "meta":
        options["device_map"] = target
    if getattr(config.get_text_config(), "attn_logit_softcapping", None):
        options["attn_implementation"] = "eager"  # the default kernel leaves the cap out
    elif config._attn_implementation not in (None, "eager", "sdpa"):
        options["attn_implementation"] = None  # the checkpoint's choice would come from the hub, or need a compiler
    return options


def _unused_tensors(network: Any, config: Any, unexpected: set[str]) -> list[str]:
    """Pick out, from the tensors that were not loaded, those that could have affected a prediction of text."""
    buffers = {name for name, _ in network.named_buffers()}  # the network computes these itself
    unused = sorted(key for key in unexpected - buffers if not _CONSTANTS.search(key))
    if network.config.model_type == config.model_type:
        return unused
    # Only the language model of a multimodal checkpoint was built. The tensors for images or sound are rightly unused.
    text_modules = [*network.get_decoder().children(), network.get_output_embeddings()]
    prefixes = tuple(f"{name}." for name, module in network.named_modules() if module in text_modules)
    return [key for key in unused if key.replace("language_model.", "").startswith(prefixes)]


def _require_fit(name: str, missing: list[str], unused: list[str], mismatched: list[tuple[str, Any, Any]]) -> None:
    """Refuse a checkpoint with tensors that are missing, unused or of the wrong shape."""
    if mismatched:
        key, stored, expected = mismatched[0]
        raise InputError(
            f"the weights of {name} do not fit its config.json: {key} has the shape {tuple(stored)}, not "
            f"{tuple(expected)}. If tokens were added, set vocab_size there to the new size; or else save the model "
            "again with save_pretrained"
        )
    if missing and unused:
        raise InputError(
            f"{name} lacks weights, such as {missing[0]}, and has others that its network does not use, such as "
            f"{_counterpart(missing[0], unused)}. If it was saved through a wrapper (torch.compile, DataParallel, "
            "peft), unwrap or merge it, and save it again with save_pretrained"
        )
    if missing:
        raise InputError(f"{name} lacks weights, which would be left random: {abridged(missing)}")
    if unused:
        raise InputError(
            f"{name} has tensors that its network does not use, so it would not run as it was trained: "
            f"{abridged(unused)}. Merge an adapter's with peft's merge_and_unload. For any others, correct "
            "config.json, or save the model without them"
        )


def _counterpart(missing: str, unused: list[str]) -> str:
    """Find the unused tensor whose name is the missing name with a prefix. Failing that, return the first."""
    return next((key for key in unused if key.endswith(missing)), unused[0])
