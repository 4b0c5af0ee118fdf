"""Merging a LoRA adapter into its base network."""

import pickle
import warnings
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from icldyn.errors import InputError
from icldyn.model_folder import abridged


def merge_adapter(network: Any, adapter: Path, base: str) -> Any:
    """The plain network that computes what ``network`` does under the adapter. ``network`` itself is changed."""
    from peft import LoraConfig, PeftModel, load_peft_weights

    try:
        _grow_vocabulary(network, load_peft_weights(str(adapter), device="cpu"))
        adapted = PeftModel(network, LoraConfig.from_pretrained(str(adapter), inference_mode=True))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Found .* adapter keys")  # which are judged below
            loading = adapted.load_adapter(str(adapter), adapted.active_adapter, torch_device="cpu")
        # peft saves a second copy of embeddings that were trained whole, and does not read it back.
        unused = [key for key in loading.unexpected_keys if ".modules_to_save." not in key]
        if unused:
            raise ValueError(f"it has tensors that the base has no place for: {abridged(unused)}")
        if loading.missing_keys:
            raise ValueError(f"it lacks tensors: {abridged(loading.missing_keys)}")
        _untie_adapted_weights(network)
        return adapted.merge_and_unload().eval().requires_grad_(False)
    except torch.OutOfMemoryError:
        raise
    except pickle.UnpicklingError as error:
        raise InputError(f"the adapter {adapter} is a pickle of more than tensors, so it is not loaded") from error
    except (ValueError, TypeError, KeyError, RuntimeError, SafetensorError) as error:
        cause = " ".join(" ".join(str(error).splitlines()[:2]).split())
        raise InputError(f"the adapter {adapter} cannot be merged into its base {base}: {cause}") from error


def _grow_vocabulary(network: Any, tensors: dict[str, torch.Tensor]) -> None:
    """Make room for the embeddings that the adapter brings, if tokens were added for its training."""
    embedding = network.get_input_embeddings()
    name = next(name for name, module in network.named_modules() if module is embedding)
    for key, tensor in tensors.items():
        if key.endswith((f"{name}.weight", f"{name}.base_layer.weight")) and len(tensor) != len(embedding.weight):
            network.resize_token_embeddings(len(tensor), mean_resizing=False)


def _untie_adapted_weights(network: Any) -> None:
    """Give the output layer a weight of its own, or merging into it or the embeddings would change both."""
    layers = network.get_input_embeddings(), network.get_output_embeddings()
    embedding, output = (layer.get_base_layer() if hasattr(layer, "get_base_layer") else layer for layer in layers)
    if (embedding, output) != layers and output.weight is embedding.weight:
        output.weight = torch.nn.Parameter(output.weight.detach().clone())
        network.config.tie_word_embeddings = False
