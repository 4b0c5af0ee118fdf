"""Arranging the tables of verdicts as grids, with a row for each claim and a column for each model.

A claim is tested by one or more measurements, its *parts*, which are the rows of a second table.
"""

from dataclasses import dataclass

from icldyn.report.entries import Entry
from icldyn.report.scale import paper_first
from icldyn.store.formats.tables import Row

# Each table of verdicts, with the table of its parts: first for the papers' claims, and then for our own.
PAPERS = {"dynamics_claims": "dynamics_claim_parts", "ode_claims": "ode_claim_parts"}
OURS = {
    "dynamics_extended_claims": "dynamics_extended_claim_parts",
    "ode_control_claims": "ode_claim_parts",
    "ode_model_free_claims": "ode_claim_parts",
    "ode_hidden_claims": "ode_hidden_claim_parts",
}


@dataclass(frozen=True)
class Verdict:
    """One claim on one model. ``row`` is its verdict, and ``parts`` are its rows in the table ``parts_of``."""

    id: str
    row: Row
    figures: list[Entry]
    parts: list[Row]
    parts_of: Entry

    @property
    def deciding(self) -> list[Row]:
        """The parts that count towards the verdict."""
        return [part for part in self.parts if part.get("decides") != "0"]

    @property
    def other_settings(self) -> list[Row]:
        """The parts that are only shown: controls, and the same measurements under other settings."""
        return [part for part in self.parts if part.get("decides") == "0"]


@dataclass(frozen=True)
class Grid:
    """One table of verdicts."""

    entry: Entry
    models: list[str]
    claims: list[list[Verdict]]  # for each claim, its verdicts in the order of ``models``


def grids(products: dict[str, str], copies: dict[str, list[Entry]], rows: dict[str, list[Row]]) -> list[Grid]:
    """Make a grid of each table of ``products`` that the report has, unless that table is empty."""
    made = []
    for name, parts_name in products.items():
        if name not in copies:
            continue
        entry = copies[name][0]
        # A verdict's own row repeats its deciding part, so it can stand in if the table of parts was not asked for.
        parts_of = copies[parts_name][0] if parts_name in copies else entry
        if rows[entry.table]:
            made.append(_grid(entry, parts_of, copies, rows))
    return made


def _grid(entry: Entry, parts_of: Entry, copies: dict[str, list[Entry]], rows: dict[str, list[Row]]) -> Grid:
    claims: dict[str, list[Verdict]] = {}
    for row in sorted(rows[entry.table], key=lambda row: (int(row["claim"]), paper_first(row["model"]))):
        claim, model = row["claim"], row["model"]
        candidates = (figure for name in row["figures"].split() for figure in copies.get(name, ()))
        figures = [figure for figure in candidates if model in figure.models]
        parts = [part for part in rows[parts_of.table] if (part["claim"], part["model"]) == (claim, model)]
        claims.setdefault(claim, []).append(Verdict(f"{entry.id}-{claim}-{model}", row, figures, parts, parts_of))
    ordered = list(claims.values())
    return Grid(entry, [verdict.row["model"] for verdict in ordered[0]], ordered)
