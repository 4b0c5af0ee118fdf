"""The figures and tables that a study has the data for, the report that shows them, and the targets that name them."""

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
from icldyn.study.evidence import ProductInstance, dynamics_instances, ode_instances, user_series_instances
from icldyn.study.forecasters import ForecasterLooks
from icldyn.study.ode import OdeStudy
from icldyn.study.user_series import UserSeriesStudy

REPORT_TARGETS = ("figures", "report", "manuscript")  # each of them makes the report, and everything in it
TARGETS = (*REPORT_TARGETS, *STUDIES, *catalogue())


@dataclass(frozen=True)
class ProductFile:
    """One figure or plain table, with all that its job needs. Every figure has a table too, from which it is drawn."""

    product: Product
    stem: str  # its path, without .csv
    settings: Settings
    evidence: Settings  # the runs that it shows
    inputs: list[str]
    modules: list[str]  # that build its table

    @property
    def is_figure(self) -> bool:
        return not self.product.path  # only a plain table declares a path

    @property
    def table_path(self) -> str:
        return f"{self.stem}.csv"

    @property
    def outputs(self) -> list[str]:
        """Its table and, for a figure, the two pictures."""
        pictures = [f"{self.stem}.png", f"{self.stem}.pdf"] if self.is_figure else []
        return [self.table_path, *pictures]


class Products:
    """The figures and tables of a study. ``tables`` has every one that there is data for, by its stem.

    With ``flat``, as for ``icldyn pdf``, they lie directly in the results folder and there is no report.
    """

    def __init__(
        self,
        config: Config,
        dynamics: DynamicsStudy,
        data: UserSeriesStudy,
        ode: OdeStudy,
        looks: ForecasterLooks,
        flat: bool,
    ) -> None:
        self._config = config
        self._dynamics = dynamics
        self._data = data
        self._ode = ode
        self._looks = looks
        self._flat = flat
        self.tables: dict[str, ProductFile] = {}
        self._by_product: dict[str, list[ProductFile]] = {name: [] for name in catalogue()}
        if config.figure_style.rc:
            from icldyn.figures.style import check_rc  # which imports Matplotlib

            check_rc(config.figure_style.rc)
        for module, product in catalogue().values():
            for instance in self._instances(product):
                self._add(module, product, instance)

    def _instances(self, product: Product) -> Iterator[ProductInstance]:
        name, needs = product.name, product.needs
        if isinstance(needs, RunNeeds):
            temperature_form = self._config.dynamics.temperature_form
            return dynamics_instances(name, needs, self._dynamics.runs, temperature_form, self._looks)
        if isinstance(needs, SolverNeeds):
            return ode_instances(name, needs, [evaluation.result for evaluation in self._ode.evaluations])
        return user_series_instances(name, needs, self._data.runs, self._looks)

    def _add(self, module: str, product: Product, instance: ProductInstance) -> None:
        stem = self._stem(product, instance.id)
        if stem in self.tables:
            raise InputError(
                f"two figures or tables would be named {instance.id}; rename a system, data file or checkpoint"
            )
        builder_settings = asdict(getattr(self._config.figure_settings, product.name))
        settings = {"product": product.name, "module": module, "settings": builder_settings}
        if not product.path:  # a figure
            settings["style"] = self._config.figure_style.model_dump()
        modules = [module, evidence_module(product)]
        table = ProductFile(product, stem, settings, instance.evidence, sorted(set(instance.inputs)), modules)
        self.tables[stem] = table
        self._by_product[product.name].append(table)

    def _stem(self, product: Product, identifier: str) -> str:
        if self._flat:
            return product.name
        if product.path:
            return product.path.format(id=identifier).removesuffix(".csv")
        return f"figures/{identifier}"

    def files(self) -> Iterator[tuple[str, Settings]]:
        """List every table's file and the report's, with its settings."""
        for table in self.tables.values():
            yield table.table_path, table.settings | {"evidence": table.evidence}
        if not self._flat:
            yield PAGE, self.report()

    def figure(self, name: str) -> ProductFile:
        """Find a figure by its id."""
        if f"figures/{name}" not in self.tables:
            raise InputError(f"the figure {name} is asked for, but this configuration does not make it")
        return self.tables[f"figures/{name}"]

    def has(self, product: str) -> bool:
        """Say whether there is data for the product of this name."""
        return bool(self._by_product[product])

    def selected(self) -> list[Product]:
        """List the products that there is data for and that the setting ``figures`` selects."""
        selected = [product for name, (_, product) in catalogue().items() if self.has(name)]
        wanted = self._config.figures
        if wanted is not None:
            for name in wanted:
                if name in catalogue():
                    self._require(name)
            selected = [product for product in selected if product.targets & set(wanted)]
        if not selected:
            raise InputError(
                "the configuration leaves nothing to draw; check figures, dynamics.systems and dynamics.checkpoints"
            )
        return selected

    def on_request(self) -> list[Product]:
        """List the products that the setting ``on_request`` leaves out of the report. Setting ``figures`` undoes it."""
        left_out = set() if self._config.figures else set(self._config.on_request)
        return [product for product in self.selected() if left_out & product.targets]

    @cached_property
    def in_report(self) -> list[ProductFile]:
        """The figures and tables that the report shows."""
        left_out = self.on_request()
        products = [product for product in self.selected() if product not in left_out]
        return [table for product in products for table in self._by_product[product.name]]

    def report(self) -> Settings:
        """Return the settings of the stage that writes the report."""
        templates = sorted((PACKAGE / "report" / "templates").iterdir())
        return {
            "preset": self._config.preset,
            "tables": [table.table_path for table in self.in_report],
            "templates": {path.name: hash_file(path) for path in templates},
        }

    def report_rows(self) -> list[str]:
        """List the JavaScript files from which the report loads its tables' rows. The largest tables have none."""
        return [data_path(table.table_path) for table in self.in_report if is_traced(table.table_path)]

    def manuscript(self) -> list[str]:
        """List the LaTeX files: the one with the numbers, and one for each printed table."""
        printed = [table.table_path for table in self.in_report if table.table_path in manuscript.TABLES]
        return [manuscript.NUMBERS, *map(manuscript.tex_path, printed)]

    def of_target(self, target: str) -> list[ProductFile]:
        """List the figures and tables of a target, which names the whole report, one study or one product."""
        if target in REPORT_TARGETS:
            return self.in_report
        if target == "data" and not self._data.runs:
            raise InputError(f"the target data needs {UserSeriesNeeds().requirement}")
        if target in STUDIES:
            names = [product.name for product in self.selected() if product.study == target]
        else:
            self._require(target)
            companions = [name for name, (_, product) in catalogue().items() if product.comes_with == target]
            names = [target, *companions]
        return [table for name in names for table in self._by_product[name]]

    def outputs(self, target: str) -> list[str]:
        """List a target's files."""
        files = [path for table in self.of_target(target) for path in table.outputs]
        if target in REPORT_TARGETS:
            files += [PAGE, *self.report_rows(), *self.manuscript()]
        return files

    def _require(self, name: str) -> None:
        if not self.has(name):
            raise InputError(f"{name} cannot be made with this configuration: {self._why_unavailable(name)}")

    def _why_unavailable(self, name: str) -> str:
        """Say what a product needs. If the runs that it could have shown are all in sweeps, say that too."""
        _, product = catalogue()[name]
        needs = product.needs
        reason = f"it needs {needs.requirement}"
        if not isinstance(needs, RunNeeds) or needs.scope in ("sweep", "parameter"):
            return reason
        runs = [run for run in self._dynamics.runs if not needs.systems or run.system in needs.systems]
        if not runs or any(needs.accepts_sweeps_of(run) for run in runs):
            return reason
        if any(run.swept for run in runs) and not needs.swept:
            return (
                f"{reason}, and leaves out systems with a swept parameter. Give the parameter one value, or ask for "
                "the target parameter_sweep"
            )
        return (
            f"{reason}, and leaves out sweeps of checkpoints. List a checkpoint by itself, or ask for the target sweep"
        )
