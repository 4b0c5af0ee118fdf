"""A folder with two tiny models and a small study, and what a run in it computes."""

import re

from support import command, computed, config_file, copy_checkout, snakemake, tiny_config

from icldyn.audit.check import Audit
from icldyn.config.load import merge
from icldyn.store.hashes import hash_file

REVISIONS = ("a" * 40, "b" * 40)
LOCAL = {"id": "./tiny", "name": "tiny"}
HUB = {"id": "local/hub", "revision": REVISIONS[0], "systems": ["markov"]}


def contents(folder):
    """Every file, hidden ones too, with its time and content."""
    return {path: (path.stat().st_mtime_ns, hash_file(path)) for path in folder.rglob("*") if path.is_file()}


class Project:
    """Its ``outdir`` is relative, so a copy of its folder has Snakemake's notes too, and nothing to do."""

    def __init__(self, folder):
        self.folder, self.outdir, self.warm = folder, folder / "out", True
        self.config = tiny_config("", "out", dynamics={"checkpoints": [LOCAL, HUB], "seeds": [0]})
        self.config["figures"] = ["dyn02", "dyn08", "dyn13", "dyn09", "fits", "ode02"]
        self.config["dynamics"]["systems"] = ["markov", "brownian", "logistic"]
        self.environment = {"HF_HUB_CACHE": str(folder / "hub"), "HF_HUB_OFFLINE": "1"}

    def clone(self):
        """Give it a copy of the code to edit, which its commands then run. They start more slowly."""
        if "PYTHONPATH" not in self.environment:
            copy_checkout(self.folder)
            self.environment["PYTHONPATH"] = str(self.folder / "src")

    def edit(self, name, old, new):
        """Edit a file of the code."""
        self.clone()
        path = self.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def snakemake(self, *words, check=True, cwd=None, **changes):
        config, place = merge(self.config, changes), cwd or self.folder
        done = snakemake(config, *words, cwd=place, environment=self.environment, check=check, warm=self.warm)
        self.said = done.stdout
        return done

    def icldyn(self, *words, check=True):
        options = {"cwd": self.folder, "environment": self.environment, "check": check, "warm": self.warm}
        return command("icldyn", *words, **options).stdout

    def plan(self, **changes):
        return self.icldyn("plan", "--configfile", config_file(merge(self.config, changes), self.folder))

    def refused(self, *words, **changes):
        assert self.snakemake(*words, check=False, **changes).returncode == 1
        assert "Traceback" not in self.said
        assert "Finished job" not in self.said
        return self.said

    def run(self, *words, **changes):
        """Run the workflow, and list what was computed, by stage, without each file's top folder and suffix."""
        found = computed(self.outdir, lambda: self.snakemake(*words, **changes))
        assert not (found and "Nothing to be done" in self.said)
        return {
            stage: {re.sub(r"\.\w+$", "", path).partition("/")[2] or path for path in paths}
            for stage, paths in found.items()
        }

    def does_nothing(self, *words, **changes):
        return not self.run(*words, **changes) and "Nothing to be done" in self.said

    def problems(self):
        return list(Audit(self.outdir).run().problems)
