"""The order of the report: a chapter for each study, its figures in titled groups, each figure's copies together."""

from collections import defaultdict
from dataclasses import dataclass

from icldyn.analysis.catalogue import catalogue
from icldyn.report.entries import Entry
from icldyn.report.scale import paper_first

MAIN_FIGURE = "dyn18"
STUDIES = {"dynamics": "The first paper", "data": "Your own series", "ode": "The second paper"}
# For each study, the groups' titles, and the modules whose figures each group holds. A figure from any other module
# joins its study's last group.
GROUPS: dict[str, dict[str, tuple[str, ...]]] = {
    "dynamics": {
        "Loss against context length": ("scaling", "seeds", "chains", "forms", "stationarity"),
        "Single predictions": ("predictions", "joint"),
        "The width and shape of the predictions": ("spread", "temperature"),
        "Against other forecasters": ("leaderboard", "efficiency", "baselines", "networks", "horizon"),
        "What explains the scaling law": (
            "ablation",
            "floor",
            "surrogates",
            "interventions",
            "hole",
            "circle",
            "parameters",
            "dimension",
        ),
        "Models compared": ("setups", "models", "sweeps"),
        "Your own systems": ("overview",),
        "Other figures": (),
    },
    "data": {"Figures": ()},
    "ode": {
        "Single equations": ("examples",),
        "Inside and outside the training ranges": ("maps",),
        "Held-out equations, and controls": ("controls",),
        "Hidden equations": ("hidden",),
        "Training": ("training", "ladder"),
        "Other figures": (),
    },
}
TABLES = "Tables"

Copies = list[Entry]  # of one product


@dataclass(frozen=True)
class Chapter:
    """One study's products, in groups by title."""

    study: str
    title: str
    groups: dict[str, list[Copies]]


def by_product(entries: list[Entry]) -> dict[str, Copies]:
    """Group entries by product.

    The copy whose id has no suffix leads, such as ``dyn18`` for the first model. The paper's own models come next.
    """
    products: dict[str, Copies] = defaultdict(list)
    for entry in entries:
        products[entry.product.name].append(entry)
    for name, copies in products.items():
        if any(entry.id == name for entry in copies):
            copies.sort(key=lambda entry: (entry.id != entry.product.name, paper_first(entry.subject)))
    return dict(products)


def _group(entry: Entry) -> str:
    """Give the title of the group that an entry belongs to."""
    if not entry.size:  # a plain table
        return TABLES
    groups = GROUPS[entry.product.study]
    module, _ = catalogue()[entry.product.name]
    short_name = module.rpartition(".")[2]
    return next((title for title, modules in groups.items() if short_name in modules), list(groups)[-1])


def chapters(products: list[Copies]) -> list[Chapter]:
    """Sort products into studies and groups, leaving out the empty ones."""
    all_chapters = []
    for study, title in STUDIES.items():
        groups: dict[str, list[Copies]] = {group: [] for group in (*GROUPS[study], TABLES)}
        for copies in products:
            if copies[0].product.study == study:
                groups[_group(copies[0])].append(copies)
        filled = {group: members for group, members in groups.items() if members}
        all_chapters.append(Chapter(study, title, filled))
    return [chapter for chapter in all_chapters if chapter.groups]
