"""LLaMA's RMS norm as one CUDA kernel. transformers takes eight, most of them in float32."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from typing import Any

import torch
from transformers.models.llama.modeling_llama import LlamaRMSNorm

_FORMULA = attrgetter("co_code", "co_names", "co_consts")


def _is_llamas(forward: Any) -> bool:
    """Many families have a copy of its code. Others, such as Gemma, have another formula under a like name."""
    return hasattr(forward, "__code__") and _FORMULA(forward.__code__) == _FORMULA(LlamaRMSNorm.forward.__code__)


def _fused(norm: Any, hidden: torch.Tensor) -> torch.Tensor:
    if hidden.dtype != norm.weight.dtype or norm.weight.ndim > 1:
        return LlamaRMSNorm.forward(norm, hidden)
    return torch.nn.functional.rms_norm(hidden, norm.weight.shape, norm.weight, norm.variance_epsilon)


@contextmanager
def fusing_norms(network: Any) -> Iterator[None]:
    """A norm whose ``forward`` is already replaced, as when a model is spread over GPUs, is left as it is."""
    norms = [module for module in network.modules() if _is_llamas(module.forward) and "forward" not in vars(module)]
    for norm in norms:
        norm.forward = partial(_fused, norm)
    try:
        yield
    finally:
        for norm in norms:
            del norm.forward
