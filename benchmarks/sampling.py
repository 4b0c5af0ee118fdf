"""Time `sample_paths` against transformers' `generate`. Each draws 32 paths of 20 steps, after 300 states."""

import argparse
import statistics

import torch
from common import median_and_range, report, timed
from extraction import MODEL, REVISION, brownian
from transformers.utils import logging

from icldyn.hardware import describe
from icldyn.llm.model import LanguageModel, load_model
from icldyn.llm.sampling import sample_paths

STATES = 300
PATHS = 32
STEPS = 20
DIGITS = 2


def against_generate(model: LanguageModel, repeats: int) -> None:
    """Print the time that each takes to draw the same number of tokens."""
    device = model.device
    codes = brownian(0, DIGITS, STATES)
    prompt = model.tokens.prompt(codes, DIGITS)
    tokens = torch.as_tensor(prompt.tokens, device=device)[None]
    new_tokens = STEPS * prompt.layout.stride - 1  # the last state needs no separator after it

    def generate() -> torch.Tensor:
        return model.network.generate(
            tokens,
            attention_mask=torch.ones_like(tokens),
            min_new_tokens=new_tokens,
            max_new_tokens=new_tokens,
            do_sample=True,
            top_k=0,
            num_return_sequences=PATHS,
            pad_token_id=0,
        )

    sample_paths(model, codes[:3], DIGITS, 1, 1)  # so that the self-check of a model's first use is not timed
    sample_times, generate_times = [], []
    for _ in range(repeats):
        sample_times.append(timed(lambda: sample_paths(model, codes, DIGITS, STEPS, PATHS), device)[0])
        generate_times.append(timed(generate, device)[0])
    print(f"\n{model.name}, {model.network.dtype}, {describe(device)}, torch {torch.__version__}")
    report("generate, s", median_and_range(generate_times, decimals=2))
    report("sample_paths, s", median_and_range(sample_times, decimals=2))
    report("speed-up", f"{statistics.median(generate_times) / statistics.median(sample_times):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    logging.disable_progress_bar()
    against_generate(load_model(MODEL, "cpu", "float32", revision=REVISION), arguments.repeats)


if __name__ == "__main__":
    main()
