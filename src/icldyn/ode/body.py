"""The transformers GPT-2 body, reading vectors in pairs and no words."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import GPT2Config, GPT2Model

from icldyn.cpu_products import fastest_products
from icldyn.ode.recipe import Blocks

BodyPass = Callable[[GPT2Model, Tensor], Tensor]  # from tokens to the last hidden states

NARROWEST_FOR_ONEDNN = 128  # at a width of 64, a step is too much overhead to gain from faster products


def gpt2_body(layers: int, blocks: Blocks, examples: int, positions: bool, standardised: bool) -> GPT2Model:
    settings: dict[str, Any] = {
        **{"n_layer": layers, "n_embd": blocks.width, "n_head": blocks.heads, "n_inner": blocks.hidden},
        **{"n_positions": 2 * examples, "vocab_size": 1, "bos_token_id": 0, "eos_token_id": 0},
        **{"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0, "use_cache": False},
        # GPT-2's own activation is the tanh form; the exact one is quicker on a CPU.
        "activation_function": "gelu" if standardised else "gelu_pytorch_tanh",
        "initializer_range": 0.06 if standardised else 0.02,
    }
    body = GPT2Model(GPT2Config(**settings))
    body.wte.requires_grad_(False)
    if not positions:
        nn.init.zeros_(body.wpe.requires_grad_(False).weight)
    return body


def causal_mask(tokens: Tensor) -> Tensor:
    length = tokens.shape[1]
    return torch.ones(1, 1, length, length, dtype=torch.bool, device=tokens.device).tril()


def plain_pass(body: GPT2Model, tokens: Tensor) -> Tensor:
    # Given no mask, transformers looks at the positions on the host, which would stall a GPU at every step.
    mask = None if tokens.device.type == "cpu" else causal_mask(tokens)
    hidden: Tensor = body(inputs_embeds=tokens, attention_mask=mask).last_hidden_state
    return hidden


@contextmanager
def fastest_products_in_training(device: torch.device, tokens: int, width: int) -> Iterator[None]:
    """Choose the library of products for passes, forward and backward, of so many tokens in all."""
    with ExitStack() as stack:
        if width >= NARROWEST_FOR_ONEDNN and stack.enter_context(fastest_products(device, tokens * width**2)):
            # The fused attention kernel would call oneDNN for each head of each prompt. This calls it once for all.
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))
        yield


def in_bfloat16(run: BodyPass) -> BodyPass:
    """The same pass, with the blocks' matrix products in bfloat16."""

    def rounded(body: GPT2Model, tokens: Tensor) -> Tensor:
        with torch.autocast(tokens.device.type, torch.bfloat16):
            return run(body, tokens)

    return rounded


def read_pairs(body: GPT2Model, x: Tensor, y: Tensor, run: BodyPass) -> Tensor:
    """The output at each x of x₁ y₁ x₂ y₂ …."""
    tokens = torch.stack([x, y], 2).flatten(1, 2)[:, :-1]  # nothing follows the last y
    return run(body, tokens)[:, ::2].float()
