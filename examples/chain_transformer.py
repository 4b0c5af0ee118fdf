"""Train a two-layer transformer on Markov chains from scratch, and plot its loss against context at several stages.

    python examples/chain_transformer.py curves.png

Each chain has a new random transition matrix. So the network cannot memorise one, and must learn to count the
transitions in its context. It is measured on other chains than those that train it.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib import pyplot
from tokenizers import Tokenizer, models
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

import icldyn

SYMBOLS, STATES = 3, 64
STEPS, BATCH, RATE = 5000, 32, 3e-3
MEASURED_AT = (0, 100, 300, 1000, 5000)  # training steps
HELD_OUT = 200  # chains on which the network is measured


def training_batch(rng: np.random.Generator) -> torch.Tensor:
    """Draw chains as the built-in system ``markov`` does, as (BATCH, 1 + STATES). Each begins with the token <s>."""
    matrices = rng.uniform(size=(BATCH, SYMBOLS, SYMBOLS)).cumsum(axis=-1)  # each row is an unnormalised CDF
    tokens = np.zeros((BATCH, 1 + STATES), int)
    for place in range(2, 1 + STATES):
        rows = matrices[np.arange(BATCH), tokens[:, place - 1]]
        tokens[:, place] = (rows < rng.uniform(size=(BATCH, 1)) * rows[:, -1:]).sum(axis=1)
    tokens[:, 0] = 10  # <s> follows the ten digits in the vocabulary
    return torch.as_tensor(tokens)


def main(picture: str, measured_at: tuple[int, ...] = MEASURED_AT, held_out: int = HELD_OUT) -> pd.DataFrame:
    """Train, save the plot, and return the late losses: the means over the second half of a chain."""
    torch.manual_seed(0)
    vocabulary = {word: token for token, word in enumerate([*"0123456789", "<s>"])}
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE(vocabulary, [])), bos_token="<s>")
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = AutoConfig.for_model(
        "gpt_neox", vocab_size=len(vocabulary), rotary_pct=0.5, initializer_range=0.1, **shape
    )
    network = AutoModelForCausalLM.from_config(config).train()
    optimiser = torch.optim.AdamW(network.parameters(), RATE, betas=(0.9, 0.98), weight_decay=0)
    # The learning rate warms up over 50 steps, and falls to zero over the last third of the training.
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 50, 1, 3 * (1 - step / STEPS))
    )

    model = icldyn.load_model(network, tokenizer=tokenizer)  # no copy is made, so this follows the training
    chains = [icldyn.simulate("markov", seed, STATES, n_states=SYMBOLS) for seed in range(held_out)]

    def measure(predictor: Any) -> list[pd.DataFrame]:
        return [icldyn.score(icldyn.predict(predictor, chain), chain) for chain in chains]

    losses, rng = {}, np.random.default_rng(1)
    for step in range(max(measured_at) + 1):
        if step in measured_at:
            losses[f"step {step}"] = measure(model)
            print(f"step {step} is measured", flush=True)
        tokens = training_batch(rng)
        network(tokens, labels=tokens).loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    losses |= {name: measure(name) for name in ("unigram", "bigram")}

    axes: Any = icldyn.plot(losses)
    for line in (*axes.lines[-2:], *axes.get_legend().get_lines()[-2:]):  # the two baselines are dashed
        line.set_linestyle("--")
    axes.set_title(f"Two layers of width 32, on {held_out} new chains of {SYMBOLS} symbols")
    pyplot.savefig(picture, dpi=150)
    late = pd.DataFrame(
        {name: [each.bhattacharyya[STATES // 2 :].mean() for each in found] for name, found in losses.items()}
    )
    return late.agg(["mean", "sem"]).T.rename(columns={"mean": "late loss", "sem": "standard error"})


if __name__ == "__main__":
    print(main(sys.argv[1] if sys.argv[1:] else "chain_transformer.png").round(4))
