"""Extraction, sampling and training on a GPU. The language models have random weights, so nothing is downloaded."""

import argparse
import statistics
from dataclasses import replace

import numpy as np
import sampling
import torch
from common import matmul_rate, report, timed
from extraction import brownian, keys_seen, reference, useful_flops
from ode import ODE, median_seconds
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

from icldyn.hardware import choose_device, describe
from icldyn.llm.extract import extract_pdfs
from icldyn.llm.model import LanguageModel
from icldyn.llm.tokens import DigitTokens
from icldyn.ode.recipe import Training
from icldyn.ode.trainer import Trainer

STATES = 1000
SHAPE = ("num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads")
# The checkpoints of the presets gpu and paper.
SHAPES = {
    "SmolLM2-135M": (30, 576, 1536, 9, 3),
    "SmolLM2-360M": (32, 960, 2560, 15, 5),
    "SmolLM2-1.7B": (24, 2048, 8192, 32, 32),
    "LLaMA-2-13b": (40, 5120, 13824, 40, 40),
    "LLaMA-2-70b, 10 of its 80 layers": (10, 8192, 28672, 64, 8),
}


def random_model(name: str, device: torch.device) -> LanguageModel:
    """A network of this shape in float16, with a tokenizer of digits."""
    vocabulary = {word: index for index, word in enumerate(["<s>", *"0123456789,"])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "<s>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex("."), "isolated")
    tokens = DigitTokens(PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>"), name)
    shape = dict(zip(SHAPE, SHAPES[name], strict=True))
    torch.manual_seed(0)
    with device:
        config = LlamaConfig(**shape, max_position_embeddings=4096, initializer_range=0.005)
        network = AutoModelForCausalLM.from_config(config, dtype=torch.float16)
    model = LanguageModel(name, network.eval().requires_grad_(False), tokens)
    for digits in (2, 3):
        extract_pdfs(model, [84, 20, 36], digits, 0.0)  # the once-only self-check
    return model


def extraction(model: LanguageModel, digits: int, repeats: int) -> None:
    """Time a full refinement. The matrix-product rate is measured before and after each run."""
    device, dtype = model.device, model.network.dtype
    codes = brownian(0, digits, STATES)
    rates, times, peak = [matmul_rate(device, dtype)], [], 0
    for _ in range(repeats):
        torch.cuda.reset_peak_memory_stats()
        times.append(timed(lambda: extract_pdfs(model, codes, digits, 0.0), device)[0])
        peak = max(peak, torch.cuda.max_memory_allocated())
        rates.append(matmul_rate(device, dtype))
    seconds, rate = statistics.median(times), statistics.median(rates)
    seen = keys_seen(model, STATES, digits)
    print(f"\n{model.name}, {STATES} states, {digits} digits, full refinement (medians of {repeats})")
    report("wall time, s", f"{seconds:.2f} ({min(times):.2f}-{max(times):.2f})")
    report("tokens a second", f"{len(seen) / seconds:.0f}")
    report("peak memory, GB", f"{peak / 1e9:.1f}")
    report("matrix-product rate, TFLOPS", f"{rate / 1e12:.0f} ({min(rates) / 1e12:.0f}-{max(rates) / 1e12:.0f})")
    report("share of the matrix-product rate", f"{useful_flops(model, seen) / seconds / rate:.1%}")
    for notice in model.notices:
        print(f"It {notice}.")


def against_recursion(model: LanguageModel) -> None:
    codes = brownian(0, 2, STATES)
    seconds, pdfs = timed(lambda: extract_pdfs(model, codes, 2, 0.0), model.device)
    reference_seconds, expected = reference(model, codes, 2, 4)
    probabilities = pdfs.probabilities()
    gap = max(np.abs(probabilities[state] - row).max() for state, row in expected.items())
    print(f"\n{model.name}, {STATES} states, 2 digits, against the paper's recursion")
    report(f"speed-up, {reference_seconds:.0f} s / {seconds:.2f} s", f"{reference_seconds / seconds:.0f}")
    report("largest difference in a probability", f"{gap:.1e}")


def training(layers: int, device: torch.device) -> None:
    """Time the recipe paper along its curriculum, and compare a compiled step with a plain one in float32."""
    recipe = Training.from_dict(ODE["recipes"]["paper"]["linear"]["training"])
    compiled = Trainer("linear", layers, recipe, 0, device, compile="always")
    plain = Trainer("linear", layers, recipe, 0, device, compile="never")
    exact = Trainer("linear", layers, replace(recipe, precision="float32"), 0, device, compile="never")
    print(f"\nRecipe paper, {layers} layers")
    report("the first step, with compiling, s", f"{timed(compiled.advance, device)[0]:.0f}")
    for step in (0, 15_000, 30_000):
        compiled.step = plain.step = step
        print(f"From step {step}")
        report("  steps a second", f"{1 / median_seconds(compiled.advance, device, 3, 50):.1f}")
        report("  uncompiled", f"{1 / median_seconds(plain.advance, device, 3, 5):.1f}")
        loss_error, gradient_error = errors_of_a_step(compiled, exact)
        report("  relative error of the loss", f"{loss_error:.1e}")
        report("  relative error of the gradient", f"{gradient_error:.1e}")


def errors_of_a_step(trainer: Trainer, exact: Trainer) -> tuple[float, float]:
    """Take the trainer's next step with both, and give the relative errors of its loss and its gradient."""
    step = exact.step = trainer.step
    exact.model.load_state_dict(trainer.model.state_dict())
    trainer.advance()
    exact.advance()
    loss_error = abs(trainer.losses[step] / exact.losses[step] - 1)
    gradient_error = (gradient(trainer) - gradient(exact)).norm() / gradient(exact).norm()
    return float(loss_error), float(gradient_error)


def gradient(trainer: Trainer) -> torch.Tensor:
    return torch.cat([weight.grad.flatten() for weight in trainer.model.parameters() if weight.requires_grad])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("extraction", "training"))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    device = choose_device("cuda")
    print(f"{describe(device)}, torch {torch.__version__}")
    if arguments.only != "training":
        for name in SHAPES:
            model = random_model(name, device)
            for digits in (2, 3):
                extraction(model, digits, arguments.repeats)
            if name == "LLaMA-2-13b":
                against_recursion(model)
                sampling.against_generate(model, repeats=1)
            del model
    if arguments.only != "extraction":
        for layers in ODE["recipes"]["paper"]["linear"]["depths"]:
            training(layers, device)


if __name__ == "__main__":
    main()
