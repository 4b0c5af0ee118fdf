"""The exponents, and each seed's losses."""

import numpy as np
import pandas as pd

from icldyn.analysis.dynamics.curves import exponent
from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.run_data import ORDERED
from icldyn.analysis.table import FrameTable, Table, source
from icldyn.dynamics.fits import Fit, fit_methods
from icldyn.store.runs import Run

# Stored beside the losses, but not distances that a power law could describe. NLL and CRPS do not tend to 0.
NOT_FITTED = ("nll", "crps", "mean", "sigma", "kurtosis", "unresolved", "coarse_mass", "outside_digits")


def _distinct(values: list[object]) -> str:
    return ";".join(dict.fromkeys(str(value) for value in values if value is not None))


def _outside(evidence: DynamicsEvidence, runs: list[Run]) -> float | None:
    stored = "outside_digits" in evidence.arrays(runs[0].losses)  # not in files of version 1
    return float(evidence.curves(runs, "outside_digits").values.mean()) if stored else None


def _why_none(curves: Curves, fit: Fit) -> str:
    if np.isnan(fit(np.ones_like(curves.values)).alpha):
        return f"{curves.states} states are too few for this fit"
    return "no power law fits this mean loss"


def fits(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    columns = "model system loss method alpha lo hi window_start window_stop seeds digits tolerance temperature"
    columns += " series refinement unresolved_share prompt_format outside_digits swept swept_value variant"
    columns += " variable view scaling note"
    table = Table(columns.split(), "alpha")

    def apart(run: Run) -> object:
        reading = run.system, run.swept_value, run.digits, evidence.prompt_format(run), run.view, run.scaling
        return (run.swept or run.variant or run.variables > 1) and reading

    for part in evidence.split(lambda run: apart(run) or None).values():
        for of_variable in part.by_variable(part.all[0]):
            _add_fits(table, of_variable)
    return table


def _add_fits(table: Table, evidence: DynamicsEvidence) -> None:
    for model in evidence.models:
        for system in evidence.systems(model):
            first = evidence.runs(system, model)[0]
            chain, stored = bool(first.n_states), evidence.arrays(first.losses)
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
                        swept=runs[0].swept,
                        swept_value=runs[0].swept_value,
                        variant=int(runs[0].variant),
                        variable=evidence.variable,
                        view=runs[0].view,
                        scaling=runs[0].scaling,
                        note=_why_none(curves, fit) if np.isnan(alpha) else None,
                    )


def losses(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    frames = []
    for run in evidence.all:
        stored = evidence.data(run).losses.drop(columns=["unresolved", "coarse_mass"])
        stored = stored.astype(dict.fromkeys(stored.select_dtypes("float32"), float))  # as the authors' blanks are
        before = {"model": run.model, "system": run.system_and_size, "n_states": run.n_states, "seed": run.seed}
        after = {"digits": run.digits, "origin": run.origin, "repeat": int(run.repeat)}
        after |= {"swept": run.swept, "swept_value": run.swept_value, "prompt_format": evidence.prompt_format(run)}
        places = stored.filter(["state", "variable"]).to_numpy()
        after |= {"variant": int(run.variant), "variable": stored.pop("variable") if run.variables > 1 else 0}
        after |= {"view": run.view, "scaling": run.scaling}
        sources = [source(run.losses, "*", ",".join(map(str, place))) for place in places]
        left, right = (pd.DataFrame(cells, stored.index, dtype=object) for cells in (before, after))
        frames.append(pd.concat([left, stored, right], axis=1).assign(sources=sources))
    return FrameTable(pd.concat(frames, ignore_index=True), "bhattacharyya")


PRODUCTS = [
    Product(
        "fits",
        "Fitted exponents",
        "One row per model, system, format, digits, loss and method, with a 95% jackknife-t interval over seeds. "
        "Several variables have rows for each view and variable, and with a blank variable for the mean over them.",
        RunNeeds(("losses",), scope="all", repeats=True, sweeps=True, swept=True, variants=True),
        fits,
        path="fits.csv",
        comes_with="curves",
    ),
    Product(
        "losses",
        "Each seed's losses",
        "One row per model, series, format, view, state and variable. Chains of other sizes are the "
        "systems markov5 and so on. Of the authors' files, those marked repeat count only in their own fit.",
        RunNeeds(("losses",), scope="all", sizes=True, repeats=True, sweeps=True, swept=True, variants=True),
        losses,
        path="losses.csv",
    ),
]
