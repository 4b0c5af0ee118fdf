"""Looking inside a language model: its hidden states, and how much each head acts as an induction head.

Both run a twin of the network, since transformers records a pass by hooks that it never removes.
"""

from typing import TYPE_CHECKING

import numpy as np
import torch

from icldyn.arrays import Floats
from icldyn.llm.heads import output_projections
from icldyn.llm.limits import check_context, context_length
from icldyn.llm.plain import attending_by, body_of, fastest_products_in_pass, twin_of
from icldyn.llm.running import running, running_on
from icldyn.llm.tokens import Prompt

if TYPE_CHECKING:
    from icldyn.llm.model import LanguageModel

# An induction score is the mean over so many texts, each of so many random tokens and then the same tokens again.
TEXTS, RANDOM_TOKENS = 8, 50


def hidden_states_before_states(model: "LanguageModel", prompt: Prompt) -> Floats:
    """(states, layers + 1, width): the hidden states at the token that predicts each state's first digit."""
    network = model.network
    output_projections(network, model.name)  # other networks number their hidden states in other ways
    check_context(network.config, model.name, prompt.spelling, prompt.states)
    positions = prompt.readouts[:: prompt.spelling.variables, 0]
    tokens = torch.as_tensor(prompt.tokens, device=model.device)[None]
    with running(model, prompt), fastest_products_in_pass(network, len(prompt.tokens)):
        body = body_of(twin_of(network))
        layers = body(input_ids=tokens, use_cache=False, output_hidden_states=True).hidden_states
        return np.stack([layer[0, positions].float().cpu().numpy() for layer in layers], axis=1)


def score_induction(model: "LanguageModel") -> Floats:
    """(layers, heads): each head's mean attention, in a repeated text, to what followed the present token before."""
    network = model.network
    output_projections(network, model.name)
    config = network.config.get_text_config()
    words = model.tokens.ordinary_tokens()
    length = min(RANDOM_TOKENS, len(words))
    if limit := context_length(config):
        length = min(length, (limit - 1) // 2)
    rng = np.random.default_rng(0)
    halves = [rng.choice(words, length, replace=False) for _ in range(TEXTS)]
    texts = np.array([[model.tokens.first, *half, *half] for half in halves])

    with running_on(model, texts), attending_by(config, "eager"), fastest_products_in_pass(network, texts.size):
        tokens = torch.as_tensor(texts, device=model.device)
        body = body_of(twin_of(network))
        layers = body(input_ids=tokens, use_cache=False, output_attentions=True).attentions
        repeated = np.arange(1 + length, 1 + 2 * length)
        followers = repeated - length + 1
        # A layer's attention is (texts, heads, queries, keys).
        return np.stack([layer[:, :, repeated, followers].double().mean((0, 2)).cpu().numpy() for layer in layers])
