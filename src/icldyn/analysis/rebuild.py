"""Building a figure's or table's rows from its settings and the stored arrays, for the workflow and the audit alike."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from icldyn.analysis.catalogue import catalogue
from icldyn.analysis.product import Product
from icldyn.analysis.table import Table
from icldyn.errors import InputError

# The module and class through which each study's products read their evidence. A product's cache key covers the code
# that it imports, so these are imported by name: a change to one study then leaves the others' products as they are.
EVIDENCE = {
    "dynamics": ("icldyn.analysis.dynamics.evidence", "DynamicsEvidence"),
    "data": ("icldyn.analysis.user_series.evidence", "UserSeriesEvidence"),
    "ode": ("icldyn.analysis.ode.evidence", "OdeEvidence"),
}


# It has "product" (the name), "module", "settings" (the product's own), and "evidence" (the arguments of that class).
ProductSettings = dict[str, Any]


def find_product(params: ProductSettings) -> Product:
    """Find a product by its name, which stays the same when its module moves."""
    name = params["product"]
    if name not in catalogue():
        raise InputError(f"this version of icldyn has no figure or table called {name}")
    _, product = catalogue()[name]
    return product


def evidence_module(product: Product) -> str:
    """Name the module through which a product reads its evidence."""
    module, _ = EVIDENCE[product.study]
    return module


def open_evidence(params: ProductSettings, outdir: Path) -> Any:
    """Open what a product reads, as its study's class of evidence."""
    module, name = EVIDENCE[find_product(params).study]
    return getattr(import_module(module), name)(outdir, **params["evidence"])


def build_table(params: ProductSettings, outdir: Path) -> Table:
    """Build a product's rows from the arrays in the results folder ``outdir``."""
    product = find_product(params)
    settings = replace(product.settings, **params["settings"])
    return product.build(open_evidence(params, outdir), settings)
