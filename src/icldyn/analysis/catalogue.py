"""The list of all products, which are the figures and tables that the workflow can make.

To add one, put a ``Product`` in the list ``PRODUCTS`` of any module in one of ``PACKAGES``.
"""

import pkgutil
from functools import cache
from importlib import import_module

from icldyn.analysis.product import Product

STUDIES = ("dynamics", "data", "ode")
PACKAGES = ("icldyn.analysis.dynamics", "icldyn.analysis.user_series", "icldyn.analysis.ode")


@cache
def catalogue() -> dict[str, tuple[str, Product]]:
    """Map each product's name to the name of its module and the product.

    They are in the order of ``STUDIES``. Within a study, the paper's numbered figures come first.
    """
    entries = []
    for package in PACKAGES:
        for module in pkgutil.walk_packages(import_module(package).__path__, prefix=f"{package}."):
            products = getattr(import_module(module.name), "PRODUCTS", ())
            entries += [(module.name, product) for product in products]
    entries.sort(key=lambda entry: _order(entry[1]))
    return {product.name: (module_name, product) for module_name, product in entries}


def _order(product: Product) -> tuple[int, bool, str]:
    return STUDIES.index(product.study), product.paper_figure is None, product.name
