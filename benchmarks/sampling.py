"""`sample_paths` against transformers' `generate`: each draws 32 paths of 20 steps from 300 states."""

import argparse
import statistics

import torch
from common import report, timed
from extraction import MODEL, REVISION, brownian
from transformers.utils import logging

from icldyn.hardware import describe
from icldyn.llm.model import LanguageModel, load_model
from icldyn.llm.sampling import sample_paths

STATES, PATHS, STEPS, DIGITS = 300, 32, 20, 2


def against_generate(model: LanguageModel, repeats: int) -> None:
    device = model.device
    codes = brownian(0, DIGITS, STATES)
    prompt = model.tokens.prompt(codes, DIGITS)
    tokens, new = torch.as_tensor(prompt.tokens, device=device)[None], STEPS * prompt.spelling.stride - 1

    def generate() -> torch.Tensor:
        drawing = {"do_sample": True, "top_k": 0, "num_return_sequences": PATHS, "pad_token_id": 0}
        return model.network.generate(
            tokens, attention_mask=torch.ones_like(tokens), min_new_tokens=new, max_new_tokens=new, **drawing
        )

    sample_paths(model, codes[:3], DIGITS, 1, 1)  # the once-only self-check
    ours, theirs = [], []
    for _ in range(repeats):
        ours.append(timed(lambda: sample_paths(model, codes, DIGITS, STEPS, PATHS), device)[0])
        theirs.append(timed(generate, device)[0])
    print(f"\n{model.name}, {model.network.dtype}, {describe(device)}, torch {torch.__version__}")
    for name, seconds in (("generate", theirs), ("sample_paths", ours)):
        report(f"{name}, s", f"{statistics.median(seconds):.2f} ({min(seconds):.2f}-{max(seconds):.2f})")
    report("speed-up", f"{statistics.median(theirs) / statistics.median(ours):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    logging.disable_progress_bar()
    against_generate(load_model(MODEL, "cpu", "float32", revision=REVISION), arguments.repeats)


if __name__ == "__main__":
    main()
