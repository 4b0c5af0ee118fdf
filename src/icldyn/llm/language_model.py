"""The object that ``load_model`` returns, and that the rest of this package works on."""

from dataclasses import dataclass, field
from typing import Any

import torch

from icldyn.llm.ablation import Head
from icldyn.llm.heads import zeroed_heads
from icldyn.llm.tokens import DigitTokens


@dataclass(eq=False, repr=False)
class LanguageModel:
    """A transformers network, and the way its tokenizer writes digits."""

    name: str
    network: Any
    tokens: DigitTokens
    # One warning for each slower method that the model has had to fall back on.
    notices: list[str] = field(default_factory=list)
    # For each half-precision dtype that was tried, the relative change in the loss. None if the dtype failed.
    precision_trial: dict[str, float | None] = field(default_factory=dict)
    # Whether the network was given in memory. It then belongs to the caller, who may go on training it.
    borrowed: bool = False

    @property
    def device(self) -> torch.device:
        return torch.device(self.network.device)

    @property
    def ablated(self) -> tuple[Head, ...]:
        """The attention heads whose output is set to zero, as (layer, head)."""
        return zeroed_heads(self.network)

    def __repr__(self) -> str:
        ablated = f", ablated={list(self.ablated)}" if self.ablated else ""
        return f"LanguageModel({self.name!r}, device={self.device}, dtype={self.network.dtype}{ablated})"
