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
from icldyn.hub import Source, asking, unavailable
from icldyn.llm.hub_kernels import refusing_hub_kernels
from icldyn.model_folder import abridged, adapter_beside_weights

# Masks and position tables that earlier versions of transformers saved with the weights. Nothing in them is trained.
_CONSTANTS = re.compile(r"((attn|attention)\.(bias|masked_bias|causal_mask)|\.inv_freq|\._float_tensor)$")


def network_class(config: Any, name: str, multimodal: bool = False) -> Any:
    """The transformers class that builds the language model alone, unless there is none or ``multimodal``.

    Given only text, a multimodal network runs only its language model.
    """
    causal = type(config) in MODEL_FOR_CAUSAL_LM_MAPPING or "AutoModelForCausalLM" in getattr(config, "auto_map", {})
    if type(config) in MODEL_FOR_MULTIMODAL_LM_MAPPING and not config.is_encoder_decoder and (multimodal or not causal):
        return AutoModelForMultimodalLM
    if causal:
        return AutoModelForCausalLM
    raise InputError(f"{name} is of the type {config.model_type}, which is not a causal language model and holds none")


def load_network(
    source: Source, config: Any, dtype: torch.dtype | None, target: torch.device, multimodal: bool = False
) -> Any:
    """Load a whole network, which must use every tensor of the checkpoint and need no other.

    With no ``dtype``, the weights are as they are stored: mapped from their files, with no memory of their own.
    """
    name, options = source.name, dict[str, Any](dtype=dtype or "auto", weights_only=True, use_kernels=False)
    options |= {"revision": source.revision, "trust_remote_code": source.trust_remote_code}
    options |= {"output_loading_info": True, "ignore_mismatched_sizes": True}  # which _require_fit then names
    if dtype is None:  # the configuration's word on it may be wrong
        options["config"] = copy.deepcopy(config)
        options["config"].dtype = None
    # Or transformers would ask a public service to convert a checkpoint that has no safetensors files.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    if target.type == "cuda":
        options["device_map"] = "auto" if target.index is None and torch.cuda.device_count() > 1 else target
    elif target.type == "meta":
        options["device_map"] = target
    if getattr(config.get_text_config(), "attn_logit_softcapping", None):
        options["attn_implementation"] = "eager"  # the default kernel leaves the cap out
    elif config._attn_implementation not in (None, "eager", "sdpa"):
        options["attn_implementation"] = None  # the checkpoint's choice would come from the hub, or need a compiler

    kind = network_class(config, name, multimodal)
    try:
        with refusing_hub_kernels():
            network, loading = asking(name, source.revision, lambda: kind.from_pretrained(name, **options))
    except pickle.UnpicklingError as error:
        raise InputError(f"the weights of {name} are a pickle of more than tensors, so they are not loaded") from error
    except SafetensorError as error:
        raise unavailable(name, source.revision, error) from error
    if hasattr(network, "peft_config"):  # transformers found an adapter that the hub's cache had not shown
        raise adapter_beside_weights(name)
    unused = _unused(network, config, set(loading["unexpected_keys"]))
    _require_fit(name, sorted(loading["missing_keys"]), unused, sorted(loading["mismatched_keys"]))
    if target.type == "cuda" and {"cpu", "disk"} & set(getattr(network, "hf_device_map", {}).values()):
        raise torch.OutOfMemoryError
    return network.eval().requires_grad_(False)


def _unused(network: Any, config: Any, unexpected: set[str]) -> list[str]:
    """Those of the tensors that were not loaded which may bear on a prediction of text."""
    computed = {name for name, _ in network.named_buffers()}
    unused = sorted(key for key in unexpected - computed if not _CONSTANTS.search(key))
    if network.config.model_type == config.model_type:
        return unused
    # Only the language model of a multimodal checkpoint was built, so the other towers are left over.
    parts = [*network.get_decoder().children(), network.get_output_embeddings()]
    prefixes = tuple(f"{name}." for name, module in network.named_modules() if module in parts)
    return [key for key in unused if key.replace("language_model.", "").startswith(prefixes)]


def _require_fit(name: str, missing: list[str], unused: list[str], mismatched: list[tuple[str, Any, Any]]) -> None:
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
    """The unused name that is the missing one under a prefix, or else the first."""
    return next((key for key in unused if key.endswith(missing)), unused[0])
