"""A tiny extraction and a few training steps on a device, beside the CPU's. It needs no download and no Snakemake.

``python -m icldyn.cluster.check_device DEVICE COMPILE FILE`` writes what it finds to FILE, as a cluster job does.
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
from icldyn.ode.streams import stream
from icldyn.ode.trainer import Trainer
from icldyn.store.atomic import write_text

VERSION = 1
CPU = torch.device("cpu")
CODES = np.random.default_rng(0).integers(15, 85, 1000)
STEPS = 8
# The most that a state's distribution may differ in total variation, and a step's loss relatively.
DISTRIBUTION, LOSS = {torch.float32: 1e-4, torch.float16: 0.02, torch.bfloat16: 0.1}, 0.02
# The second paper's shapes, at the end of its curriculum.
TRAINING = Training(
    *(1000, 64, "mse", "adamw", 0.01, None, "tf32"),
    Schedule(initial=3e-4, peak=3e-4, final=3e-4, warmup=0, plateau=0, decay=0),
    Architecture(width=256, heads=8, hidden=1024, padded=64, positions=True, standardised=False),
    constant_tokens=False,
    curriculum=Curriculum(first=MOST_EXAMPLES, increment=0, interval=1, delay=0, grid_ramp=0),
)

Verdict = tuple[str, str]  # ok, slow or failed; and what was found


def check_device(name: str, compiling: bool) -> dict[str, Any]:
    """Try extraction and training on a device. The answer's ``gpu`` has the rates, if one was used and passed."""
    versions = {"python": platform.python_version(), "torch": torch.__version__, "CUDA": torch.version.cuda or "none"}
    found: dict[str, Any] = {"format": "icldyn.check", "version": VERSION, "host": platform.node(), "gpu": None}
    found |= {"versions": versions | {"transformers": transformers.__version__}, "device": name, "rates": None}
    try:
        device = choose_device(name)
    except InputError as error:
        return found | {"verdicts": {"device": ("failed", str(error))}}
    on_gpu, notice = device.type == "cuda", fallback_notice(name)
    verdicts = {
        "device": ("slow", notice) if notice else ("ok", "CUDA" if on_gpu else "the CPU, so CUDA is not checked")
    }
    dtypes = [*half_precisions(device), torch.float32]
    trials = {
        f"extraction in {str(dtype).removeprefix('torch.')}": partial(_extraction, device, dtype) for dtype in dtypes
    }
    modes = {"training": "never"} | ({"compiled training": "always"} if compiling else {})
    trials |= {trial: partial(_training, device, mode) for trial, mode in modes.items()}
    verdicts |= {trial: _tried(run) for trial, run in trials.items()}

    def measure() -> Verdict:
        compiled = on_gpu and verdicts.get("compiled training", ("",))[0] == "ok"
        found["rates"] = {
            "extraction_tflops": _extraction_rate(device),
            "training_tflops": _training_rate(device, compiled),
        }
        return "ok", "{extraction_tflops:.3g} TFLOPS in extraction, {training_tflops:.3g} in training".format(
            **found["rates"]
        )

    if all(outcome != "failed" for outcome, _ in verdicts.values()):
        verdicts["rates"] = _tried(measure)
    if on_gpu and found["rates"]:
        found["gpu"] = found["rates"] | {"memory_gb": torch.cuda.get_device_properties(device).total_memory / 2**30}
    return found | {"device": describe(device), "verdicts": verdicts}


def checked_device(name: str) -> torch.device:
    """Choose the device for a training. A GPU must first take a few steps as the CPU does."""
    device = choose_device(name)
    if device.type != "cpu":
        outcome, found = _tried(partial(_training, device, "never"))
        if outcome == "failed":
            raise InputError(f"{describe(device)} failed its check, on {platform.node()}: {found}")
    return device


def _tried(trial: Callable[[], Verdict]) -> Verdict:
    try:
        return trial()
    except Exception as error:  # finding these is the point
        return "failed", f"{type(error).__name__}: {error}"


def _tokenizer() -> Any:
    core = Tokenizer(models.BPE({word: index for index, word in enumerate(["<s>", ",", *"0123456789"])}, []))
    return PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>")


def _network(width: int, layers: int, **options: Any) -> Any:
    heads = width // 128
    shape: dict[str, Any] = {"hidden_size": width, "intermediate_size": 3 * width, "num_hidden_layers": layers}
    shape |= {"num_attention_heads": heads, "num_key_value_heads": heads // 2, "max_position_embeddings": 4096}
    torch.manual_seed(0)
    # Weights larger than the usual ones, which make every distribution flat and so hide mistakes.
    config = LlamaConfig(vocab_size=12, bos_token_id=0, eos_token_id=0, initializer_range=width**-0.5, **shape)
    return AutoModelForCausalLM.from_config(config, **options).eval().requires_grad_(False)


def _extraction(device: torch.device, dtype: torch.dtype) -> Verdict:
    """The batched path, from a folder as in a job, against the paper's recursion on the CPU."""
    transformers.utils.logging.disable_progress_bar()
    with TemporaryDirectory() as folder:
        _network(512, 2).save_pretrained(folder)
        _tokenizer().save_pretrained(folder)
        model = load_model(folder, str(device), str(dtype).removeprefix("torch."))
        found = extract_pdfs(model, CODES[:100], tolerance=0, chunk_size=128).probabilities()[-8:]
        expected = extract_pdfs(load_model(folder, "cpu"), CODES[:100], tolerance=0, first=92, method="reference")
    gap = np.abs(found - expected.probabilities()).sum(axis=1).max() / 2
    words = f"total variation {gap:.1e} from the CPU's reference, of {DISTRIBUTION[dtype]:g} allowed"
    return _judged(gap <= DISTRIBUTION[dtype], words, model.notices)


class _SameBatches(Trainer):
    """A GPU draws other random numbers than the CPU."""

    def batch(self) -> Prompts:
        drawn = draw_prompts("linear", 4, MOST_EXAMPLES, 64, 64, False, stream(CPU, "check", self.step))
        return Prompts(*(tensor.to(self.device) for tensor in drawn))


def _training(device: torch.device, mode: Any) -> Verdict:
    training = replace(TRAINING, prompts=4)
    tried, plain = (
        _SameBatches("linear", 1, training, 0, place, compile=how) for place, how in ((device, mode), (CPU, "never"))
    )
    first = plain.model.read_out.weight.detach().clone()
    for trainer in (tried, plain) * STEPS:
        trainer.advance()
    gap = float((tried.losses[:STEPS].cpu() / plain.losses[:STEPS] - 1).abs().max())
    ours, theirs = ((trainer.model.read_out.weight.detach().cpu() - first).flatten() for trainer in (tried, plain))
    agreement = float(torch.cosine_similarity(ours, theirs, dim=0))
    words = f"losses within {gap:.1e} of the CPU's, of {LOSS:g} allowed; updates correlate by {agreement:.3f}"
    return _judged(gap <= LOSS and agreement > 0.9, words, tried.notices)


def _judged(agrees: bool, words: str, notices: list[str]) -> Verdict:
    return "failed" if not agrees else "slow" if notices else "ok", "; ".join([words, *notices])


def _seconds(work: Callable[[], object], device: torch.device, repeats: int) -> float:
    """Time one call, as the mean of ``repeats`` calls, after as many to warm up."""
    for _ in range(2):
        started = time.perf_counter()
        for _ in range(repeats):
            work()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
    return (time.perf_counter() - started) / repeats


def _extraction_rate(device: torch.device) -> float:
    """Counted as ``icldyn plan`` counts: 3 FLOPs a parameter for each of a state's 12 tokens."""
    width, layers, states = (4096, 4, 1000) if device.type == "cuda" else (512, 4, 100)
    with device:
        network = _network(width, layers, dtype=[*half_precisions(device), torch.float32][0])
    model = LanguageModel("a random model", network, DigitTokens(_tokenizer(), "a tokenizer of digits"))
    seconds = _seconds(lambda: extract_pdfs(model, CODES[:states], tolerance=0), device, 1)
    return float(3 * network.num_parameters() * 12 * states / seconds / 1e12)


def _training_rate(device: torch.device, compiled: bool) -> float:
    layers, prompts, steps = (12, 64, 20) if device.type == "cuda" else (2, 8, 2)
    trainer = Trainer(
        "linear", layers, replace(TRAINING, prompts=prompts), 0, device, compile="always" if compiled else "never"
    )
    flops = 2 * prompts * MOST_EXAMPLES * TRAINING.architecture.flops_per_token(layers)
    return flops / _seconds(trainer.advance, device, steps) / 1e12


if __name__ == "__main__":
    device_name, compile_mode, file = sys.argv[1:]
    write_text(Path(file), json.dumps(check_device(device_name, compile_mode == "always")))
