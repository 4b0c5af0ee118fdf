"""Every product. To add one, put a ``Product`` in the ``PRODUCTS`` of a module in one of these packages."""

import pkgutil
from functools import cache
from importlib import import_module

from icldyn.analysis.product import Product

STUDIES = ("dynamics", "data", "ode")
PACKAGES = ("icldyn.analysis.dynamics", "icldyn.analysis.user_series", "icldyn.analysis.ode")


@cache
def catalogue() -> dict[str, tuple[str, Product]]:
    """Each product and its module, by name: a study's numbered figures first, then its extras."""
    modules = [
        found.name
        for package in PACKAGES
        for found in pkgutil.walk_packages(import_module(package).__path__, prefix=f"{package}.")
    ]
    entries = [(module, product) for module in modules for product in getattr(import_module(module), "PRODUCTS", ())]
    entries.sort(key=lambda entry: (STUDIES.index(entry[1].study), not entry[1].name[3:].isdigit(), entry[1].name))
    return {product.name: (module, product) for module, product in entries}
