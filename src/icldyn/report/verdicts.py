"""The tables of verdicts as grids, claims down and models across, with the evidence for each cell."""

from dataclasses import dataclass

from icldyn.report.entries import Entry
from icldyn.report.scale import paper_first
from icldyn.store.formats.tables import Row

# Each product of verdicts, and the product that holds its parts.
PAPERS = {"dynamics_claims": "dynamics_claim_parts", "ode_claims": "ode_claim_parts"}
OURS = {
    "dynamics_extended_claims": "dynamics_extended_claim_parts",
    "ode_control_claims": "ode_claim_parts",
    "ode_model_free_claims": "ode_claim_parts",
    "ode_hidden_claims": "ode_hidden_claim_parts",
}


@dataclass(frozen=True)
class Verdict:
    """One claim on one model. ``parts`` are rows of the table ``parts_of``."""

    id: str
    row: Row
    figures: list[Entry]
    parts: list[Row]
    parts_of: Entry

    @property
    def deciding(self) -> list[Row]:
        return [part for part in self.parts if part.get("decides") != "0"]

    @property
    def other_settings(self) -> list[Row]:
        return [part for part in self.parts if part.get("decides") == "0"]


@dataclass(frozen=True)
class Grid:
    entry: Entry
    models: list[str]
    claims: list[list[Verdict]]  # each in the order of the models


def grids(products: dict[str, str], copies: dict[str, list[Entry]], rows: dict[str, list[Row]]) -> list[Grid]:
    """Make a grid of each of these products that the run has."""
    return [
        _grid(copies[name][0], copies.get(parts, copies[name])[0], copies, rows)
        for name, parts in products.items()
        if name in copies and rows[copies[name][0].table]
    ]


def _grid(entry: Entry, parts_of: Entry, copies: dict[str, list[Entry]], rows: dict[str, list[Row]]) -> Grid:
    """Make one grid. With no table of parts, ``parts_of`` is ``entry``, whose rows give the part that decides."""
    claims: dict[str, list[Verdict]] = {}
    for row in sorted(rows[entry.table], key=lambda row: (int(row["claim"]), paper_first(row["model"]))):
        claim, model = row["claim"], row["model"]
        named = (figure for name in row["figures"].split() for figure in copies.get(name, ()))
        figures = [figure for figure in named if model in figure.models]
        parts = [part for part in rows[parts_of.table] if (part["claim"], part["model"]) == (claim, model)]
        claims.setdefault(claim, []).append(Verdict(f"{entry.id}-{claim}-{model}", row, figures, parts, parts_of))
    ordered = list(claims.values())
    return Grid(entry, [verdict.row["model"] for verdict in ordered[0]], ordered)
