"""The figures and tables that a study has the data for, the report of them, and the targets that name them."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property

from icldyn.analysis.catalogue import STUDIES, catalogue
from icldyn.analysis.product import Product, RunNeeds, SolverNeeds, UserSeriesNeeds
from icldyn.analysis.rebuild import evidence_module
from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.locations import PACKAGE
from icldyn.report import manuscript
from icldyn.report.page import PAGE, data_path, is_traced
from icldyn.store.hashes import hash_file
from icldyn.store.records import Settings
from icldyn.study.dynamics import DynamicsStudy
from icldyn.study.evidence import Looks, Made, of_runs, of_solvers, of_user_series
from icldyn.study.ode import OdeStudy
from icldyn.study.user_series import UserSeriesStudy

EVERYTHING = ("figures", "report", "manuscript")
TARGETS = (*EVERYTHING, *STUDIES, *catalogue())


@dataclass(frozen=True)
class ProductFile:
    """One figure or plain table. A product has several where each model or data file gets its own."""

    product: Product
    stem: str  # its path, without .csv
    settings: Settings
    evidence: Settings  # the runs that it shows
    inputs: list[str]
    modules: list[str]  # of its builder

    @property
    def is_figure(self) -> bool:
        return not self.product.path

    @property
    def outputs(self) -> list[str]:
        return [f"{self.stem}.{suffix}" for suffix in (("csv", "png", "pdf") if self.is_figure else ("csv",))]


class Products:
    """``tables`` has every figure and plain table that there is data for, by its stem."""

    def __init__(
        self, config: Config, dynamics: DynamicsStudy, data: UserSeriesStudy, ode: OdeStudy, looks: Looks, flat: bool
    ) -> None:
        self._config, self._dynamics, self._data, self._ode, self._looks = config, dynamics, data, ode, looks
        self._flat = flat
        self.tables: dict[str, ProductFile] = {}
        self._by_product: dict[str, list[ProductFile]] = {name: [] for name in catalogue()}
        if config.figure_style.rc:
            from icldyn.figures.style import check_rc

            check_rc(config.figure_style.rc)
        for module, product in catalogue().values():
            for made in self._made(product):
                self._add(module, product, *made)

    def _made(self, product: Product) -> Iterator[Made]:
        name, needs = product.name, product.needs
        if isinstance(needs, RunNeeds):
            return of_runs(name, needs, self._dynamics.runs, self._config.dynamics.temperature_form, self._looks)
        if isinstance(needs, SolverNeeds):
            return of_solvers(name, needs, [evaluation.result for evaluation in self._ode.evaluations])
        return of_user_series(name, needs, self._data.runs, self._looks)

    def _add(self, module: str, product: Product, identifier: str, evidence: Settings, inputs: list[str]) -> None:
        path = product.name if self._flat else (product.path or "figures/{id}").format(id=identifier)
        stem = path.removesuffix(".csv")
        if stem in self.tables:
            raise InputError(
                f"two figures or tables would be named {identifier}; rename a system, data file or checkpoint"
            )
        builder_settings = asdict(getattr(self._config.figure_settings, product.name))
        settings = {"product": product.name, "module": module, "settings": builder_settings}
        if not product.path:
            settings["style"] = self._config.figure_style.model_dump()
        modules = [module, evidence_module(product)]
        self.tables[stem] = ProductFile(product, stem, settings, evidence, sorted(set(inputs)), modules)
        self._by_product[product.name].append(self.tables[stem])

    def files(self) -> Iterator[tuple[str, Settings]]:
        """List every table's file and the report's, with its settings."""
        for table in self.tables.values():
            yield table.outputs[0], table.settings | {"evidence": table.evidence}
        if not self._flat:
            yield PAGE, self.report()

    def figure(self, name: str) -> ProductFile:
        if f"figures/{name}" not in self.tables:
            raise InputError(f"the figure {name} is asked for, but this configuration does not make it")
        return self.tables[f"figures/{name}"]

    def has(self, product: str) -> bool:
        return bool(self._by_product[product])

    def selected(self) -> list[Product]:
        """List the products that the configuration asks for."""
        wanted = self._config.figures
        for name in wanted or []:
            if name in catalogue():
                self._require(name)
        possible = [product for name, (_, product) in catalogue().items() if self.has(name)]
        selected = [product for product in possible if wanted is None or product.targets & set(wanted)]
        if not selected:
            raise InputError("the configuration leaves nothing to draw; check figures, systems and checkpoints")
        return selected

    def on_request(self) -> list[Product]:
        """List the products that the report leaves to their own targets. Naming some in ``figures`` overrides that."""
        left = set() if self._config.figures else set(self._config.on_request)
        return [product for product in self.selected() if left & product.targets]

    @cached_property
    def in_report(self) -> list[ProductFile]:
        left = self.on_request()
        return [table for product in self.selected() if product not in left for table in self._by_product[product.name]]

    def report(self) -> Settings:
        templates = sorted((PACKAGE / "report" / "templates").iterdir())
        return {
            "preset": self._config.preset,
            "tables": [table.outputs[0] for table in self.in_report],
            "templates": {path.name: hash_file(path) for path in templates},
        }

    def report_rows(self) -> list[str]:
        """The scripts that hold the rows of the report's tables."""
        return [data_path(path) for path in self.report()["tables"] if is_traced(path)]

    def manuscript(self) -> list[str]:
        printed = [path for path in self.report()["tables"] if path in manuscript.TABLES]
        return [manuscript.NUMBERS, *map(manuscript.tex_path, printed)]

    def of_target(self, target: str) -> list[ProductFile]:
        """List the figures and tables of a target: everything, a study, or a product."""
        if target in EVERYTHING:
            return self.in_report
        if target == "data" and not self._data.runs:
            raise InputError(f"the target data needs {UserSeriesNeeds().requirement}")
        if target in STUDIES:
            names = [product.name for product in self.selected() if product.study == target]
        else:
            self._require(target)
            names = [target, *(name for name, (_, product) in catalogue().items() if product.comes_with == target)]
        return [table for name in names for table in self._by_product[name]]

    def outputs(self, target: str) -> list[str]:
        """List a target's files."""
        files = [path for table in self.of_target(target) for path in table.outputs]
        return [*files, PAGE, *self.report_rows(), *self.manuscript()] if target in EVERYTHING else files

    def _require(self, name: str) -> None:
        if not self.has(name):
            raise InputError(f"{name} cannot be made with this configuration: {self._why_unavailable(name)}")

    def _why_unavailable(self, name: str) -> str:
        """Say what a product needs, and whether the runs that it could have shown are all in sweeps."""
        needs = catalogue()[name][1].needs
        reason = f"it needs {needs.requirement}"
        if not isinstance(needs, RunNeeds) or needs.scope in ("sweep", "parameter"):
            return reason
        runs = [run for run in self._dynamics.runs if not needs.systems or run.system in needs.systems]
        if not runs or any(map(needs.accepts_sweeps_of, runs)):
            return reason
        if any(run.swept for run in runs) and not needs.swept:
            return (
                f"{reason}, and leaves out systems with a swept parameter. Give one value, or ask for parameter_sweep"
            )
        return f"{reason}, and leaves out sweeps of checkpoints. List a checkpoint by itself, or ask for sweep"
