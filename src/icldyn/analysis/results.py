"""``icldyn.open_results``: a results folder's runs and tables, by name."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import pandas as pd

from icldyn.analysis.run_data import OpenedRun, RunData
from icldyn.errors import InputError
from icldyn.store.earlier import label_of
from icldyn.store.formats.frames import read_frame
from icldyn.store.hashes import matches
from icldyn.store.records import ResultsFolder, hash_of, is_table
from icldyn.store.runs import Run

# The columns of ``Results.runs``. All but ``label`` are fields of ``Run``.
COLUMNS = (
    *("model", "system", "seed", "states", "digits", "n_states", "label", "origin", "repeat", "replayed"),
    *("refinement", "tolerance", "temperature", "variant", "variables", "view", "scaling", "format_name"),
    *("sweep", "step", "size", "swept", "swept_value", "series", "pdfs", "losses"),
)


def open_results(folder: str | Path) -> "Results":
    """Open what the workflow or ``icldyn pdf`` wrote, in this release or an earlier one. It needs no torch.

    >>> results = icldyn.open_results("results/quick")  # doctest: +SKIP
    >>> results.run("SmolLM2-135M", "ou", seed=0).losses  # doctest: +SKIP
    """
    if not isinstance(folder, str | os.PathLike):
        raise InputError(f"folder must be the path of a results folder, not {folder!r}")
    return Results(Path(os.path.expanduser(folder)))  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def _listed(values: Iterable[object]) -> str:
    names = [str(value) for value in values]
    return ", ".join(names) if names else "none"


class Results:
    """The runs and tables of a results folder.

    Each file is checked against its record when it is read. An edited file is refused, and a stale one warns.
    """

    def __init__(self, outdir: Path) -> None:
        self._outdir = ResultsFolder.existing(outdir).outdir

    def __repr__(self) -> str:
        return f"Results({str(self._outdir)!r})"

    @property
    def _folder(self) -> ResultsFolder:
        """The folder as it is now. It is read anew each time, since the workflow may run while a notebook is open."""
        return ResultsFolder(self._outdir)

    @property
    def _runs(self) -> list[Run]:
        """The configured runs whose predictions have been made."""
        folder = self._folder
        configured = folder.manifest["runs"] if folder.manifest else []
        return [Run(**fields) for fields in configured if folder.find(fields["pdfs"])]

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each series that a model has read. Chains of other sizes are the systems ``markov5`` and so on."""
        folder = self._folder
        rows = [
            vars(run) | {"system": run.system_and_size, "label": label_of(folder.record(run.pdfs))}
            for run in self._runs
        ]
        nullable_integers = dict.fromkeys(("n_states", "step", "size"), "Int64")
        return pd.DataFrame(rows, columns=COLUMNS).astype(nullable_integers)

    def run(
        self, model: str, system: str, seed: int | None = None, *, label: str | None = None, view: str | None = None
    ) -> RunData:
        """Open the stored arrays of one row of ``runs``.

        If the model read a series in several setups, this opens the main one. To open another, give its ``label``
        from ``runs``. A label also picks among the authors' files that repeat a seed. For a system of several
        variables, ``view="alone"`` picks the run that read each variable in a prompt of its own.
        """
        matching = self.runs
        if any(system == f"{run.system}{run.n_states}" and not run.other_size for run in self._runs):
            system = system.rstrip("0123456789")  # the chain of the usual size, such as markov4, is listed as markov
        for column, wanted in (("model", model), ("system", system), ("seed", seed), ("label", label), ("view", view)):
            if wanted is None:
                continue
            narrowed = matching[matching[column] == wanted]
            if narrowed.empty:
                choices = _listed(matching[column].unique())
                raise InputError(f"{self._outdir} has no such run with the {column} {wanted!r}; it has: {choices}")
            matching = narrowed
        # Repeats, replays and variants are left out of our own statistics, so they are the second choice here too.
        is_secondary = matching.repeat | matching.replayed | matching.variant
        main = matching[~is_secondary & (matching["view"] == (view or "joint"))]
        if len(main) == 1:
            matching = main
        if len(matching) > 1:
            raise InputError(f"{len(matching)} runs match; give a seed or one of the labels {_listed(matching.label)}")
        return OpenedRun(self._runs[matching.index[0]], self._checked, self._folder)

    @property
    def _tables(self) -> dict[str, str]:
        """Each table's path, by its name: the id of a product's copy, or else the name of the product."""
        paths = {}
        for path, record in self._folder.records.items():
            if is_table(record):
                product = record["params"]["product"]
                is_named_by_id = path.startswith(("figures/", "data/", f"{product}_"))
                name = PurePosixPath(path).stem if is_named_by_id else product
                paths[name] = path
        return paths

    @property
    def tables(self) -> list[str]:
        """The names that ``table`` takes."""
        return sorted(self._tables)

    def table(self, name: str) -> pd.DataFrame:
        """Read a table or a figure's numbers, by target (``fits``, ``dyn04``) or by path (``claims/ode``)."""
        path = self._tables.get(name, name.removesuffix(".csv") + ".csv")
        if path not in self._tables.values():
            raise InputError(f"{self._outdir} has no table {name!r}; it has: {_listed(self.tables)}")
        return read_frame(self._checked(path))

    def _checked(self, path: str) -> Path:
        """Locate a result, and check it against its record. ``path`` is empty if a run has no such file."""
        file = self._outdir / path
        record = self._folder.find(path) if path else None
        if not record or not file.is_file():
            raise InputError(f"{file if path else 'that file'} has not been made; run the workflow")
        if not matches(file, hash_of(record)):
            raise InputError(f"{file} was changed after it was made; move it away, and run the workflow again")
        if reason := self._folder.staleness(path):
            warnings.warn(f"{file} is stale: {reason}", stacklevel=3)
        return file
