"""Telling whether a network has been changed since it was loaded, or since it was last checked."""

from typing import Any

from torch.nn.modules import module as torch_modules

from icldyn.llm.heads import ZeroHeads
from icldyn.llm.model import LanguageModel


def patches(network: Any) -> tuple[int, ...]:
    """The ids of the hooks, and of the replaced ``forward`` methods, that run in the network's forward pass.

    The hooks of an ablation do not count: they never change, and treat every token alike.
    """
    found = [*torch_modules._global_forward_pre_hooks, *torch_modules._global_forward_hooks]
    for module in network.modules():
        found += [number for number, hook in module._forward_pre_hooks.items() if not isinstance(hook, ZeroHeads)]
        found += module._forward_hooks
        # accelerate replaces forward only to move tensors between GPUs.
        if "forward" in vars(module) and not hasattr(module, "_hf_hook"):
            found.append(id(module.forward))
    return tuple(found)


def fingerprint(model: LanguageModel) -> int:
    """A number that changes with the network's modules and patches, and with the weights of a caller's network."""
    modules = tuple(map(id, model.network.modules()))
    return hash((modules, patches(model.network), weight_sums(model) if model.borrowed else ()))


def weight_sums(model: LanguageModel) -> tuple[Any, ...]:
    return tuple((weight.dtype, weight.device, float(weight.detach().sum())) for weight in model.network.parameters())


def predictor_name(model: LanguageModel) -> str:
    """Name the model for its predictions. A network in memory is another predictor whenever its weights change."""
    name = model.name
    if model.borrowed:
        total = sum(abs(weight_sum) for _, _, weight_sum in weight_sums(model))
        name = f"{type(model.network).__name__} in memory, with the checksum {total:.12g}"
    return f"{name} without the heads {list(model.ablated)}" if model.ablated else name
