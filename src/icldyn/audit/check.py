"""``icldyn audit``: checking every file against its record, and recomputing every table from the stored arrays."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from icldyn.analysis.rebuild import build_table
from icldyn.audit.compare import compare, without_wording
from icldyn.audit.inventory import unrecorded
from icldyn.errors import InputError
from icldyn.store import earlier
from icldyn.store.code import changed_modules
from icldyn.store.environment import package_versions_notice
from icldyn.store.formats.frames import read_frame
from icldyn.store.formats.tables import VERSION as TABLE_VERSION
from icldyn.store.hashes import hash_file, hash_value, matches_with_lf
from icldyn.store.provenance_tag import tagged_table_hash
from icldyn.store.records import MANIFEST, ResultsFolder, is_figure, is_table, record_path
from icldyn.store.seals import Record, read_sealed

MOST_NAMES_IN_A_NOTICE = 100


@dataclass
class Findings:
    """What an audit found. The audit passes if there are no ``problems``."""

    problems: dict[str, list[str]] = field(default_factory=dict)  # each with the figures and tables that it affects
    notices: list[str] = field(default_factory=list)  # what a reader should know, though it is no failure
    checked: list[str] = field(default_factory=list)  # phrases that follow the word "Checked"
    digest: str = ""  # one hash of all the records, to compare with the one that the folder's author gives


class Audit:
    """The audit of one results folder. Call ``run`` once."""

    def __init__(self, outdir: Path) -> None:
        self.results = ResultsFolder.existing(outdir)
        self._findings = Findings()
        # These three go by the path of each result's first file.
        self._records: dict[str, Record] = {}
        self._faults: dict[str, list[str]] = defaultdict(list)
        self._unconfigured: list[str] = []  # the results that the latest configuration does not make

    def run(self, deep: bool = False, trust_code: bool = False) -> Findings:
        """Audit the folder. ``deep`` also runs some stages again, and ``trust_code`` lets that run others' code."""
        manifest = self._read_manifest()
        self._read_all_records(manifest)
        self._check_finished(manifest)
        self._check_files()
        self._add_notices_on_code()
        self._add_notices_on_files()
        self._recompute()
        if deep:
            self._rerun_stages(trust_code)
        self._findings.problems = self._problems()
        self._findings.digest = hash_value({path: record["seal"] for path, record in self._records.items()})
        return self._findings

    def _add_fault(self, path: str, message: str) -> None:
        self._faults[path].append(message)

    def _add_notice(self, text: str, names: Iterable[str]) -> None:
        """Add a notice that ends in a list of names, unless there are no names."""
        names = sorted(names)
        if not names:
            return
        notice = f"{text}: {', '.join(names[:MOST_NAMES_IN_A_NOTICE])}"
        if len(names) > MOST_NAMES_IN_A_NOTICE:
            notice += f", and {len(names) - MOST_NAMES_IN_A_NOTICE} more"
        self._findings.notices.append(notice)

    def _read_manifest(self) -> Record:
        """Read the manifest. If it is missing or damaged, that is a fault, and an empty one is used."""
        try:
            read_sealed(self.results.outdir, MANIFEST)
        except InputError as error:
            self._add_fault(MANIFEST, str(error))
        return self.results.manifest if self.results.manifest else {"settings": {}, "requested": []}

    def _read_all_records(self, manifest: Record) -> None:
        """Read the valid records, and then find the configured results whose records are missing or damaged."""
        for path in self.results.records:
            self._read_record(path)
        outdir = self.results.outdir
        for path in manifest["settings"].keys() - self._records.keys():
            if (outdir / path).exists() or (outdir / record_path(path)).exists():
                self._read_record(path)

    def _read_record(self, path: str) -> None:
        """Read a result's record, and the records of all that it was made from."""
        if path in self._records or path in self._faults:
            return
        try:
            self._records[path] = self.results.record(path)
        except InputError as error:
            message = str(error)
            if not (self.results.outdir / path).exists():
                message += f". The result {path} is missing"
            self._add_fault(path, message)
            return
        for input_path in self._records[path]["inputs"]:
            self._read_record(input_path)

    def _check_finished(self, manifest: Record) -> None:
        missing = [path for path in manifest["requested"] if path not in self._records and path not in self._faults]
        if missing:
            self._add_fault(
                MANIFEST,
                f"the latest workflow run did not finish, or its files were deleted: {len(missing)} of the results "
                f"that it was asked for are missing, such as {missing[0]}",
            )

    def _check_files(self) -> None:
        for path, record in self._records.items():
            self._check_result(path, record)
        files = sum(len(record["outputs"]) for record in self._records.values())
        self._findings.checked.append(f"{files} files and {len(self._records)} records against their hashes")

    def _check_result(self, path: str, record: Record) -> None:
        """Check a result's files against its record, and its record against the manifest and its inputs' records."""
        if path not in record["outputs"]:
            self._add_fault(path, f"{record_path(path)} is the record of another file")
            return
        for name, sha256 in record["outputs"].items():
            file = self.results.outdir / name
            if not file.exists():
                self._add_fault(path, f"{name} is missing")
            elif not self.results.matches(name, sha256):
                self._add_fault(path, f"{name} was changed after it was made")
            elif name.endswith((".png", ".pdf")) and tagged_table_hash(file) != record["outputs"][path]:
                self._add_fault(path, f"{name} was not drawn from {path}: its provenance tag does not name that table")
        if not self.results.is_configured(path):
            self._unconfigured.append(path)
        elif reason := self.results.staleness(path):
            self._add_fault(path, f"{path} is stale: {reason}")

    def _add_notices_on_code(self) -> None:
        """Point out results that other code or other packages made than are installed."""
        records = self._records.values()
        if any(map(earlier.is_earlier, records)):
            self._findings.notices.append("An earlier release of icldyn made these results")
        else:
            changed = {module for record in records for module in changed_modules(record["code"]["modules"])}
            self._add_notice(
                "In these modules, the installed code differs from the code that made these results", changed
            )
        if notice := package_versions_notice(records):
            self._findings.notices.append(notice)
        kept = [path for path, record in self._records.items() if "kept" in record]
        self._add_notice(
            f"{len(kept)} extractions and trainings were kept across a change of code, by icldyn keep. They are in "
            "these folders",
            {path.rpartition("/")[0] for path in kept},
        )

    def _add_notices_on_files(self) -> None:
        """Point out files that are no longer asked for, that have other line endings, or that have no record."""
        self._add_notice(
            "Stale files, which the latest configuration does not make, and which icldyn tidy can remove",
            (name for path in self._unconfigured for name in self._records[path]["outputs"]),
        )
        self._add_notice(
            "These files have CRLF line endings, as git's autocrlf gives them, and are otherwise unchanged",
            self._files_with_crlf(),
        )
        names_by_kind = defaultdict(list)
        for name, kind in unrecorded(self.results, damaged=self._faults).items():
            names_by_kind[kind].append(name)
        for kind, names in names_by_kind.items():
            self._add_notice(f"Not checked ({kind})", names)

    def _files_with_crlf(self) -> list[str]:
        """List the files that match their records only once their line endings are converted."""
        names = []
        for record in self._records.values():
            for name, sha256 in record["outputs"].items():
                file = self.results.outdir / name
                if matches_with_lf(file, sha256) and hash_file(file) != sha256:
                    names.append(name)
        return names

    def _recompute(self) -> None:
        """Build each table again from the stored arrays, and compare it with the stored table."""
        numbers_by_table = {}
        built_by_other_code = []
        for path in self._tables():
            if path in self._unconfigured or self._depends_on_fault(path):
                continue
            try:
                numbers_by_table[path] = self._recompute_table(path)
            except Exception as error:  # a builder that has changed since the table was made can fail in any way
                if changed_modules(self._records[path]["code"]["modules"]):
                    built_by_other_code.append(path)
                else:
                    self._add_fault(path, f"{path} does not match the table recomputed from the stored arrays: {error}")
        plotted = sum(count for path, count in numbers_by_table.items() if is_figure(self._records[path]))
        self._findings.checked.append(
            f"{sum(numbers_by_table.values()):,} numbers in {len(numbers_by_table)} tables, by recomputing them from "
            f"the stored arrays. {plotted:,} of those numbers are in the tables of figures"
        )
        self._add_notice(
            "These tables were checked against their hashes but not recomputed, because the code that builds them has "
            "changed and no longer gives the same numbers",
            built_by_other_code,
        )

    def _recompute_table(self, path: str) -> int:
        """Recompute one table, and raise if it differs from the stored one. Returns how many numbers it holds."""
        record = self._records[path]
        rebuilt = build_table(record["params"], self.results.outdir).text_frame()
        stored = read_frame(self.results.outdir / path, as_text=True)
        if record["facts"]["table_version"] < TABLE_VERSION:  # columns have been added since
            rebuilt = rebuilt[stored.columns]
        if changed_modules(record["code"]["modules"]):  # other code may word the same numbers differently
            return compare(without_wording(stored), without_wording(rebuilt))
        return compare(stored, rebuilt)

    def _rerun_stages(self, trust_code: bool) -> None:
        from icldyn.audit.deep import rerun_samples

        faultless = {path: record for path, record in self._records.items() if not self._depends_on_fault(path)}
        self._findings.checked += rerun_samples(self.results.outdir, faultless, self._add_fault, trust_code)

    def _problems(self) -> dict[str, list[str]]:
        """Give each fault's message, with the tables that were made from the faulty result."""
        if not self._faults:
            return {}
        ancestors_by_table = {table: self._with_ancestors(table) for table in self._tables()}
        problems: dict[str, list[str]] = {}
        for path, messages in self._faults.items():
            affected = [table for table, ancestors in ancestors_by_table.items() if path in ancestors]
            problems |= dict.fromkeys(messages, affected)
        return problems

    def _tables(self) -> list[str]:
        """List the figures' tables and the plain tables, including those whose records could not be read."""
        recorded = {path for path, record in self._records.items() if is_table(record)}
        faulty = {path for path in self._faults if path.endswith(".csv")}
        return sorted(recorded | faulty)

    def _with_ancestors(self, path: str) -> set[str]:
        """Collect a result and all that it was made from, including results whose records could not be read."""
        ancestors: set[str] = set()
        waiting = [path]
        while waiting:
            file = waiting.pop()
            if file not in ancestors:
                ancestors.add(file)
                waiting += self._records.get(file, {}).get("inputs", ())
        return ancestors

    def _depends_on_fault(self, path: str) -> bool:
        """Whether a result, or anything that it was made from, has a fault."""
        return not self._with_ancestors(path).isdisjoint(self._faults)
