"""Sentences that say which of two language models is better, from the table of paired comparisons."""

import re
from dataclasses import dataclass

from icldyn.report.entries import Entry
from icldyn.report.rows import titles
from icldyn.store.formats.tables import Row
from icldyn.store.runs import Run

PRODUCT = "comparisons"
CHAIN_SIZES_FIGURE = "dyn12"  # it shows the Markov chains that the comparisons leave out


@dataclass(frozen=True)
class ModelComparison:
    """Two models that read the same series in the same way. ``row`` is their row of the table."""

    row: Row
    system: str  # its title, with the number of symbols if it has symbols
    is_chain: bool

    @property
    def conclusion(self) -> str:
        """Say which model has the lower late loss, if the interval of the ratio of their losses leaves out 1."""
        first, second = self.row["a"], self.row["b"]
        if not self.row["late_ratio_lo"]:
            return f"there is no interval, so {first} and {second} cannot be ranked"
        if float(self.row["late_ratio_lo"]) > 1:
            return _beats(second, first)
        if float(self.row["late_ratio_hi"]) < 1:
            return _beats(first, second)
        return f"neither {first} nor {second} is clearly better"


def model_comparisons(entry: Entry, rows: list[Row]) -> list[ModelComparison]:
    """List the pairs that differ only in their model. Sweeps are left out, since they have figures of their own."""
    runs = [Run(**run) for run in entry.evidence["runs"]]
    in_sweeps = {run.model for run in runs if run.sweep}
    symbols = {run.system: run.n_states for run in runs}
    system_titles = titles(entry.record)
    comparisons = []
    for row in rows:
        if row["differs"] != "model" or row["swept"] or not row["late_ratio"]:
            continue
        if _model_of(row["a"]) in in_sweeps or _model_of(row["b"]) in in_sweeps:
            continue
        system = system_titles[row["system"]]
        if symbols[row["system"]]:
            system += f" with {symbols[row['system']]} symbols"
        comparisons.append(ModelComparison(row, system, is_chain=row["system"] == "markov"))
    return comparisons


def _beats(winner: str, loser: str) -> str:
    winners_size = _millions_in_name(_model_of(winner))
    losers_size = _millions_in_name(_model_of(loser))
    if winners_size is None or losers_size is None or winners_size == losers_size:
        return f"{winner} is better than {loser}"
    size = "larger" if winners_size > losers_size else "smaller"
    return f"the {size} model, {winner}, is better than {loser}"


def _model_of(setup: str) -> str:
    """A setup's name starts with its model, as in "SmolLM2-135M, 3 digits"."""
    return setup.partition(", ")[0]


def _millions_in_name(model: str) -> float | None:
    """Read the number of parameters from a name such as SmolLM2-360M or Llama-2-13b-hf. No record holds it."""
    match = re.search(r"[-_](\d+(?:\.\d+)?)([mb])(?![a-z\d])", model.lower())
    if not match:
        return None
    return float(match[1]) * {"m": 1, "b": 1000}[match[2]]
