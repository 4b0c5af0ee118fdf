"""Time extraction, sampling and training on a GPU.

The language models have random weights, so nothing is downloaded.
"""

import argparse
import statistics
from dataclasses import replace

import sampling
import torch
from common import matmul_rate, median_and_range, median_seconds, report, timed
from extraction import brownian, keys_per_token, largest_difference, time_recursion, useful_flops, warm_up
from ode import ODE_CONFIG
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

from icldyn.hardware import choose_device, describe
from icldyn.llm.extract import extract_pdfs
from icldyn.llm.model import LanguageModel
from icldyn.llm.tokens import DigitTokens
from icldyn.ode.recipe import Training
from icldyn.ode.trainer import Trainer

STATES = 1000
PAPER_RECIPE = ODE_CONFIG["recipes"]["paper"]["linear"]
CURRICULUM_STEPS = (0, 15_000, 30_000)  # the start, the middle and the end of its curriculum
SHAPE_KEYS = ("num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads")
# The shapes of the checkpoints in the presets gpu and paper.
SHAPES = {
    "SmolLM2-135M": (30, 576, 1536, 9, 3),
    "SmolLM2-360M": (32, 960, 2560, 15, 5),
    "SmolLM2-1.7B": (24, 2048, 8192, 32, 32),
    "LLaMA-2-13b": (40, 5120, 13824, 40, 40),
    "LLaMA-2-70b, 10 of its 80 layers": (10, 8192, 28672, 64, 8),
}


def random_model(name: str, device: torch.device) -> LanguageModel:
    """Build a network in the shape of a checkpoint, in float16, with a tokenizer of digits."""
    vocabulary = {word: index for index, word in enumerate(["<s>", *"0123456789,"])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "<s>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex("."), "isolated")
    tokens = DigitTokens(PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>"), name)
    shape = dict(zip(SHAPE_KEYS, SHAPES[name], strict=True))
    torch.manual_seed(0)
    with device:
        config = LlamaConfig(**shape, max_position_embeddings=4096, initializer_range=0.005)
        network = AutoModelForCausalLM.from_config(config, dtype=torch.float16)
    model = LanguageModel(name, network.eval().requires_grad_(False), tokens)
    for digits in (2, 3):
        warm_up(model, digits)
    return model


def extraction(model: LanguageModel, digits: int, repeats: int) -> None:
    """Time a full refinement. The rate of matrix products is measured before and after each repeat."""
    device = model.device
    dtype = model.network.dtype
    codes = brownian(0, digits, STATES)
    rates = [matmul_rate(device, dtype)]
    times, peaks = [], []
    for _ in range(repeats):
        torch.cuda.reset_peak_memory_stats()
        seconds, _ = timed(lambda: extract_pdfs(model, codes, digits, tolerance=0.0), device)
        times.append(seconds)
        peaks.append(torch.cuda.max_memory_allocated())
        rates.append(matmul_rate(device, dtype))
    seconds = statistics.median(times)
    keys = keys_per_token(model, STATES, digits)
    print(f"\n{model.name}, {STATES} states, {digits} digits, full refinement (medians of {repeats})")
    report("wall time, s", median_and_range(times, decimals=2))
    report("tokens a second", f"{len(keys) / seconds:.0f}")
    report("peak memory, GB", f"{max(peaks) / 1e9:.1f}")
    report("matrix-product rate, TFLOPS", median_and_range([rate / 1e12 for rate in rates], decimals=0))
    report("share of the matrix-product rate", f"{useful_flops(model, keys) / seconds / statistics.median(rates):.1%}")
    for notice in model.notices:
        print(f"It {notice}.")


def against_recursion(model: LanguageModel) -> None:
    """Compare the batched extraction with the paper's recursion, in speed and in its probabilities."""
    digits = 2
    codes = brownian(0, digits, STATES)
    seconds, pdfs = timed(lambda: extract_pdfs(model, codes, digits, tolerance=0.0), model.device)
    recursion_seconds, by_recursion = time_recursion(model, codes, digits, samples=4)
    print(f"\n{model.name}, {STATES} states, {digits} digits, against the paper's recursion")
    report(f"speed-up, {recursion_seconds:.0f} s / {seconds:.2f} s", f"{recursion_seconds / seconds:.0f}")
    report("largest difference in a probability", f"{largest_difference(pdfs.probabilities(), by_recursion):.1e}")


def training(layers: int, device: torch.device) -> None:
    """Time the recipe paper along its curriculum, and compare a compiled step with an uncompiled one in float32."""
    recipe = Training.from_dict(PAPER_RECIPE["training"])
    compiled = Trainer("linear", layers, recipe, 0, device, compile="always")
    uncompiled = Trainer("linear", layers, recipe, 0, device, compile="never")
    exact = Trainer("linear", layers, replace(recipe, precision="float32"), 0, device, compile="never")
    print(f"\nRecipe paper, {layers} layers")
    first_step_seconds, _ = timed(compiled.advance, device)
    report("the first step, with compiling, s", f"{first_step_seconds:.0f}")
    for step in CURRICULUM_STEPS:
        compiled.step = uncompiled.step = step
        print(f"From step {step}")
        report("  steps a second", f"{1 / median_seconds(compiled.advance, device, repeats=3, calls=50):.1f}")
        report("  uncompiled", f"{1 / median_seconds(uncompiled.advance, device, repeats=3, calls=5):.1f}")
        loss_error, gradient_error = errors_of_a_step(compiled, exact)
        report("  relative error of the loss", f"{loss_error:.1e}")
        report("  relative error of the gradient", f"{gradient_error:.1e}")


def errors_of_a_step(trainer: Trainer, exact: Trainer) -> tuple[float, float]:
    """Let both take the same step from the same weights, and return the relative errors of the loss and gradient."""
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
            del model  # frees the GPU's memory for the next model
    if arguments.only != "extraction":
        for layers in PAPER_RECIPE["depths"]:
            training(layers, device)


if __name__ == "__main__":
    main()
