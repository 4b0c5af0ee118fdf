"""``icldyn.open_results``: a results folder's runs and tables, by name."""

import os
import warnings
from pathlib import Path, PurePosixPath

import pandas as pd

from icldyn.analysis.run_data import OpenedRun, RunData
from icldyn.errors import InputError
from icldyn.store.earlier import label_of
from icldyn.store.formats.frames import read_frame
from icldyn.store.hashes import matches
from icldyn.store.records import ResultsFolder, hash_of, is_table
from icldyn.store.runs import Run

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
    return Results(Path(os.path.expanduser(folder)))  # noqa: PTH111 (Path's own raises if there is no such user)


class Results:
    """A file is checked against its record when it is read: an edited one is refused, and a stale one warns."""

    def __init__(self, outdir: Path) -> None:
        self._outdir = ResultsFolder.existing(outdir).outdir

    def __repr__(self) -> str:
        return f"Results({str(self._outdir)!r})"

    @property
    def _folder(self) -> ResultsFolder:
        """The folder as it is now, since a notebook outlasts runs."""
        return ResultsFolder(self._outdir)

    @property
    def _runs(self) -> list[Run]:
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
        whole = dict.fromkeys(("n_states", "step", "size"), "Int64")
        return pd.DataFrame(rows, columns=COLUMNS).astype(whole)

    def run(
        self, model: str, system: str, seed: int | None = None, *, label: str | None = None, view: str | None = None
    ) -> RunData:
        """One row of ``runs``. ``label`` picks a further format or digits, or one of the authors' repeats of a seed.

        ``view="alone"`` picks the control that read each of several variables by itself.
        """
        found = self.runs
        if any(system == f"{run.system}{run.n_states}" and not run.other_size for run in self._runs):
            system = system.rstrip("0123456789")  # markov4 is markov
        for column, wanted in (("model", model), ("system", system), ("seed", seed), ("label", label), ("view", view)):
            chosen = found[found[column] == wanted]
            if wanted is not None and chosen.empty:
                there = ", ".join(map(str, found[column].unique())) or "none"
                raise InputError(f"{self._outdir} has no such run with the {column} {wanted!r}; it has: {there}")
            found = found if wanted is None else chosen
        # Left out of our own statistics, and so the second choice here.
        first = found[~(found.repeat | found.replayed | found.variant) & (found["view"] == (view or "joint"))]
        if len(first) == 1:
            found = first
        if len(found) > 1:
            raise InputError(f"{len(found)} runs match; give a seed or one of the labels {', '.join(found.label)}")
        return OpenedRun(self._runs[found.index[0]], self._checked, self._folder)

    @property
    def _tables(self) -> dict[str, str]:
        """Their paths, by name."""
        names = {}
        for path, record in self._folder.records.items():
            if is_table(record):
                by_id = path.startswith(("figures/", "data/", f"{record['params']['product']}_"))
                names[PurePosixPath(path).stem if by_id else record["params"]["product"]] = path
        return names

    @property
    def tables(self) -> list[str]:
        """The names that ``table`` takes."""
        return sorted(self._tables)

    def table(self, name: str) -> pd.DataFrame:
        """A table or a figure's table, by its target's name (``fits``, ``dyn04``) or its path (``claims/ode``)."""
        path = self._tables.get(name, name.removesuffix(".csv") + ".csv")
        if path not in self._tables.values():
            raise InputError(f"{self._outdir} has no table {name!r}; it has: {', '.join(self.tables) or 'none'}")
        return read_frame(self._checked(path))

    def _checked(self, path: str) -> Path:
        file, record = self._outdir / path, self._folder.find(path) if path else None
        if not record or not file.is_file():
            raise InputError(f"{file if path else 'that file'} has not been made; run the workflow")
        if not matches(file, hash_of(record)):
            raise InputError(f"{file} was changed after it was made; move it away, and run the workflow again")
        if reason := self._folder.staleness(path):
            warnings.warn(f"{file} is stale: {reason}", stacklevel=3)
        return file
