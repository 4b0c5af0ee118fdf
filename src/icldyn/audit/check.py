"""``icldyn audit``: is every file as recorded, every chain whole, and every number what the stored arrays give?"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from icldyn.analysis.rebuild import build_table
from icldyn.errors import InputError
from icldyn.store.code import module_hash
from icldyn.store.formats.tables import VERSION, Row, from_csv, number, read_table
from icldyn.store.hashes import hash_value, task_key
from icldyn.store.records import MANIFEST, TABLE_STAGES, Record, ResultsFolder, read_sealed, record_path
from icldyn.store.stamp import read_stamp

# Tables keep nine digits; the slack is for an iterative fit on another machine's libraries.
RELATIVE, ABSOLUTE = 1e-6, 1e-30


@dataclass
class Findings:
    problems: dict[str, list[str]] = field(default_factory=dict)  # each with the figures and tables that it affects
    notices: list[str] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    digest: str = ""


class Audit:
    def __init__(self, outdir: Path) -> None:
        if not (outdir / "records").is_dir() and not (outdir / MANIFEST).exists():
            raise InputError(f"{outdir} is not a results folder: it has no records/")
        self.results, self.findings = ResultsFolder(outdir), Findings()
        self.records: dict[str, Record] = {}
        self._faults: dict[str, list[str]] = defaultdict(list)  # by task

    def run(self, deep: bool = False, trust_code: bool = False) -> Findings:
        manifest = self._manifest()
        for path in dict.fromkeys([*self.results.recorded, *manifest["requested"]]):
            self._read(path)
        for path in manifest["keys"].keys() - self.records.keys():
            if (self.results.outdir / path).exists() and not path.endswith((".h5", ".safetensors")):
                self._read(path)
        for path, record in self.records.items():
            self._check(path, record, manifest["keys"].get(path))
        files = sum(len(record["outputs"]) for record in self.records.values())
        self.findings.checked.append(f"{files} files and {len(self.records)} records, by their hashes")
        self._note_code()
        self._recompute()
        if deep:
            from icldyn.audit.deep import rerun_samples  # needs torch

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
            return read_sealed(self.results.outdir, MANIFEST)
        except InputError as error:
            self.fault(MANIFEST, str(error))
            return {"keys": {}, "requested": []}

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

    def _check(self, path: str, record: Record, planned_key: str | None) -> None:
        keys, code = {name: entry["key"] for name, entry in record["inputs"].items()}, record["code"]
        expected = task_key(record["stage"], record["params"], hash_value(code["modules"]), keys)
        if record["key"] != expected or path not in record["outputs"]:
            self.fault(path, f"{record_path(path)} was edited: its key does not follow from its content")
        for name, sha256 in record["outputs"].items():
            if self.results.sha256(name) != sha256:
                self.fault(
                    path, f"{name} {'was changed after it was made' if self.results.sha256(name) else 'is missing'}"
                )
            elif name.endswith((".png", ".pdf")) and read_stamp(self.results.outdir / name) != record["outputs"][path]:
                self.fault(path, f"{name} was not drawn from {path}")
        for name, entry in record["inputs"].items():
            above = self.records.get(name)
            if above and (above["key"], above["outputs"].get(name)) != (entry["key"], entry["sha256"]):
                self.fault(path, f"{path} is stale: it was made from another version of {name}")
        if planned_key not in (None, record["key"]):
            self.fault(path, f"{path} is stale: the latest run in this folder had another configuration or code for it")

    def _note_code(self) -> None:
        used = {entry for record in self.records.values() for entry in record["code"]["modules"].items()}
        if changed := sorted({module for module, hashed in used if module_hash(module) != hashed}):
            self.findings.notices.append(
                f"The installed code differs from the code that made these results: {', '.join(changed)}"
            )

    def _tables(self) -> list[str]:
        known = [path for path, record in self.records.items() if record["stage"] in TABLE_STAGES]
        return sorted({*known, *(path for path in self._faults if path.endswith(".csv"))})

    def _chain(self, path: str) -> set[str]:
        """A task and all above it, whether or not their records could be read."""
        chain, waiting = set[str](), [path]
        while waiting:
            if (own := waiting.pop()) not in chain:
                chain.add(own)
                waiting += self.records.get(own, {}).get("inputs", ())
        return chain

    def _below_fault(self, path: str) -> bool:
        return not self._chain(path).isdisjoint(self._faults)

    def _recompute(self) -> None:
        tables = [path for path in self._tables() if not self._below_fault(path)]
        numbers = plotted = 0
        for path in tables:
            try:
                rebuilt = from_csv(build_table(self.records[path]["params"], self.results.outdir).csv())
                stored = read_table(self.results.outdir / path)
                if stored and self.records[path]["facts"]["table_version"] < VERSION:  # columns have been added since
                    rebuilt = [{name: row[name] for name in stored[0]} for row in rebuilt]
                count = compare(stored, rebuilt)
            except Exception as error:  # other code than made the table can fail in any way
                self.fault(path, f"{path} is not what its stored arrays give: {error}")
                continue
            numbers += count
            plotted += count * (self.records[path]["stage"] == "figure")
        self.findings.checked.append(
            f"{numbers:,} numbers in {len(tables)} tables ({plotted:,} of them plotted), recomputed from "
            "the stored arrays"
        )


def compare(stored: list[Row], rebuilt: list[Row]) -> int:
    """How many numbers two tables agree on. Raises at the first cell in which they differ."""
    if len(stored) != len(rebuilt) or (stored and stored[0].keys() != rebuilt[0].keys()):
        raise ValueError(f"it has {len(stored)} rows where {len(rebuilt)} are expected, or other columns")
    count = 0
    for ours, theirs in zip(stored, rebuilt, strict=True):
        for column, text in ours.items():
            if text != theirs[column] and not _close(text, theirs[column]):
                raise ValueError(f"row {theirs['row']} has {column} {text[:60]!r}, and not {theirs[column][:60]!r}")
            count += column != "row" and bool(text) and number(text) is not None
    return count


def _close(stored: str, rebuilt: str) -> bool:
    """For a number, or a list of them."""
    ours, theirs = ([number(part) for part in text.strip("[]").split(";")] for text in (stored, rebuilt))
    return len(ours) == len(theirs) and all(
        a is not None
        and b is not None
        and (math.isclose(a, b, rel_tol=RELATIVE, abs_tol=ABSOLUTE) or (math.isnan(a) and math.isnan(b)))
        for a, b in zip(ours, theirs, strict=True)
    )
