"""A product's rows from its task's parameters and the stored arrays. The workflow and the audit both call this."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from icldyn.figures.product import Product
from icldyn.figures.table import Table


def find_product(params: dict[str, Any]) -> Product:
    products: list[Product] = import_module(params["module"]).PRODUCTS
    return next(product for product in products if product.name == params["product"])


def evidence_module(product: Product) -> str:
    return f"icldyn.figures.{product.study}.evidence"


def build_table(params: dict[str, Any], outdir: Path) -> Table:
    product = find_product(params)
    evidence = import_module(evidence_module(product)).Evidence(outdir, **params["evidence"])
    return product.build(evidence, replace(product.settings, **params["settings"]))
