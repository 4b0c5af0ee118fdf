"""``icldyn audit``: is every file as recorded, every chain whole, and every number what the stored arrays give?"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from icldyn.analysis.rebuild import build_table
from icldyn.audit.inventory import unrecorded
from icldyn.errors import InputError
from icldyn.store import earlier
from icldyn.store.code import changed_modules
from icldyn.store.environment import other_versions
from icldyn.store.formats.frames import read_frame
from icldyn.store.formats.tables import CANCELLED, VERSION, number
from icldyn.store.hashes import has_crlf, hash_file, hash_value
from icldyn.store.records import MANIFEST, ResultsFolder, is_figure, is_table, record_path
from icldyn.store.seals import Record, read_sealed
from icldyn.store.stamp import read_stamp

# Tables keep nine digits; the slack is for an iterative fit on another machine's libraries.
RELATIVE, ABSOLUTE = 1e-6, 1e-30
MOST_NAMED = 100


@dataclass
class Findings:
    problems: dict[str, list[str]] = field(default_factory=dict)  # each with the figures and tables that it affects
    notices: list[str] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    digest: str = ""


class Audit:
    def __init__(self, outdir: Path) -> None:
        self.results, self.findings = ResultsFolder.existing(outdir), Findings()
        self.records: dict[str, Record] = {}
        self._dropped: list[str] = []  # files that the latest configuration does not make
        self._faults: dict[str, list[str]] = defaultdict(list)  # by file

    def run(self, deep: bool = False, trust_code: bool = False) -> Findings:
        manifest = self._manifest()
        for path in self.results.records:
            self._read(path)
        for path in manifest["settings"].keys() - self.records.keys():
            if (self.results.outdir / path).exists() or (self.results.outdir / record_path(path)).exists():
                self._read(path)
        lacking = [path for path in manifest["requested"] if path not in self.records and path not in self._faults]
        if lacking:
            self.fault(
                MANIFEST,
                f"the latest run did not finish, or its files were deleted: {len(lacking)} of the results that it was "
                f"asked for are missing, such as {lacking[0]}",
            )
        for path, record in self.records.items():
            self._check(path, record)
        files = sum(len(record["outputs"]) for record in self.records.values())
        self.findings.checked.append(f"{files} files and {len(self.records)} records, by their hashes")
        self._note_code()
        self._note_files()
        self._recompute()
        if deep:
            from icldyn.audit.deep import rerun_samples

            sound = {path: record for path, record in self.records.items() if not self._below_fault(path)}
            self.findings.checked += rerun_samples(self.results.outdir, sound, self.fault, trust_code)
        chains = {table: self._chain(table) for table in self._tables()} if self._faults else {}
        for path, messages in self._faults.items():
            affected = [table for table, chain in chains.items() if path in chain]
            self.findings.problems |= dict.fromkeys(messages, affected)
        self.findings.digest = hash_value({path: record["seal"] for path, record in self.records.items()})
        return self.findings

    def fault(self, path: str, message: str) -> None:
        self._faults[path].append(message)

    def _manifest(self) -> Record:
        try:
            read_sealed(self.results.outdir, MANIFEST)
        except InputError as error:
            self.fault(MANIFEST, str(error))
        return self.results.manifest or {"settings": {}, "requested": []}

    def _read(self, path: str) -> None:
        if path in self.records or path in self._faults:
            return
        try:
            self.records[path] = self.results.record(path)
        except InputError as error:
            self.fault(path, str(error) + ("" if (self.results.outdir / path).exists() else f", and so is {path}"))
            return
        for above in self.records[path]["inputs"]:
            self._read(above)

    def _check(self, path: str, record: Record) -> None:
        if path not in record["outputs"]:
            self.fault(path, f"{record_path(path)} is the record of another file")
            return
        for name, sha256 in record["outputs"].items():
            if not self.results.matches(name, sha256):
                there = (self.results.outdir / name).exists()
                self.fault(path, f"{name} {'was changed after it was made' if there else 'is missing'}")
            elif name.endswith((".png", ".pdf")) and read_stamp(self.results.outdir / name) != record["outputs"][path]:
                self.fault(path, f"{name} was not drawn from {path}")
        if not self.results.is_configured(path):
            self._dropped.append(path)
        elif reason := self.results.staleness(path):
            self.fault(path, f"{path} is stale: {reason}")

    def _notice(self, text: str, names: Iterable[str]) -> None:
        if found := sorted(names):
            more = f", and {len(found) - MOST_NAMED} more" if len(found) > MOST_NAMED else ""
            self.findings.notices.append(f"{text}: {', '.join(found[:MOST_NAMED])}{more}")

    def _note_code(self) -> None:
        if any(map(earlier.is_earlier, self.records.values())):
            self.findings.notices.append("An earlier release made these results")
        else:
            changed = {name for record in self.records.values() for name in changed_modules(record["code"]["modules"])}
            self._notice("The installed code differs from the code that made these results", changed)
        self.findings.notices += filter(None, [other_versions(self.records.values())])
        kept = [path for path, record in self.records.items() if "kept" in record]
        folders = {path.rpartition("/")[0] for path in kept}
        self._notice(f"{len(kept)} extractions and trainings were kept across a change of code, in", folders)

    def _note_files(self) -> None:
        outdir = self.results.outdir
        outputs = [item for record in self.records.values() for item in record["outputs"].items()]
        self._notice(
            "Stale, since the latest configuration does not make them; icldyn tidy removes them",
            (name for path in self._dropped for name in self.records[path]["outputs"]),
        )
        converted = [name for name, sha in outputs if has_crlf(outdir / name, sha) and hash_file(outdir / name) != sha]
        self._notice(
            "These have CRLF line endings, as git's autocrlf gives them, and are otherwise as they were made", converted
        )
        kinds = defaultdict(list)
        for name, kind in unrecorded(self.results, self._faults).items():
            kinds[kind].append(name)
        for kind, names in kinds.items():
            self._notice(f"Not checked ({kind})", names)

    def _tables(self) -> list[str]:
        known = [path for path, record in self.records.items() if is_table(record)]
        return sorted({*known, *(path for path in self._faults if path.endswith(".csv"))})

    def _chain(self, path: str) -> set[str]:
        """A file and all above it, whether or not their records could be read."""
        chain, waiting = set[str](), [path]
        while waiting:
            file = waiting.pop()
            if file not in chain:
                chain.add(file)
                waiting += self.records.get(file, {}).get("inputs", ())
        return chain

    def _below_fault(self, path: str) -> bool:
        return not self._chain(path).isdisjoint(self._faults)

    def _recompute(self) -> None:
        counts, changed = {}, []
        for path in (path for path in self._tables() if path not in self._dropped and not self._below_fault(path)):
            record = self.records[path]
            try:
                rebuilt = build_table(record["params"], self.results.outdir).text_frame()
                stored = read_frame(self.results.outdir / path, as_text=True)
                if record["facts"]["table_version"] < VERSION:  # columns have been added since
                    rebuilt = rebuilt[stored.columns]
                counts[path] = compare(stored, rebuilt)
            except Exception as error:  # other code than made the table can fail in any way
                if changed_modules(record["code"]["modules"]):
                    changed.append(path)
                else:
                    self.fault(path, f"{path} is not what its stored arrays give: {error}")
        plotted = sum(count for path, count in counts.items() if is_figure(self.records[path]))
        self.findings.checked.append(
            f"{sum(counts.values()):,} numbers in {len(counts)} tables ({plotted:,} of them plotted), recomputed from "
            "the stored arrays"
        )
        self._notice(
            "Checked by their hashes but not recomputed: their code has changed, and now gives other rows", changed
        )


def compare(stored: pd.DataFrame, rebuilt: pd.DataFrame) -> int:
    """How many numbers two tables of text agree on. Raises at the first cell in which they differ."""
    if len(stored) != len(rebuilt) or set(stored.columns) != set(rebuilt.columns):
        raise ValueError(f"it has {len(stored)} rows where {len(rebuilt)} are expected, or other columns")
    ours, theirs = stored.to_numpy(object), rebuilt[stored.columns].to_numpy(object)
    differing = ours != theirs
    for place in np.flatnonzero(differing.any(axis=0)):
        absolute = _absolute_tolerance(theirs[:, place])
        for row in np.flatnonzero(differing[:, place]):
            text, expected = ours[row, place], theirs[row, place]
            if not _close(text, expected, absolute):
                raise ValueError(f"row {row} has {stored.columns[place]} {text[:60]!r}, and not {expected[:60]!r}")
    return int(stored.drop(columns="row").apply(pd.to_numeric, errors="coerce").notna().to_numpy().sum())


def _numbers(cell: str) -> list[float | None]:
    """Read a cell that holds a number, or a list of them. Any other text gives None."""
    return [number(part) for part in cell.strip("[]").split(";")]


def _absolute_tolerance(column: Iterable[str]) -> float:
    """A quantity with a sign, such as an exponent, is no more exact for lying near zero than the column's others."""
    values = np.array([value for cell in column for value in _numbers(cell)], float)
    values = values[np.isfinite(values)]
    if not (values < 0).any():
        return ABSOLUTE
    return max(RELATIVE * float(np.median(np.abs(values))), CANCELLED)


def _close(stored: str, rebuilt: str, absolute: float) -> bool:
    ours, theirs = _numbers(stored), _numbers(rebuilt)
    return len(ours) == len(theirs) and all(
        a is not None
        and b is not None
        and (math.isclose(a, b, rel_tol=RELATIVE, abs_tol=absolute) or (math.isnan(a) and math.isnan(b)))
        for a, b in zip(ours, theirs, strict=True)
    )
