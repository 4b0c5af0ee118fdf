"""Loading a base network with a LoRA adapter merged into it."""

import pickle
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor

from icldyn.errors import InputError
from icldyn.hub import Source
from icldyn.llm.hub_kernels import refusing_hub_kernels
from icldyn.llm.weights import load_network
from icldyn.model_folder import abridged

CHECKED_TOKENS = 8  # the length of the text on which a merge is checked


def load_merged(adapter: Path, base: Source, config: Any, dtype: torch.dtype | None, target: torch.device) -> Any:
    """Load the base, and merge the adapter into its weights. The result is an ordinary transformers network."""
    tensors = _read_tensors(adapter)
    # An adapter that was trained inside a multimodal network names its layers by their paths in that network.
    multimodal = any(".language_model." in key for key in tensors)
    network = load_network(base, config, dtype, target, multimodal)
    try:
        _grow_vocabulary(network, tensors)
        with refusing_hub_kernels():
            return _merge(_attach_adapter(network, adapter))
    except torch.OutOfMemoryError:
        raise
    except (ValueError, TypeError, KeyError, RuntimeError) as error:
        cause = " ".join(line.strip() for line in str(error).splitlines()[:2])
        raise InputError(f"the adapter {adapter} cannot be merged into its base {base.name}: {cause}") from error


def _read_tensors(adapter: Path) -> dict[str, Tensor]:
    from peft import load_peft_weights

    try:
        return dict(load_peft_weights(str(adapter), device="cpu"))
    except pickle.UnpicklingError as error:
        raise InputError(f"the adapter {adapter} is a pickle of more than tensors, so it is not loaded") from error
    except (SafetensorError, RuntimeError, EOFError) as error:
        raise InputError(f"the weights of the adapter {adapter} are damaged: {error}") from error


def _grow_vocabulary(network: Any, tensors: dict[str, Tensor]) -> None:
    """Make room for the embeddings that the adapter brings, if tokens were added for its training."""
    embedding = network.get_input_embeddings()
    path = next(name for name, module in network.named_modules() if module is embedding)
    for key, tensor in tensors.items():
        is_embedding = key.endswith((f"{path}.weight", f"{path}.base_layer.weight"))
        if is_embedding and len(tensor) != len(embedding.weight):
            network.resize_token_embeddings(len(tensor), mean_resizing=False)


def _attach_adapter(network: Any, adapter: Path) -> Any:
    """Wrap the network and the adapter in a ``PeftModel``. Refuse an adapter with tensors missing or left over."""
    from peft import LoraConfig, PeftModel

    adapted: Any = PeftModel(network, LoraConfig.from_pretrained(str(adapter), inference_mode=True))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Found .* adapter keys")  # they become errors below
        loading = adapted.load_adapter(str(adapter), adapted.active_adapter, torch_device="cpu")
    # peft saves a second copy of embeddings that were trained whole, and does not read it back.
    unused = [key for key in loading.unexpected_keys if ".modules_to_save." not in key]
    if unused:
        raise InputError(f"it has tensors that the base has no place for: {abridged(unused)}")
    if loading.missing_keys:
        raise InputError(f"it lacks tensors: {abridged(loading.missing_keys)}")
    return adapted.eval()


@torch.no_grad()
def _merge(adapted: Any) -> Any:
    """Merge the adapter, and check on a few tokens that the merge has not changed the logits."""
    tokens = torch.arange(CHECKED_TOKENS, device=adapted.device)[None]
    expected = adapted(input_ids=tokens, use_cache=False).logits
    _copy_shared_weights(adapted)
    network = adapted.merge_and_unload().eval().requires_grad_(False)
    gap = (network(input_ids=tokens, use_cache=False).logits - expected).abs().max()
    # A generous allowance for rounding: 0.14% of the largest logit in float32, and 12.5% in float16.
    allowed_gap = 4 * torch.finfo(network.dtype).eps ** 0.5 * expected.abs().max()
    if gap > allowed_gap:
        raise InputError(f"that moves its logits by {gap:.2g}. Give load_model peft's model in memory instead")
    return network


def _copy_shared_weights(adapted: Any) -> None:
    """Untie the weights of adapted layers. Otherwise a merge into tied embeddings would change the output layer too."""
    from peft.tuners.tuners_utils import BaseTunerLayer

    uses = Counter(weight.data_ptr() for _, weight in adapted.named_parameters(remove_duplicate=False))
    layers: list[Any] = [module.get_base_layer() for module in adapted.modules() if isinstance(module, BaseTunerLayer)]
    for layer in layers:
        if hasattr(layer, "weight") and uses[layer.weight.data_ptr()] > 1:
            layer.weight = torch.nn.Parameter(layer.weight.clone())
