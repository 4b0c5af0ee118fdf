"""What the page knows of each figure and table."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from icldyn.analysis.ode.evidence import NO_MODEL
from icldyn.analysis.product import Product
from icldyn.analysis.rebuild import find_product
from icldyn.store.seals import Record


@dataclass(frozen=True)
class Entry:
    """One table, with its picture if it has one. A product has several where each model or data file gets its own."""

    table: str
    record: Record
    product: Product

    @classmethod
    def of(cls, table: str, record: Record) -> "Entry":
        return cls(table, record, find_product(record["params"]))

    @property
    def id(self) -> str:
        return PurePosixPath(self.table).stem if "{id}" in (self.product.path or "{id}") else self.product.name

    @property
    def size(self) -> list[float] | None:
        """The size of its picture in inches, if it has one."""
        return self.record["facts"].get("layout", {}).get("size")

    @property
    def remarks(self) -> list[str]:
        return self.record["facts"].get("layout", {}).get("remarks", [])

    @property
    def models(self) -> list[str]:
        """The models that it shows, as the tables of verdicts name them."""
        evidence = self.record["params"]["evidence"]
        names = [run["model"] for run in evidence.get("runs", ())]
        for solver in (result["solver"] for result in evidence.get("evaluations", ())):
            family = f"{solver['equation']}-" if solver.get("hidden") else ""
            names.append(family + solver["method"] if solver["layers"] else NO_MODEL)
        return list(dict.fromkeys(names))

    @property
    def subject(self) -> str:
        """What tells it from the product's other copies: a model, a system, a sweep, a data file or a family."""
        evidence, scope = self.record["params"]["evidence"], getattr(self.product.needs, "scope", None)
        if forecasts := evidence.get("forecasts"):
            return f"{forecasts['label']}, read by {forecasts['model']}"
        if getattr(self.product.needs, "hidden", "") == "each":
            return str(evidence["evaluations"][0]["solver"]["equation"])
        if scope == "origin":
            return "The authors' series" if evidence["runs"][0].get("origin") else "Our series"
        if scope not in ("each", "own", "sweep", "parameter"):
            return ""
        run = evidence["runs"][0]
        if scope == "sweep":
            return f"Sweep {run['sweep']}"
        return run["model"] if scope == "each" else f"{run.get('title') or run['system']}, read by {run['model']}"

    @property
    def number(self) -> int | None:
        """The number of the paper's figure that this one redraws, if any."""
        found = re.fullmatch(r"(?:dyn|ode)(\d+)", self.product.name)
        return int(found[1]) if found else None

    @property
    def short_title(self) -> str:
        if not self.size:
            return self.product.title
        words = self.product.name.removeprefix("ode_").replace("_", " ")
        return f"Fig. {self.number}" if self.number else f"Fig. “{words}”"
