"""A product's rows from its settings and the stored arrays. The workflow and the audit both call this."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from icldyn.analysis.catalogue import catalogue
from icldyn.analysis.product import Product
from icldyn.analysis.table import Table
from icldyn.errors import InputError

# What each study's products read. They are imported by name, so that a product's key covers only its own study's.
EVIDENCE = {
    "dynamics": ("icldyn.analysis.dynamics.evidence", "DynamicsEvidence"),
    "data": ("icldyn.analysis.user_series.evidence", "UserSeriesEvidence"),
    "ode": ("icldyn.analysis.ode.evidence", "OdeEvidence"),
}


# The product's name, its module, its own settings, and its evidence: what its study's class of evidence takes.
ProductSettings = dict[str, Any]


def find_product(params: ProductSettings) -> Product:
    """Find a product by its name, which stays the same when its module moves."""
    name = params["product"]
    if name not in catalogue():
        raise InputError(f"this version of icldyn has no figure or table called {name}")
    _, product = catalogue()[name]
    return product


def evidence_module(product: Product) -> str:
    return EVIDENCE[product.study][0]


def open_evidence(params: ProductSettings, outdir: Path) -> Any:
    """Open what a product reads, as its study's class of evidence."""
    module, name = EVIDENCE[find_product(params).study]
    return getattr(import_module(module), name)(outdir, **params["evidence"])


def build_table(params: ProductSettings, outdir: Path) -> Table:
    product = find_product(params)
    return product.build(open_evidence(params, outdir), replace(product.settings, **params["settings"]))
