"""A product's rows from its task's parameters and the stored arrays. The workflow and the audit both call this."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.figures.product import Product
from icldyn.figures.table import Table


def find_product(params: dict[str, Any]) -> Product:
    if not params["module"].startswith("icldyn."):  # the audit reads records that somebody else wrote
        raise InputError(f"{params['module']} is not a module of icldyn")
    products: list[Product] = import_module(params["module"]).PRODUCTS
    return next(product for product in products if product.name == params["product"])


def evidence_module(product: Product) -> str:
    return f"icldyn.figures.{product.study}.evidence"


def build_table(params: dict[str, Any], outdir: Path) -> Table:
    product = find_product(params)
    evidence = import_module(evidence_module(product)).Evidence(outdir, **params["evidence"])
    return product.build(evidence, replace(product.settings, **params["settings"]))
