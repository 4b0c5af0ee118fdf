"""One of the authors' files as this project's series and distributions."""

import hashlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.laws import Gaussian
from icldyn.dynamics.pdfs import HierarchyPDF, log_softmax
from icldyn.dynamics.serialisation import Scale
from icldyn.dynamics.series import Series, serialise
from icldyn.dynamics.systems import SYSTEMS, Iterated, Lorenz, MarkovChain, System, chain_trajectory, unit_uniform
from icldyn.published.files import StoredTensor, read_pickle, refusal, system_of


def describe(path: Path) -> dict[str, Any]:
    """What a file holds, without converting its predictions."""
    content = read_pickle(path)
    try:
        series = _series(content, system_of(path.name))
        system = _known_system(series, str(system_of(path.name)))
        if content["llama_size"] not in ("7b", "13b", "70b"):
            raise ValueError(f"its llama_size is {content['llama_size']!r}")
        chain = series.transition_matrix is not None
        return {
            "model": f"published-llama2-{content['llama_size']}",
            "system": system_of(path.name),
            "parameters": None if system is None else asdict(system),
            "seed": int(content["random_seed"]),
            "digits": series.digits,
            "states": len(series),
            "refinement": "full" if chain else f"{content['mode']}, depth {int(content['refine_depth'])}",
            "bins": 10 if chain else float(np.mean([len(pdf.bin_width_arr) for pdf in content["PDF_list"]])),
            "trajectory": hashlib.sha256(series.values.tobytes()).hexdigest()[:16],
        }
    except Exception as error:  # any entry may be of any type
        raise refusal(path, error) from error


def convert(path: Path) -> tuple[Series, HierarchyPDF]:
    content = read_pickle(path)
    try:
        series = _series(content, system_of(path.name))
        if series.transition_matrix is not None:
            return series, _chain_pdfs(content["logit_mat_good"], len(series), len(series.transition_matrix))
        return series, _tree([_tiles(pdf, series.digits) for pdf in content["PDF_list"]], series.digits)
    except Exception as error:
        raise refusal(path, error) from error


def _finite(content: dict[str, Any], name: str, states: int | None = None) -> Floats:
    values = np.asarray(content[name], dtype=float)
    if not np.isfinite(values).all() or (states is not None and len(values) < states):
        raise ValueError(f"its {name} is cut short or not finite")
    return values[:states]


def _series(content: dict[str, Any], system: str | None) -> Series:
    if system == "markov":
        values, matrix = _finite(content, "full_array"), _finite(content, "P")
        if not np.allclose(matrix.sum(axis=1), 1):
            raise ValueError("the rows of its P do not sum to 1")
        return serialise(chain_trajectory(values, matrix), 1)
    digits, states = int(content["prec"]), len(content["PDF_list"])
    words = content["full_series"].rstrip(", ").split(",")[:states]
    if not 1 <= digits <= 4 or len(words) < states or not all(len(w) == digits and w.isdigit() for w in words):
        raise ValueError(f"its full_series is not {states} numbers of {digits} digits")
    scale = Scale.of(_finite(content, "time_series"))
    if system == "uniform_noise":  # these files hold no truth, but the law is known
        truth: Any = unit_uniform(states).scaled(scale)
    else:
        sigma = np.abs(_finite(content, "rescaled_true_sigma_arr", states))  # negative wherever their GBM is
        truth = Gaussian(_finite(content, "rescaled_true_mean_arr", states), sigma)
    return Series(_finite(content, "time_series", states), np.array(words, dtype=int), digits, scale, truth)


def _known_system(series: Series, name: str) -> System | None:
    """The system behind a series, or None if the paper's parameters do not give the law that the file holds."""
    system = SYSTEMS[name]()
    if series.transition_matrix is not None:
        return MarkovChain(n_states=len(series.transition_matrix))
    if isinstance(system, Iterated):
        law = system.transition(series.values[:-1]).scaled(series.scale)
        agrees = np.allclose([law.mean, law.sigma], [series.law.mean[1:], series.law.sigma[1:]], atol=1e-3)
        return system if agrees else None
    if isinstance(system, Lorenz):  # sampled on linspace(0, 100, states)
        system = replace(system, integrator="adaptive", dt=100 / (len(series) - 1))
        second = system.advance(np.array([series.values[0], system.y0, system.z0]))[0]
        return system if abs(second - series.values[1]) < 0.05 else None
    return system


def _chain_pdfs(tensor: StoredTensor, states: int, n_states: int) -> HierarchyPDF:
    """Rows 0 and 1 follow BOS and a space, so row t + 1 predicts state t."""
    logits = np.full((states, 10), -np.inf)
    logits[:, :n_states] = tensor.numpy()[0, 1 : states + 1]
    if not np.isfinite(logits[:, :n_states]).all():
        raise ValueError("its logits are not finite")
    return HierarchyPDF((np.arange(states),), (log_softmax(logits),))


def _tiles(pdf: Any, digits: int) -> tuple[Ints, Ints, Floats]:
    """Start and size of each bin in cells of the finest grid, and its probability."""
    centre, width, height = (_finite(vars(pdf), f"bin_{name}_arr") for name in ("center", "width", "height"))
    order = np.argsort(centre)
    start, size = (np.rint(length[order] * 10 ** (digits - 1)).astype(int) for length in (centre - width / 2, width))
    nested = np.isin(size, 10 ** np.arange(digits)).all() and not (start % size).any()
    if not nested or not np.array_equal(np.r_[start, 10**digits], np.r_[0, start + size]):
        raise ValueError("the bins of one of its PDFs do not tile [0, 10) digit by digit")
    mass = (height * width)[order]
    if (mass < 0).any() or abs(mass.sum() - 1) > 0.02:
        raise ValueError(f"one of its PDFs is negative or has a total probability of {mass.sum():.3g}")
    return start, size, mass


def _tree(tiles: list[tuple[Ints, Ints, Floats]], digits: int) -> HierarchyPDF:
    """Recover each node's softmax from the masses of the bins below it."""
    start = np.concatenate([first + state * 10**digits for state, (first, _, _) in enumerate(tiles)])
    size, mass = (np.concatenate([tile[field] for tile in tiles]) for field in (1, 2))
    nodes, log_probs = [], []
    for depth in range(digits):
        span = 10 ** (digits - depth)
        inside = size < span
        children, which = np.unique(start[inside] // (span // 10), return_inverse=True)
        totals = np.bincount(which, weights=mass[inside]).reshape(-1, 10).astype(float)
        nodes.append(children[::10] // 10)
        log_probs.append(log_softmax(np.log(np.maximum(totals, 1e-300))))
    return HierarchyPDF(tuple(nodes), tuple(log_probs))
