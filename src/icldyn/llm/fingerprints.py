"""Telling whether a network has been changed since it was loaded, or since it was last checked."""

from typing import Any

from torch.nn.modules import module as torch_modules

from icldyn.llm.heads import ZeroHeads
from icldyn.llm.language_model import LanguageModel


def patches(network: Any) -> tuple[int, ...]:
    """List the ids of the hooks, and of the replaced ``forward`` methods, that run in the network's forward pass.

    The hooks of an ablation do not count: they are added once, as the model is loaded, and treat every token alike.
    """
    ids = [*torch_modules._global_forward_pre_hooks, *torch_modules._global_forward_hooks]
    for module in network.modules():
        ids += [hook_id for hook_id, hook in module._forward_pre_hooks.items() if not isinstance(hook, ZeroHeads)]
        ids += module._forward_hooks.keys()
        # accelerate, which sets _hf_hook, replaces forward only to move tensors between GPUs.
        if "forward" in vars(module) and not hasattr(module, "_hf_hook"):
            ids.append(id(module.forward))
    return tuple(ids)


def fingerprint(model: LanguageModel) -> int:
    """Hash the network's modules and patches, and also its weights if the caller may be training it."""
    modules = tuple(map(id, model.network.modules()))
    weights = _weight_summaries(model) if model.borrowed else ()
    return hash((modules, patches(model.network), weights))


def predictor_name(model: LanguageModel) -> str:
    """Name the model as the source of some predictions.

    The name of a network in memory has a checksum of its weights, so that the name changes as the network is trained.
    """
    name = model.name
    if model.borrowed:
        checksum = sum(abs(weight_sum) for _, _, weight_sum in _weight_summaries(model))
        name = f"{type(model.network).__name__} in memory, with the checksum {checksum:.12g}"
    return f"{name} without the heads {list(model.ablated)}" if model.ablated else name


def _weight_summaries(model: LanguageModel) -> tuple[Any, ...]:
    """List the dtype, the device and the sum of each tensor of weights."""
    return tuple((weight.dtype, weight.device, float(weight.detach().sum())) for weight in model.network.parameters())
