"""The exponents, and each seed's losses."""

import numpy as np

from icldyn.analysis.dynamics.curves import exponent
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Table, Trace, source
from icldyn.dynamics.fits import fit_methods
from icldyn.store.runs import Run

# Stored beside the losses, but not distances that a power law could describe. NLL can be negative.
NOT_FITTED = ("nll", "mean", "sigma", "kurtosis", "unresolved", "coarse_mass", "outside_digits")
# A chain's symbols have no order, so these mean nothing for it.
ORDERED = ("squared_error", "absolute_error", "mean", "sigma", "kurtosis")


def _distinct(values: list[object]) -> str:
    return ";".join(dict.fromkeys(str(value) for value in values if value is not None))


def _outside(evidence: DynamicsEvidence, runs: list[Run]) -> float | None:
    stored = "outside_digits" in evidence.arrays(runs[0].losses)  # not in files of version 1
    return float(evidence.curves(runs, "outside_digits").values.mean()) if stored else None


def fits(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    columns = "model system loss method alpha lo hi window_start window_stop seeds digits tolerance temperature"
    table = Table(
        [*columns.split(), "series", "refinement", "unresolved_share", "prompt_format", "outside_digits"], "alpha"
    )
    for model in evidence.models:
        for system in evidence.systems(model):
            chain, stored = system == "markov", evidence.arrays(evidence.runs(system, model)[0].losses)
            for loss in [name for name in stored if name not in NOT_FITTED and not (chain and name in ORDERED)]:
                for method, fit in fit_methods(chain).items():
                    runs = evidence.runs(system, model, repeats=method == "authors")
                    curves = evidence.curves(runs, loss)
                    (alpha, lo, hi), trace = exponent(curves, fit, runs)
                    start, stop = fit.window(curves.states)
                    table.add(
                        trace,
                        **{"model": model, "system": system, "loss": loss, "method": method},
                        **{"alpha": alpha, "lo": lo, "hi": hi, "window_start": start, "window_stop": stop},
                        seeds=len({run.seed for run in runs}),
                        series=len(runs),
                        digits=_distinct([run.digits for run in runs]),
                        tolerance=runs[0].tolerance,
                        temperature=runs[0].temperature,
                        refinement=_distinct([run.refinement for run in runs]),
                        unresolved_share=np.mean(evidence.curves(runs, "unresolved").values),
                        prompt_format=evidence.prompt_format(runs[0]),
                        outside_digits=_outside(evidence, runs),
                    )
    return table


def losses(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    names = [name for name in evidence.arrays(evidence.all[0].losses) if name not in ("unresolved", "coarse_mass")]
    table = Table(
        ["model", "system", "n_states", "seed", "state", *names, "digits", "origin", "repeat"], "bhattacharyya"
    )
    for run in evidence.all:
        stored = evidence.arrays(run.losses)
        values = {name: stored[name].tolist() for name in names if not (run.n_states and name in ORDERED)}
        identity = {"model": run.model, "system": run.system, "n_states": run.n_states, "seed": run.seed}
        identity |= {"digits": run.digits, "origin": run.origin, "repeat": int(run.repeat)}
        for state in range(run.states):
            own = {name: column[state] for name, column in values.items()}
            table.add(Trace("as stored", [source(run.losses, "*", state)]), **identity, state=state, **own)
    return table


PRODUCTS = [
    Product(
        "fits",
        "Fitted exponents",
        "One row per model, system, loss and method, with a 95% jackknife-t interval over seeds.",
        RunNeeds(("losses",), scope="all", repeats=True, sweeps=True),
        fits,
        path="fits.csv",
    ),
    Product(
        "losses",
        "Each seed's losses",
        "One row per model, series and state. Of the authors' files, those marked repeat count only in their own fit.",
        RunNeeds(("losses",), scope="all", sizes=True, repeats=True, sweeps=True),
        losses,
        path="losses.csv",
    ),
]
