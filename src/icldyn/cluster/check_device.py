"""The tests of ``icldyn check``: a tiny extraction and a few training steps on a device, compared with the CPU's.

*Extraction* reads a language model's predicted distribution (PDF) of each state of a series, as in the first paper; see
``icldyn.llm``. The training is of the second paper's GPT-2, which solves ODEs; see ``icldyn.ode``.

The models are random, so nothing is downloaded, and Snakemake is not needed. On a cluster, the check's job runs

    python -m icldyn.cluster.check_device DEVICE COMPILE FILE

where COMPILE is ``always`` or ``never``. That writes the report to FILE, as JSON.
"""

import json
import platform
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

from icldyn.errors import InputError
from icldyn.hardware import choose_device, describe, fallback_notice
from icldyn.llm.extract import extract_pdfs
from icldyn.llm.model import LanguageModel, load_model
from icldyn.llm.precision import half_precisions
from icldyn.llm.tokens import DigitTokens
from icldyn.ode.prompts import Prompts, draw_prompts
from icldyn.ode.recipe import MOST_EXAMPLES, Architecture, Curriculum, Schedule, Training
from icldyn.ode.streams import CPU, stream
from icldyn.ode.trainer import Trainer
from icldyn.store.atomic import write_text

VERSION = 1  # of the report's format

# The test of extraction.
CODES = np.random.default_rng(0).integers(15, 85, 1000)  # a series, with each state written as a two-digit code
VOCABULARY = ["<s>", ",", *"0123456789"]
HEAD_WIDTH = 128
EXTRACTED_STATES = 100
COMPARED_STATES = 8  # the last of those
LARGEST_TOTAL_VARIATION = {torch.float32: 1e-4, torch.float16: 0.02, torch.bfloat16: 0.1}  # from the CPU's PDF

# The test of training.
STEPS = 8
TEST_PROMPTS = 4  # in a batch
LARGEST_LOSS_ERROR = 0.02  # of any step, relative to the CPU's loss
LEAST_UPDATE_SIMILARITY = 0.9  # the cosine between the device's and the CPU's changes to the read-out's weights
# The second paper's model and batches, as they are at the end of its curriculum.
TRAINING = Training(
    steps=1000,
    prompts=64,
    loss="mse",
    optimiser="adamw",
    weight_decay=0.01,
    clip=None,
    precision="tf32",
    schedule=Schedule(initial=3e-4, peak=3e-4, final=3e-4, warmup=0, plateau=0, decay=0),
    architecture=Architecture(width=256, heads=8, hidden=1024, padded=64, positions=True, standardised=False),
    constant_tokens=False,
    curriculum=Curriculum(first=MOST_EXAMPLES, increment=0, interval=1, delay=0, grid_ramp=0),
)

# A test's status, and a description of what it found. The status is "ok", "failed", or "slow" if the numbers were right
# but came from a slower fall-back.
Outcome = tuple[str, str]


def check_device(name: str, compiling: bool) -> dict[str, Any]:
    """Test extraction and training on the device ``auto``, ``cpu`` or ``cuda``, and return a report.

    The report's ``verdicts`` has each test's outcome. If none failed, ``rates`` has the measured TFLOPS. If the device
    is a GPU, ``gpu`` then has those rates and its memory.
    """
    versions = {
        "python": platform.python_version(),
        "torch": torch.__version__,
        "CUDA": torch.version.cuda if torch.version.cuda else "none",
        "transformers": transformers.__version__,
    }
    report: dict[str, Any] = {
        "format": "icldyn.check",
        "version": VERSION,
        "host": platform.node(),
        "gpu": None,
        "versions": versions,
        "device": name,
        "rates": None,
    }
    try:
        device = choose_device(name)
    except InputError as error:
        return report | {"verdicts": {"device": ("failed", str(error))}}
    on_gpu = device.type == "cuda"

    outcomes = {"device": _device_outcome(name, on_gpu)}
    for dtype in _dtypes(device):
        outcomes[f"extraction in {_dtype_name(dtype)}"] = _outcome_of(partial(_extraction, device, dtype))
    outcomes["training"] = _outcome_of(partial(_training, device, "never"))
    compiling_works = False
    if compiling:
        status, description = _outcome_of(partial(_training, device, "always"))
        outcomes["compiled training"] = status, description
        compiling_works = status == "ok"

    def measure_rates() -> Outcome:
        extraction = _extraction_tflops(device)
        training = _training_tflops(device, compiled=on_gpu and compiling_works)
        report["rates"] = {"extraction_tflops": extraction, "training_tflops": training}
        return "ok", f"{extraction:.3g} TFLOPS in extraction, {training:.3g} in training"

    if all(status != "failed" for status, _ in outcomes.values()):
        outcomes["rates"] = _outcome_of(measure_rates)
    if on_gpu and report["rates"]:
        report["gpu"] = report["rates"] | {"memory_gb": torch.cuda.get_device_properties(device).total_memory / 2**30}
    return report | {"device": describe(device), "verdicts": outcomes}


def checked_device(name: str) -> torch.device:
    """Choose the device for a training. A GPU must first pass the test of training."""
    device = choose_device(name)
    if device.type != "cpu":
        status, description = _outcome_of(partial(_training, device, "never"))
        if status == "failed":
            raise InputError(f"{describe(device)} failed its check, on {platform.node()}: {description}")
    return device


def _device_outcome(name: str, on_gpu: bool) -> Outcome:
    if notice := fallback_notice(name):
        return "slow", notice
    if on_gpu:
        return "ok", "CUDA"
    return "ok", "the CPU, so CUDA is not checked"


def _outcome_of(test: Callable[[], Outcome]) -> Outcome:
    """Run a test. Any exception counts as its failure, since the check is there to report those."""
    try:
        return test()
    except Exception as error:
        return "failed", f"{type(error).__name__}: {error}"


def _outcome(agrees: bool, description: str, notices: list[str]) -> Outcome:
    """Judge a comparison with the CPU. Each of the ``notices`` tells of a fall-back."""
    description = "; ".join([description, *notices])
    if not agrees:
        return "failed", description
    if notices:
        return "slow", description
    return "ok", description


def _dtypes(device: torch.device) -> list[torch.dtype]:
    """List the precisions that extraction may use on a device, the preferred one first."""
    return [*half_precisions(device), torch.float32]


def _dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _digit_tokenizer() -> Any:
    tokenizer = Tokenizer(models.BPE({word: index for index, word in enumerate(VOCABULARY)}, []))
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>")


def _random_llama(width: int, layers: int, **options: Any) -> Any:
    heads = width // HEAD_WIDTH
    settings: dict[str, Any] = {
        "hidden_size": width,
        "intermediate_size": 3 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": heads // 2,
        "max_position_embeddings": 4096,
        "vocab_size": len(VOCABULARY),
        "bos_token_id": 0,
        "eos_token_id": 0,
        # The usual, smaller weights would make every distribution nearly flat, which would hide mistakes.
        "initializer_range": width**-0.5,
    }
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(LlamaConfig(**settings), **options).eval().requires_grad_(False)


def _extraction(device: torch.device, dtype: torch.dtype) -> Outcome:
    """Compare the batched extraction on a device with the first paper's recursive algorithm on the CPU.

    The model is loaded from a folder, as it is in a job. A tolerance of 0 reads the probability of every code.
    """
    transformers.utils.logging.disable_progress_bar()
    codes = CODES[:EXTRACTED_STATES]
    with TemporaryDirectory() as folder:
        _random_llama(width=512, layers=2).save_pretrained(folder)
        _digit_tokenizer().save_pretrained(folder)
        model = load_model(folder, str(device), _dtype_name(dtype))
        on_device = extract_pdfs(model, codes, tolerance=0, chunk_size=128).probabilities()[-COMPARED_STATES:]
        first_compared = EXTRACTED_STATES - COMPARED_STATES
        on_cpu = extract_pdfs(load_model(folder, "cpu"), codes, tolerance=0, first=first_compared, method="reference")
    total_variation = np.abs(on_device - on_cpu.probabilities()).sum(axis=1).max() / 2
    allowed = LARGEST_TOTAL_VARIATION[dtype]
    description = f"total variation {total_variation:.1e} from the CPU's reference, where {allowed:g} is allowed"
    return _outcome(total_variation <= allowed, description, model.notices)


class _SameBatches(Trainer):
    """A trainer that draws its batches on the CPU, since a GPU's generator would give other random numbers."""

    def batch(self) -> Prompts:
        padded = self.training.architecture.padded
        generator = stream(CPU, "check", self.step)
        prompts = draw_prompts(
            "linear", TEST_PROMPTS, MOST_EXAMPLES, most_steps=padded, padded=padded, mixed=False, generator=generator
        )
        return Prompts(*(tensor.to(self.device) for tensor in prompts))


def _training(device: torch.device, compile_mode: str) -> Outcome:
    """Compare a few training steps on a device with the same steps, uncompiled, on the CPU."""
    training = replace(TRAINING, prompts=TEST_PROMPTS)
    on_device = _SameBatches("linear", layers=1, training=training, seed=0, device=device, compile=compile_mode)
    on_cpu = _SameBatches("linear", layers=1, training=training, seed=0, device=CPU, compile="never")
    initial_weights = on_cpu.model.read_out.weight.detach().clone()
    for _ in range(STEPS):
        on_device.advance()
        on_cpu.advance()

    def update_of(trainer: Trainer) -> torch.Tensor:
        return (trainer.model.read_out.weight.detach().cpu() - initial_weights).flatten()

    loss_error = float((on_device.losses[:STEPS].cpu() / on_cpu.losses[:STEPS] - 1).abs().max())
    similarity = float(torch.cosine_similarity(update_of(on_device), update_of(on_cpu), dim=0))
    agrees = loss_error <= LARGEST_LOSS_ERROR and similarity > LEAST_UPDATE_SIMILARITY
    description = (
        f"losses within {loss_error:.1e} of the CPU's, where {LARGEST_LOSS_ERROR:g} is allowed; the updates have a "
        f"cosine similarity of {similarity:.3f}, which must be above {LEAST_UPDATE_SIMILARITY:g}"
    )
    return _outcome(agrees, description, on_device.notices)


def _seconds_per_call(work: Callable[[], object], device: torch.device, repeats: int) -> float:
    """Time ``repeats`` calls, after as many calls to warm up, and return their mean."""

    def call_repeatedly() -> None:
        for _ in range(repeats):
            work()
        if device.type == "cuda":
            torch.cuda.synchronize(device)

    call_repeatedly()
    started = time.perf_counter()
    call_repeatedly()
    return (time.perf_counter() - started) / repeats


def _extraction_tflops(device: torch.device) -> float:
    """Measure the rate of extraction. Work is counted as in ``icldyn plan``, which divides by this rate."""
    width = 4096 if device.type == "cuda" else 512
    states = 1000 if device.type == "cuda" else 100
    with device:
        network = _random_llama(width, layers=4, dtype=_dtypes(device)[0])
    model = LanguageModel("a random model", network, DigitTokens(_digit_tokenizer(), "a tokenizer of digits"))
    seconds = _seconds_per_call(lambda: extract_pdfs(model, CODES[:states], tolerance=0), device, repeats=1)
    flops_per_token = 3 * network.num_parameters()  # 2 for each weight, and 1 more as an allowance for attention
    tokens_per_state = 12  # two digits and a comma, and one token to try each of the nine other first digits
    return float(flops_per_token * tokens_per_state * states / seconds / 1e12)


def _training_tflops(device: torch.device, compiled: bool) -> float:
    """Measure the rate of training: on a GPU with the second paper's model, and on a CPU with a smaller one."""
    layers, prompts, steps = (12, 64, 20) if device.type == "cuda" else (2, 8, 2)
    training = replace(TRAINING, prompts=prompts)
    trainer = Trainer("linear", layers, training, seed=0, device=device, compile="always" if compiled else "never")
    tokens = 2 * prompts * MOST_EXAMPLES  # an x and a y for each example
    flops = tokens * TRAINING.architecture.flops_per_token(layers)
    return flops / _seconds_per_call(trainer.advance, device, steps) / 1e12


if __name__ == "__main__":
    device_name, compile_argument, file = sys.argv[1:]
    write_text(Path(file), json.dumps(check_device(device_name, compile_argument == "always")))
