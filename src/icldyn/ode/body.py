"""The GPT-2 body of ``InContextSolver`` and ``HiddenSolver``. Its tokens are vectors, so it has no vocabulary."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import GPT2Config, GPT2Model

from icldyn.cpu_products import fastest_products
from icldyn.ode.recipe import BlockShape

# A forward pass of the body, from tokens to the last hidden states. Both are (prompts, tokens, width).
BodyPass = Callable[[GPT2Model, Tensor], Tensor]

# A narrower model, such as one of width 64, spends most of a step on overhead, so faster products gain nothing.
NARROWEST_FOR_ONEDNN = 128


def gpt2_body(layers: int, blocks: BlockShape, examples: int, positions: bool, standardised: bool) -> GPT2Model:
    """Build a GPT-2 with random weights and no dropout, for prompts of up to ``examples`` pairs.

    Without ``positions``, the position embeddings are fixed at zero. ``standardised`` marks our own variant of the
    paper's model, whose inputs are scaled to about unit size. Its body starts from larger weights than the paper's, and
    uses the exact GELU, which is quicker on a CPU than GPT-2's tanh approximation.
    """
    settings: dict[str, Any] = {
        "n_layer": layers,
        "n_embd": blocks.width,
        "n_head": blocks.heads,
        "n_inner": blocks.hidden,
        "n_positions": 2 * examples,
        "vocab_size": 1,
        "bos_token_id": 0,
        "eos_token_id": 0,
        "resid_pdrop": 0.0,
        "embd_pdrop": 0.0,
        "attn_pdrop": 0.0,
        "use_cache": False,
        "activation_function": "gelu" if standardised else "gelu_pytorch_tanh",
        "initializer_range": 0.06 if standardised else 0.02,
    }
    body = GPT2Model(GPT2Config(**settings))
    body.wte.requires_grad_(False)  # the table of word embeddings is never read
    if not positions:
        body.wpe.requires_grad_(False)
        nn.init.zeros_(body.wpe.weight)
    return body


def causal_mask(tokens: Tensor) -> Tensor:
    """Make the mask, (1, 1, tokens, tokens), that lets each token attend to itself and to those before it."""
    length = tokens.shape[1]
    return torch.ones(1, 1, length, length, dtype=torch.bool, device=tokens.device).tril()


def plain_pass(body: GPT2Model, tokens: Tensor) -> Tensor:
    """Run transformers' own forward pass, uncompiled."""
    # Given no mask, transformers reads the positions back to the host, which would stall a GPU at every step.
    mask = None if tokens.device.type == "cpu" else causal_mask(tokens)
    hidden: Tensor = body(inputs_embeds=tokens, attention_mask=mask).last_hidden_state
    return hidden


@contextmanager
def fastest_products_in_training(device: torch.device, tokens: int, width: int) -> Iterator[None]:
    """Choose the faster CPU library of matrix products for a training step, whose batch has ``tokens`` in all."""
    with ExitStack() as stack:
        if width >= NARROWEST_FOR_ONEDNN:
            uses_onednn = stack.enter_context(fastest_products(device, tokens * width**2))
            if uses_onednn:
                # The fused attention kernel would call oneDNN once for each head of each prompt. The backend MATH uses
                # plain batched products, each of which is one call.
                stack.enter_context(sdpa_kernel(SDPBackend.MATH))
        yield


def in_bfloat16(body_pass: BodyPass) -> BodyPass:
    """Wrap a pass so that the blocks' matrix products are in bfloat16."""

    def autocast_pass(body: GPT2Model, tokens: Tensor) -> Tensor:
        with torch.autocast(tokens.device.type, torch.bfloat16):
            return body_pass(body, tokens)

    return autocast_pass


def read_pairs(body: GPT2Model, x: Tensor, y: Tensor, body_pass: BodyPass) -> Tensor:
    """Run the body on the tokens x₁ y₁ x₂ y₂ …, and return its hidden state at each x.

    ``x``, ``y`` and the result are (prompts, examples, width).
    """
    interleaved = torch.stack([x, y], 2).flatten(1, 2)  # (prompts, 2·examples, width)
    hidden = body_pass(body, interleaved[:, :-1])  # no prediction reads the last y
    return hidden[:, ::2].float()
