"""What the report knows of each figure and table, from its record."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from icldyn.analysis.ode.evidence import NO_MODEL
from icldyn.analysis.product import Product, RunNeeds, SolverNeeds
from icldyn.analysis.rebuild import find_product
from icldyn.store.seals import Record

# The kinds of file that hold no prediction of a language model.
MODEL_FREE_FILES = {"series", "baselines", "baseline_losses", "forecaster_losses", "dimension"}


@dataclass(frozen=True)
class Entry:
    """One copy of a product: a table, with its picture if it has one. ``table`` is the path of its CSV file."""

    table: str
    record: Record
    product: Product

    @classmethod
    def of(cls, table: str, record: Record) -> "Entry":
        return cls(table, record, find_product(record["params"]))

    @property
    def id(self) -> str:
        """Its name in the page's address, such as ``fits`` or ``dyn18_SmolLM2-360M``."""
        has_one_fixed_path = self.product.path and "{id}" not in self.product.path
        return self.product.name if has_one_fixed_path else PurePosixPath(self.table).stem

    @property
    def evidence(self) -> dict[str, Any]:
        """The list of what it was built from: its runs, its solvers' evaluations, or a user's series."""
        return self.record["params"]["evidence"]

    @property
    def size(self) -> list[float] | None:
        """The width and height of its picture in inches, or None for a plain table."""
        return self.record["facts"].get("layout", {}).get("size")

    @property
    def remarks(self) -> list[str]:
        """The sentences that this copy adds to its product's caption."""
        return self.record["facts"].get("layout", {}).get("remarks", [])

    @property
    def models(self) -> list[str]:
        """The models that it shows, as the tables of verdicts name them."""
        names = [run["model"] for run in self.evidence.get("runs", ())]
        for evaluation in self.evidence.get("evaluations", ()):
            solver = evaluation["solver"]
            if not solver["layers"]:  # a method that needs no training, such as RK4
                names.append(NO_MODEL)
            elif solver.get("hidden"):
                names.append(f"{solver['equation']}-{solver['method']}")
            else:
                names.append(solver["method"])
        return list(dict.fromkeys(names))

    @property
    def subject(self) -> str:
        """What tells it from its product's other copies: a model, a system, a sweep, a data file or a family."""
        needs = self.product.needs
        if isinstance(needs, SolverNeeds):
            return str(self.evidence["evaluations"][0]["solver"]["equation"]) if needs.hidden == "each" else ""
        if not isinstance(needs, RunNeeds):
            users_series = self.evidence["forecasts"]
            return f"{users_series['label']}, read by {users_series['model']}"
        run = self.evidence["runs"][0]
        match needs.scope:
            case "each":
                return str(run["model"])
            case "own" | "parameter":
                system = run["title"] if run.get("title") else run["system"]
                return f"{system}, read by {run['model']}"
            case "sweep":
                return f"Sweep {run['sweep']}"
            case "origin":
                return "The authors' series" if run.get("origin") else "Our series"
        return ""

    @property
    def heading(self) -> str:
        """What the page writes above it. That is its subject, unless this would name a model that it does not show."""
        needs = self.product.needs
        if not isinstance(needs, RunNeeds) or needs.scope != "each":
            return self.subject
        # The files of an extra stage may hold a model's predictions.
        if needs.extra_stages or not MODEL_FREE_FILES.issuperset(needs.uses):
            return self.subject
        if self.id == self.product.name:
            return "No language model"
        return f"No language model, on the series that {self.subject} read"

    @property
    def number(self) -> int | None:
        """The number of the paper's figure that this one redraws, if any."""
        return self.product.paper_figure

    @property
    def short_title(self) -> str:
        """The text of a link to it."""
        if not self.size:
            return self.product.title
        if self.number:
            return f"Fig. {self.number}"
        words = self.product.name.removeprefix("ode_").replace("_", " ")
        return f"Fig. “{words}”"
