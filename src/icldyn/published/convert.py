"""Converting one of the authors' files into our series and distributions.

A file is a dictionary. These are the entries that we read:

every file  llama_size, random_seed
a chain     full_array, its symbols; P, its transition matrix; logit_mat_good, the model's logits
the others  time_series, the values; full_series, the prompt; prec, the number of digits; PDF_list, the prediction of
            each state; rescaled_true_mean_arr and rescaled_true_sigma_arr, the true laws on the scaled axis; mode and
            refine_depth, how the predictions were refined

To *refine* a bin is to divide it into ten by reading the model's next digit.

The helpers raise a ``ValueError``. ``files.refusal`` puts "refused FILE:" before its message, so "its" means the
file's.
"""

import hashlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.laws import Gaussian, Law
from icldyn.dynamics.pdfs import HierarchyPDF, log_softmax
from icldyn.dynamics.serialisation import Scale
from icldyn.dynamics.series import Series, serialise
from icldyn.dynamics.systems import SYSTEMS, Iterated, Lorenz, MarkovChain, System, chain_trajectory, unit_uniform
from icldyn.published.files import StoredTensor, read_pickle, refusal, system_of

MOST_DIGITS = 4
TOTAL_TOLERANCE = 0.02  # how far from 1 a stored prediction's total probability may be
SMALLEST_MASS = 1e-300  # a probability of zero is raised to this, so that it has a logarithm
LORENZ_DURATION = 100  # the authors' Lorenz series are sampled evenly from the time 0 to this time
# How closely a file must agree with the paper's parameters to count as having them.
LAW_TOLERANCE = 1e-3  # in the mean and σ of every state, on the scaled axis
LORENZ_TOLERANCE = 0.05  # in the value of state 1


class StoredBins(NamedTuple):
    """The bins of one state's stored prediction, from left to right. Positions and sizes are counted in cells."""

    start: Ints
    size: Ints
    mass: Floats


def describe(path: Path) -> dict[str, Any]:
    """Say what a file holds, without converting its predictions.

    "parameters" is None if the file's true laws do not follow from the paper's parameters. "bins" is the mean number
    of bins in a prediction. "trajectory" is a hash of the values, which shows when two files hold the same series.
    """
    content = read_pickle(path)
    system_name = system_of(path.name)
    try:
        series = _read_series(content, system_name)
        system = _identify_system(series, str(system_name))
        if content["llama_size"] not in ("7b", "13b", "70b"):
            raise ValueError(f"its llama_size is {content['llama_size']!r}, and not 7b, 13b or 70b")
        bins: float
        if series.transition_matrix is not None:
            refinement = "full"
            bins = 10  # a chain's symbol is one digit, so there is nothing to refine
        else:
            refinement = f"{content['mode']}, depth {int(content['refine_depth'])}"
            bins = float(np.mean([len(pdf.bin_width_arr) for pdf in content["PDF_list"]]))
        return {
            "model": f"published-llama2-{content['llama_size']}",
            "system": system_name,
            "parameters": None if system is None else asdict(system),
            "seed": int(content["random_seed"]),
            "digits": series.digits,
            "states": len(series),
            "refinement": refinement,
            "bins": bins,
            "trajectory": hashlib.sha256(series.values.tobytes()).hexdigest()[:16],
        }
    except Exception as error:  # in a damaged file, any entry may be missing or of any type
        raise refusal(path, error) from error


def convert(path: Path) -> tuple[Series, HierarchyPDF]:
    """Give the series in a file, and the model's prediction of each of its states."""
    content = read_pickle(path)
    try:
        series = _read_series(content, system_of(path.name))
        if series.transition_matrix is not None:
            return series, _chain_pdfs(content["logit_mat_good"], len(series), len(series.transition_matrix))
        stored_bins = [_read_bins(pdf, series.digits) for pdf in content["PDF_list"]]
        return series, _pdfs_from_bins(stored_bins, series.digits)
    except Exception as error:  # as in describe
        raise refusal(path, error) from error


def _read_floats(content: dict[str, Any], name: str, states: int | None = None) -> Floats:
    """Read an entry as finite floats. If ``states`` is given, require so many, and leave out any further ones."""
    values = np.asarray(content[name], dtype=float)
    if not np.isfinite(values).all() or (states is not None and len(values) < states):
        raise ValueError(f"its {name} is cut short or not finite")
    return values[:states]


def _read_series(content: dict[str, Any], system: str | None) -> Series:
    """Read the states that the model predicted. Their codes come from the authors' prompt, and not from the values."""
    if system == "markov":
        symbols = _read_floats(content, "full_array")
        matrix = _read_floats(content, "P")
        if not np.allclose(matrix.sum(axis=1), 1):
            raise ValueError("the rows of its P do not sum to 1")
        return serialise(chain_trajectory(symbols, matrix), digits=1)

    digits = int(content["prec"])
    states = len(content["PDF_list"])
    numbers = content["full_series"].rstrip(", ").split(",")[:states]
    are_codes = all(len(number) == digits and number.isdigit() for number in numbers)
    if not 1 <= digits <= MOST_DIGITS or len(numbers) < states or not are_codes:
        raise ValueError(f"its full_series is not {states} numbers of {digits} digits")

    scale = Scale.of(_read_floats(content, "time_series"))
    truth: Law
    if system == "uniform_noise":  # these files hold no true laws, but the law is known
        truth = unit_uniform(states).scaled(scale)
    else:
        # The authors' σ of geometric Brownian motion is a multiple of the value, and is negative where the value is.
        sigma = np.abs(_read_floats(content, "rescaled_true_sigma_arr", states))
        truth = Gaussian(_read_floats(content, "rescaled_true_mean_arr", states), sigma)
    return Series(_read_floats(content, "time_series", states), np.array(numbers, dtype=int), digits, scale, truth)


def _identify_system(series: Series, name: str) -> System | None:
    """Give the system behind a series, or None if the paper's parameters do not give the laws that the file holds.

    A Lorenz series has only the values of x. So it is checked on its first step, from the paper's initial y and z.
    """
    system = SYSTEMS[name]()
    if series.transition_matrix is not None:
        return MarkovChain(n_states=len(series.transition_matrix))
    if isinstance(system, Iterated):
        expected = system.transition(series.values[:-1]).scaled(series.scale)
        stored = [series.law.mean[1:], series.law.sigma[1:]]
        return system if np.allclose([expected.mean, expected.sigma], stored, atol=LAW_TOLERANCE) else None
    if isinstance(system, Lorenz):
        system = replace(system, integrator="adaptive", dt=LORENZ_DURATION / (len(series) - 1))
        expected_x = system.advance(np.array([series.values[0], system.y0, system.z0]))[0]
        return system if abs(expected_x - series.values[1]) < LORENZ_TOLERANCE else None
    return system


def _chain_pdfs(tensor: StoredTensor, states: int, symbols: int) -> HierarchyPDF:
    """Convert a chain's stored logits, (1, tokens, symbols).

    The prompt starts with the beginning-of-sequence token and a space. So the logits at token t + 1 predict state t.
    """
    logits = np.full((states, 10), -np.inf)
    logits[:, :symbols] = tensor.numpy()[0, 1 : states + 1]
    if not np.isfinite(logits[:, :symbols]).all():
        raise ValueError("its logits are not finite")
    return HierarchyPDF(nodes=(np.arange(states),), log_probs=(log_softmax(logits),))


def _read_bins(pdf: Any, digits: int) -> StoredBins:
    """Read and check one state's prediction. The authors store each bin's centre, width and density."""
    centre = _read_floats(vars(pdf), "bin_center_arr")
    width = _read_floats(vars(pdf), "bin_width_arr")
    density = _read_floats(vars(pdf), "bin_height_arr")
    order = np.argsort(centre)
    cells_per_unit = 10 ** (digits - 1)
    start = np.rint((centre - width / 2)[order] * cells_per_unit).astype(int)
    size = np.rint(width[order] * cells_per_unit).astype(int)

    # A bin that is a prefix of digits has 1, 10, 100 or so cells, and starts at a multiple of its size.
    are_prefixes = np.isin(size, 10 ** np.arange(digits)).all() and not (start % size).any()
    # Each bin must start where the bin before it ends, from the first cell to the last.
    if not are_prefixes or not np.array_equal(np.r_[start, 10**digits], np.r_[0, start + size]):
        raise ValueError("the bins of one of its PDFs do not tile [0, 10) digit by digit")
    mass = (density * width)[order]
    if (mass < 0).any() or abs(mass.sum() - 1) > TOTAL_TOLERANCE:
        raise ValueError(f"one of its PDFs is negative or has a total probability of {mass.sum():.3g}")
    return StoredBins(start, size, mass)


def _pdfs_from_bins(by_state: list[StoredBins], digits: int) -> HierarchyPDF:
    """Rebuild each state's tree of softmaxes. A digit's weight is the total mass of the bins that start with it.

    A node is a prefix of digits, and has a softmax over the next digit. ``HierarchyPDF`` says how nodes are numbered.
    """
    start = np.concatenate([bins.start + state * 10**digits for state, bins in enumerate(by_state)])
    size = np.concatenate([bins.size for bins in by_state])
    mass = np.concatenate([bins.mass for bins in by_state])
    nodes = []
    log_probs = []
    for depth in range(digits):
        cells_per_node = 10 ** (digits - depth)
        cells_per_child = cells_per_node // 10
        below_a_node = size < cells_per_node  # a larger bin was not refined as far as this depth
        children, child_of_bin = np.unique(start[below_a_node] // cells_per_child, return_inverse=True)
        child_mass = np.bincount(child_of_bin, weights=mass[below_a_node]).reshape(-1, 10).astype(float)
        nodes.append(children[::10] // 10)
        log_probs.append(log_softmax(np.log(np.maximum(child_mass, SMALLEST_MASS))))
    return HierarchyPDF(tuple(nodes), tuple(log_probs))
