"""``icldyn audit --deep``: running stages again, to see that the stored arrays are what the seeds and models give."""

import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from icldyn.arrays import Ints
from icldyn.dynamics.pdfs import log_softmax
from icldyn.dynamics.refinement import Refinement
from icldyn.errors import InputError
from icldyn.llm.extract import reference_refiner
from icldyn.llm.model import LanguageModel
from icldyn.llm.precision import word_probabilities
from icldyn.llm.tokens import Prompt
from icldyn.stages import evaluate, evaluate_hidden, simulate, simulate_flow, simulate_own
from icldyn.stages.extract import loaded
from icldyn.stages.fetch import fetch
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.stretches import read_stretches
from icldyn.store.model_files import folder_hash
from icldyn.store.records import Record
from icldyn.store.releases import stage_of
from icldyn.store.task import EVALUATIONS, EXTRACTIONS, Task
from icldyn.store.user_code import replaying

SERIES_PER_MODEL = 3
# The most that a digit's probability may differ, by the number format of the run that stored it.
PROBABILITY = {"float32": 1e-4, "bfloat16": 5e-2, "float16": 1e-2}
ROUNDINGS = 4  # two runs may each be off, on branches that the prompt does not show

Stage = Callable[[Task, Path], object]


def rerun_samples(
    outdir: Path, records: dict[str, Record], fault: Callable[[str, str], None], trusted: bool = False
) -> list[str]:
    """Report each disagreement to ``fault``, and return what was checked, in words.

    The sample is drawn anew each time, so that nobody can know beforehand what will be looked at. Unless
    ``trusted``, no code that a record names is run: somebody else may have written the records.
    """
    series, by_model, by_solver = [], defaultdict(list), defaultdict(list)
    for path, record in records.items():
        if record["stage"] in ("simulate", "simulate_own", "simulate_flow"):
            series.append(path)
        elif stage_of(record) in EXTRACTIONS:
            by_model[record["facts"]["weights_sha256"], record["facts"]["dtype"]].append(path)
        elif record["stage"] in EVALUATIONS and "weights" in record["params"]:
            by_solver[record["params"]["weights"]].append(path)
    predictions = [
        path for paths in by_model.values() for path in random.sample(paths, min(len(paths), SERIES_PER_MODEL))
    ]
    evaluations = [random.choice(paths) for paths in by_solver.values()]
    for paths, check in ((series, _series), (predictions, _predictions), (evaluations, _evaluation)):
        for path in paths:
            if _runs_foreign_code(records[path]) and not trusted:
                fault(path, f"{path} was not rerun: it takes code from outside icldyn. Allow that with --trust-code")
                continue
            try:
                check(outdir, path, records[path])
            except InputError as error:
                fault(path, f"{path} could not be reproduced: {error}")
    return [
        f"{len(series)} series, regenerated from their seeds (codes exactly, values to 1e-9)",
        f"{len(predictions)} series' predictions, rerun at two states each by the reference algorithm (probabilities "
        f"to {PROBABILITY['float32']:g} in float32, or to the model's own rounding)",
        f"{len(evaluations)} evaluations of trained solvers, rerun (errors to 2%)",
    ]


def _runs_foreign_code(record: Record) -> bool:
    params = record["params"]
    own = record["stage"] == "simulate_own" or "definition" in params
    return own or bool(params.get("checkpoint", {}).get("trust_remote_code"))


def _rerun(stage: Stage, kind: str, outdir: Path, path: str, record: Record, **near: float) -> None:
    with TemporaryDirectory() as scratch:
        again = Path(scratch) / "again.h5"  # an absolute output, so nothing is written into the results
        stage(Task(record["stage"], record["key"], record["params"], {}, [str(again)], [], "", {}), outdir)
        (stored, metadata), (found, new_metadata) = hdf5.read(outdir / path, kind), hdf5.read(again, kind)
    for name, array in found.items():
        if name not in stored or stored[name].shape != array.shape or not np.allclose(stored[name], array, **near):  # type: ignore[arg-type]
            raise InputError(f"its {name} differs")
    if metadata != new_metadata:
        raise InputError("its metadata differs")


def _series(outdir: Path, path: str, record: Record) -> None:
    stage: Stage = simulate_flow.run if record["stage"] == "simulate_flow" else simulate.run
    if record["stage"] == "simulate_own":
        stage = partial(_on_recorded_file, simulate_own.run, record["facts"])
    _rerun(stage, "series", outdir, path, record, rtol=1e-9, atol=1e-12, equal_nan=True)


def _on_recorded_file(stage: Stage, facts: Record, task: Task, outdir: Path) -> None:
    """A user's system or equation, from the files that its record keeps."""
    outdir = outdir.resolve()
    with replaying(facts) as file:
        stage(replace(task, options={"file": str(file)}), outdir)


def _evaluation(outdir: Path, path: str, record: Record) -> None:
    stage: Stage = evaluate.run if record["stage"] == "evaluate" else evaluate_hidden.run
    if "definition" in record["params"]:
        stage = partial(_on_recorded_file, stage, record["facts"])
    suite = record["params"]["suite"]
    holds_solutions = "listed" in suite or suite.get("name") == "example"
    _rerun(stage, "errors", outdir, path, record, rtol=0.02, atol=1e-5 if holds_solutions else 1e-9)


@torch.inference_mode()
def _predictions(outdir: Path, path: str, record: Record) -> None:
    facts, n_states = record["facts"], record["params"]["reading"].get("n_states")
    identity = record["params"]["checkpoint"] | ({"revision": facts["commit"]} if facts["commit"] else {})
    with_code = identity.get("trust_remote_code", False)
    fetched = fetch(facts["model"], identity, tokenizer=facts.get("tokenizer"))
    hashes = (folder_hash(Path(fetched["folder"]), with_code, weights=which) for which in ("loaded", "all"))
    if facts["weights_sha256"] not in hashes:
        raise InputError(f"the weights of {facts['model']} are not the ones that made it")
    model, stored = loaded(fetched, "auto", facts["dtype"], with_code), read_pdfs(outdir / path)
    codes, first, row = _sample_prompt(outdir, record, stored.digits)
    prompt = model.tokens.prompt(codes, stored.digits, stored.prompt_format or "paper", chain=bool(n_states))
    refiner = reference_refiner(model, prompt, Refinement("neighbour"))
    allowed = cache(partial(rounding_allowance, model, prompt))
    for state in sorted(random.sample(range(first, len(codes)), min(len(codes) - first, 2))):
        for depth, (nodes, log_probs) in enumerate(refiner.refine(state)):
            nodes = nodes + (row - first) * 10**depth
            _, ours, theirs = np.intersect1d(nodes, stored.nodes[depth], return_indices=True)
            found = np.exp(log_softmax(log_probs[ours, :n_states]))
            gap = np.abs(found - np.exp(stored.log_probs[depth][theirs, :n_states])).max(initial=0)
            if not (gap <= PROBABILITY[facts["dtype"]] or gap <= allowed()):
                raise InputError(f"a probability of state {state + row - first} differs by {gap:.2g}")


def rounding_allowance(model: LanguageModel, prompt: Prompt) -> float:
    """How far two honest runs in float32 may differ, from how far float32 is from float64 on this prompt.

    That is much for a model with large logits, such as Pythia. It is measured on the model, so no record can widen it.
    """
    if model.network.dtype != torch.float32:
        return 0.0
    rounded, exact = (word_probabilities(model.network, [prompt], dtype) for dtype in (torch.float32, torch.float64))
    return min(ROUNDINGS * float(np.abs(rounded - exact).max()), PROBABILITY["float16"])


def _sample_prompt(outdir: Path, record: Record, digits: int) -> tuple[Ints, int, int]:
    """The codes of a prompt, the first of them that was predicted, and that one's row in the stored PDFs."""
    params = record["params"]
    if record["stage"] == "extract":
        return hdf5.read(outdir / params["series"], "series")[0]["codes"], 0, 0
    values = hdf5.read(outdir / params["observations"], "observations")[0]["values"]
    _, stretches = record["outputs"]  # as stored, since an earlier release cut a series in other places
    stretch = random.choice(read_stretches(outdir / stretches))
    return stretch.codes(values, digits), stretch.first - stretch.start, stretch.first - params["window"]
