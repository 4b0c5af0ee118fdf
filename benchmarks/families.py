"""Time the extraction of PDFs by each family of language models, against the paper's recursion.

All the networks have random weights and the same size. A family's sliding window or chunk is shorter than the prompt,
so that it takes effect.
"""

import argparse
from functools import partial
from typing import Any

import numpy as np
import torch
from common import timed
from extraction import MODEL, REVISION, brownian
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from icldyn.hardware import describe
from icldyn.llm.extract import extract_pdfs
from icldyn.llm.model import LanguageModel
from icldyn.llm.tokens import DigitTokens

STATES = 60
DIGITS = 2
LAYERS = 8
SHAPE = {"hidden_size": 512, "intermediate_size": 1536, "num_hidden_layers": LAYERS, "pad_token_id": None}
HEADS = {"num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 64}
WINDOW = {"sliding_window": 64}
EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 1}
STATE_SPACE = {"mamba_n_heads": 16, "mamba_d_head": 64, "mamba_d_state": 64, "mamba_chunk_size": 64}
# By transformers' name for each family: the settings that it needs beyond SHAPE and HEADS.
FAMILIES: dict[str, dict[str, Any]] = {
    "llama": {},
    "mistral": WINDOW,
    "gemma2": WINDOW,
    "gemma3_text": WINDOW,
    "granite": {"logits_scaling": 8.0},
    "cohere2": WINDOW,
    "gpt_oss": WINDOW | EXPERTS,
    "llama4_text": {"attention_chunk_size": 64, "intermediate_size_mlp": 1536} | EXPERTS,
    "lfm2": {"layer_types": ["conv", "conv", "conv", "full_attention"] * (LAYERS // 4)},
    "falcon_h1": {"mamba_d_ssm": 1024} | STATE_SPACE,
    "mamba": {},
}


def random_model(family: str, tokenizer: Any) -> LanguageModel:
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, vocab_size=len(tokenizer), **SHAPE | HEADS | FAMILIES[family])
    attention = "eager" if family == "gemma2" else None  # the default attention would ignore Gemma 2's cap on scores
    network = AutoModelForCausalLM.from_config(config, attn_implementation=attention)
    return LanguageModel(family, network.eval(), DigitTokens(tokenizer, family, config))


def compare(model: LanguageModel) -> str:
    """Time the default method and the recursion on one series, and format them as a row of the table."""
    codes = brownian(0, DIGITS, STATES)
    seconds, probabilities = {}, {}
    for method in ("auto", "reference"):
        extract = partial(extract_pdfs, model, codes, DIGITS, tolerance=0.0, method=method)
        extract(first=STATES - 1)  # so that the checks of a first extraction are not timed
        seconds[method], pdfs = timed(extract, model.device)
        probabilities[method] = pdfs.probabilities()
    difference = np.abs(probabilities["auto"] - probabilities["reference"]).max()
    return f"{STATES / seconds['auto']:>16.0f}{seconds['reference'] / seconds['auto']:>10.1f}{difference:>20.0e}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    arguments = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
    print(f"{STATES} states, two digits, full refinement; {describe(torch.device('cpu'))}, torch {torch.__version__}")
    print(f"{'':<14}{'states a second':>16}{'speed-up':>10}{'largest difference':>20}")
    for family in arguments.families:
        print(f"{family:<14}{compare(random_model(family, tokenizer))}", flush=True)


if __name__ == "__main__":
    main()
