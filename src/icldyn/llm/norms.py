"""Computing LLaMA's RMS norm by one CUDA kernel. transformers launches eight, most of them in float32."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from typing import Any

import torch
from transformers.models.llama.modeling_llama import LlamaRMSNorm

_bytecode = attrgetter("co_code", "co_names", "co_consts")


@contextmanager
def fusing_norms(network: Any) -> Iterator[None]:
    """Within the block, use torch's fused kernel for each of the network's norms that has LLaMA's formula."""
    norms = list(filter(_has_llamas_formula, network.modules()))
    for norm in norms:
        norm.forward = partial(_fused_norm, norm)
    try:
        yield
    finally:
        for norm in norms:
            del norm.forward


def _has_llamas_formula(module: Any) -> bool:
    """Tell whether a module's ``forward`` has the same bytecode as that of LLaMA's norm.

    The class's name would not tell: many families copy LLaMA's code, and Gemma has another formula under a like name.
    """
    if "forward" in vars(module):  # already replaced, as when a model is spread over GPUs
        return False
    code = getattr(module.forward, "__code__", None)
    return code is not None and _bytecode(code) == _bytecode(LlamaRMSNorm.forward.__code__)


def _fused_norm(norm: Any, hidden: torch.Tensor) -> torch.Tensor:
    if hidden.dtype != norm.weight.dtype or norm.weight.ndim > 1:
        return LlamaRMSNorm.forward(norm, hidden)
    return torch.nn.functional.rms_norm(hidden, norm.weight.shape, norm.weight, norm.variance_epsilon)
