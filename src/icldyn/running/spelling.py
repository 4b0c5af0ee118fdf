"""Files of the results that no rule makes under the name that was given. Snakemake would take them as they are."""

import os
import re
from pathlib import Path

from icldyn.errors import InputError
from icldyn.planning.plan import Plan
from icldyn.store.records import MANIFEST, ResultsFolder


class Spelling:
    def __init__(self, plan: Plan, outdir: Path) -> None:
        self._outdir, self._prefix = outdir, str(outdir / "-")[:-1]
        self._makers = {name: path for path, task in plan.tasks.items() for name in task.outputs}

    def file(self, name: str) -> str:
        """As the rules spell it."""
        return self._prefix + name

    def task_of(self, file: str) -> str | None:
        """The task that makes a file, if it is spelled as the rules do."""
        return self._makers.get(file.removeprefix(self._prefix)) if file.startswith(self._prefix) else None

    def respelled(self, file: str) -> str | None:
        """A planned file that is spelled another way."""
        ours = self.file(name := self._name(file))
        return ours if name in self._makers and file != ours else None

    def _name(self, file: str) -> str:
        return os.path.relpath(Path(file).parent.resolve() / Path(file).name, self._outdir.resolve())

    def _tops(self) -> set[str]:
        """The files and folders at the top of the results."""
        recorded = (path.name.removesuffix(".json") for path in self._outdir.glob("records/*"))
        return {MANIFEST, "records", *recorded, *(name.partition("/")[0] for name in self._makers)}

    def doubtful(self) -> str:
        """A regular expression for what ``refuse`` should see. It leaves out the planned files, which are many."""
        names = tops = self._tops()
        for folder, folders, files in (found for top in tops - {"records"} for found in os.walk(self._outdir / top)):
            names = names | {os.path.relpath(Path(folder, name), self._outdir) for name in folders + files}
        unplanned = "|".join(["records/.*", *(re.escape(n) for n in names - self._makers.keys() if "{" not in n)])
        ends = "|".join(re.escape(folder.name) for folder in (self._outdir, self._outdir.resolve()))
        otherwise = f"(?!{re.escape(self._prefix)})" if self._prefix else r"(?=/|\.\./)"
        return f"{re.escape(self._prefix)}(?:{unplanned})|{otherwise}(?:.*/)?(?:{ends})/.+"

    def refuse(self, file: str) -> None:
        """Unless it is none of icldyn's."""
        name = self._name(file)
        if name in self._makers:
            raise InputError(f"{file} must be spelled {self.file(name)}, as outdir has it")
        if name.partition("/")[0] not in self._tops():
            return
        if name == MANIFEST or name.startswith("records") or any(n.startswith(f"{name}/") for n in self._makers):
            raise InputError(f"{file} is asked for, but no rule keeps it current; name the results' own files instead")
        if name in ResultsFolder(self._outdir).recorded:
            raise InputError(f"{file} is asked for, but is stale: this configuration does not make it")
