"""The tables of fitted exponents and of each seed's losses."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from icldyn.analysis.dynamics.curves import exponent
from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.intervals import Estimate
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.run_data import ORDERED
from icldyn.analysis.table import FrameTable, Table, source
from icldyn.dynamics.fits import Fit, fit_methods
from icldyn.store.runs import Run

# These are stored with the losses, but no power law could describe them. NLL and CRPS do not tend to 0, and the others
# are not losses.
NOT_FITTED = ("nll", "crps", "mean", "sigma", "kurtosis", "unresolved", "coarse_mass", "outside_digits")


def with_interval(column: str, estimate: Estimate) -> dict[str, Any]:
    """Give an estimate's three cells: the column itself, and those whose names add ``_lo`` and ``_hi``."""
    return {column: estimate.value, f"{column}_lo": estimate.lo, f"{column}_hi": estimate.hi}


def fits(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    """Tabulate the exponent of every loss of every setup, by each method of fitting."""
    columns = (
        "model system loss method alpha lo hi window_start window_stop seeds digits tolerance temperature series "
        "refinement unresolved_share prompt_format outside_digits swept swept_value variant variable view scaling note"
    )
    table = Table(columns.split(), "alpha")

    def group(run: Run) -> Hashable:
        """Keep apart the setups and swept values that share a model and a system. Other runs all go together."""
        if run.swept or run.variant or run.variables > 1:
            return run.system, run.swept_value, run.digits, evidence.prompt_format(run), run.view, run.scaling
        return None

    for of_group in evidence.split(group).values():
        for of_variable in of_group.by_variable(of_group.all[0]):
            for model in of_variable.models:
                for system in of_variable.systems(model):
                    _add_fits(table, of_variable, model, system)
    return table


def _add_fits(table: Table, evidence: DynamicsEvidence, model: str, system: str) -> None:
    """Add a row for each of a model's losses on a system, and each method of fitting."""
    first = evidence.runs(system, model)[0]
    has_symbols = bool(first.n_states)
    for loss in evidence.arrays(first.losses):
        if loss in NOT_FITTED or (has_symbols and loss in ORDERED):
            continue
        for method, fit in fit_methods(has_symbols).items():
            runs = evidence.runs(system, model, repeats=method == "authors")
            curves = evidence.curves(runs, loss)
            alpha, trace = exponent(curves, fit, runs)
            start, stop = fit.window(curves.states)
            table.add(
                trace,
                loss=loss,
                method=method,
                alpha=alpha.value,
                lo=alpha.lo,
                hi=alpha.hi,
                window_start=start,
                window_stop=stop,
                note=_why_no_exponent(curves, fit) if np.isnan(alpha.value) else None,
                **_describe_runs(evidence, runs),
            )


def _describe_runs(evidence: DynamicsEvidence, runs: list[Run]) -> dict[str, Any]:
    """Give the cells that say what was fitted."""
    first = runs[0]
    return {
        "model": first.model,
        "system": first.system,
        "seeds": len({run.seed for run in runs}),
        "series": len(runs),
        "digits": _distinct([run.digits for run in runs]),
        "tolerance": first.tolerance,
        "temperature": first.temperature,
        "refinement": _distinct([run.refinement for run in runs]),
        "unresolved_share": np.mean(evidence.curves(runs, "unresolved").values),
        "prompt_format": evidence.prompt_format(first),
        "outside_digits": _mean_outside_digits(evidence, runs),
        "swept": first.swept,
        "swept_value": first.swept_value,
        "variant": int(first.variant),
        "variable": evidence.variable,
        "view": first.view,
        "scaling": first.scaling,
    }


def _distinct(values: list[object]) -> str:
    return ";".join(dict.fromkeys(str(value) for value in values if value is not None))


def _mean_outside_digits(evidence: DynamicsEvidence, runs: list[Run]) -> float | None:
    """Give the mean probability on tokens that are not digits. Files of format version 1 do not store it."""
    if "outside_digits" not in evidence.arrays(runs[0].losses):
        return None
    return float(evidence.curves(runs, "outside_digits").values.mean())


def _why_no_exponent(curves: Curves, fit: Fit) -> str:
    if np.isnan(fit(np.ones_like(curves.values)).alpha):  # not even a constant loss of this length can be fitted
        return f"{curves.states} states are too few for this fit"
    return "no power law fits this mean loss"


def losses(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    """Tabulate every run's losses at every state."""
    frames = [_losses_of_run(evidence, run) for run in evidence.all]
    return FrameTable(pd.concat(frames, ignore_index=True), "bhattacharyya")


def _losses_of_run(evidence: DynamicsEvidence, run: Run) -> pd.DataFrame:
    """Give a run's stored losses, between the columns that identify the run."""
    stored = evidence.data(run).losses.drop(columns=["unresolved", "coarse_mass"])
    # The blank columns of the authors' files are float64. Converting every run's alike keeps each column of one type.
    stored = stored.astype(dict.fromkeys(stored.select_dtypes("float32"), float))
    indices = stored.filter(["state", "variable"]).to_numpy()
    sources = [source(run.losses, "*", ",".join(map(str, index))) for index in indices]
    variable = stored.pop("variable") if run.variables > 1 else 0

    first_columns = {"model": run.model, "system": run.system_and_size, "n_states": run.n_states, "seed": run.seed}
    last_columns = {
        "digits": run.digits,
        "origin": run.origin,
        "repeat": int(run.repeat),
        "swept": run.swept,
        "swept_value": run.swept_value,
        "prompt_format": evidence.prompt_format(run),
        "variant": int(run.variant),
        "variable": variable,
        "view": run.view,
        "scaling": run.scaling,
    }
    left = pd.DataFrame(first_columns, stored.index, dtype=object)
    right = pd.DataFrame(last_columns, stored.index, dtype=object)
    return pd.concat([left, stored, right], axis=1).assign(sources=sources)


PRODUCTS = [
    Product(
        "fits",
        "Fitted exponents",
        "The column alpha is the exponent α of a power law, loss ∝ context^α, fitted to the mean loss over seeds. The "
        "more negative α is, the faster the loss falls. There is a row for each model, system, prompt format, number "
        "of digits, loss and method of fitting. The columns lo and hi are a 95% jackknife confidence interval over "
        "seeds. A system of several variables has rows for each view and variable. A blank variable means the mean "
        "over all its variables.",
        RunNeeds(("losses",), scope="all", repeats=True, sweeps=True, swept=True, variants=True),
        fits,
        path="fits.csv",
        comes_with="curves",
    ),
    Product(
        "losses",
        "Each seed's losses",
        "There is a row for each model, series, prompt format, view, state and variable. A Markov chain that is run "
        "only to compare sizes has its number of symbols in its system's name, as in markov5. The column repeat is 1 "
        "for one of the authors' files that repeats a series or has other digits. Among the fitted exponents, only "
        "those by the authors' method use such files.",
        RunNeeds(("losses",), scope="all", sizes=True, repeats=True, sweeps=True, swept=True, variants=True),
        losses,
        path="losses.csv",
    ),
]
