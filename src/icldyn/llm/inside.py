"""Looking inside a language model: its hidden states, and how much each head acts as an induction head.

Both functions run a copy of the network's modules, because transformers records hidden states and attention weights
by adding hooks that it never removes.
"""

import numpy as np
import torch

from icldyn.arrays import Floats, Ints
from icldyn.llm.heads import output_projections
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.layout import Prompt
from icldyn.llm.limits import check_context, context_length
from icldyn.llm.networks import body_of, copy_sharing_weights, fastest_products_in_pass, using_attention
from icldyn.llm.running import running, running_on

# An induction score is a mean over TEXTS texts. Each text is RANDOM_TOKENS random tokens, and then the same again.
TEXTS = 8
RANDOM_TOKENS = 50


def hidden_states_before_states(model: LanguageModel, prompt: Prompt) -> Floats:
    """Read the hidden states at the token that predicts each state's first digit, (states, layers + 1, width)."""
    network = model.network
    output_projections(network, model.name)  # refuses other architectures, which number their hidden states otherwise
    check_context(network.config, model.name, prompt.layout, prompt.states)
    positions = prompt.readouts[:: prompt.layout.variables, 0]
    tokens = torch.as_tensor(prompt.tokens, device=model.device)[None]
    with running(model, prompt), fastest_products_in_pass(network, len(prompt.tokens)):
        body = body_of(copy_sharing_weights(network))
        layers = body(input_ids=tokens, use_cache=False, output_hidden_states=True).hidden_states
        return np.stack([layer[0, positions].float().cpu().numpy() for layer in layers], axis=1)


def score_induction(model: LanguageModel) -> Floats:
    """Score each attention head as an induction head, (layers, heads).

    In the text ``A B C A B C``, an induction head at the second ``A`` attends to the first ``B``: the token that
    followed the present token before. A head's score is its mean attention weight on that token.
    """
    network = model.network
    output_projections(network, model.name)  # refuses other architectures
    config = network.config.get_text_config()
    texts = _repeated_texts(model)
    half_length = texts.shape[1] // 2
    with running_on(model, texts), using_attention(config, "eager"), fastest_products_in_pass(network, texts.size):
        tokens = torch.as_tensor(texts, device=model.device)
        body = body_of(copy_sharing_weights(network))
        # Each layer's attention weights are (texts, heads, queries, keys).
        layers = body(input_ids=tokens, use_cache=False, output_attentions=True).attentions
        queries = np.arange(1 + half_length, 1 + 2 * half_length)  # the second half
        keys = queries - half_length + 1
        return np.stack([layer[:, :, queries, keys].double().mean((0, 2)).cpu().numpy() for layer in layers])


def _repeated_texts(model: LanguageModel) -> Ints:
    """Draw texts, (TEXTS, 1 + 2 × length): the model's first token, distinct random tokens, and those tokens again."""
    vocabulary = model.tokens.ordinary_tokens()
    length = min(RANDOM_TOKENS, len(vocabulary))
    if limit := context_length(model.network.config.get_text_config()):
        length = min(length, (limit - 1) // 2)
    rng = np.random.default_rng(0)
    halves = [rng.choice(vocabulary, length, replace=False) for _ in range(TEXTS)]
    return np.array([[model.tokens.first_token, *half, *half] for half in halves])
