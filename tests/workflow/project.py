"""A clone with two tiny models and a small study, and what a run in it computes."""

import json
import os
import re
import sys
from pathlib import Path

from support import command, config_file, records, snakemake, tiny_config

from icldyn.audit.check import Audit
from icldyn.config.load import load_config, merge
from icldyn.running.direct import run_here
from icldyn.stages.shared.stage import plan_study
from icldyn.store.hashes import hash_file

TESTS = Path(__file__).parents[:2]
REVISIONS = ("a" * 40, "b" * 40)
LOCAL = {"id": "./tiny", "name": "tiny"}
HUB = {"id": "local/hub", "revision": REVISIONS[0], "systems": ["markov"]}


def contents(folder):
    """Every file, hidden ones too, with its time and content."""
    return {path: (path.stat().st_mtime_ns, hash_file(path)) for path in folder.rglob("*") if path.is_file()}


def run(study, target="dynamics", paths=()):
    """The target's tasks in this process, with no Snakemake. Returns the paths of those that were computed."""
    return {task.path for task in run_here(study, study.plan.needed(paths or study.outputs(target)))}


class Project:
    def __init__(self, folder):
        self.folder, self.outdir, self.warm = folder, folder / "out", True
        self.config = tiny_config("", self.outdir, dynamics={"checkpoints": [LOCAL, HUB], "seeds": [0]})
        self.config["figures"] = ["dyn02", "dyn08", "dyn13", "dyn09", "fits", "ode02"]
        self.config["dynamics"]["systems"] = ["markov", "brownian", "logistic"]
        self.environment = {
            "PYTHONPATH": str(folder / "src"),
            "HF_HUB_CACHE": str(folder / "hub"),
            "HF_HUB_OFFLINE": "1",
        }

    def edit(self, name, old, new):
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

    def in_process(self, outdir, *paths):
        """With the clone's code, and no Snakemake."""
        config = config_file(self.config | {"outdir": str(self.folder / outdir)})
        search = self.environment | {"PYTHONPATH": os.pathsep.join(map(str, [self.folder / "src", *TESTS]))}
        command("project", config, *paths, cwd=self.folder, environment=search, warm=True)

    def plan(self, **changes):
        return self.icldyn("plan", "--configfile", config_file(merge(self.config, changes)))

    def refused(self, *words, **changes):
        assert self.snakemake(*words, check=False, **changes).returncode == 1
        assert "Traceback" not in self.said
        assert "Finished job" not in self.said
        return self.said

    def run(self, *words, **changes):
        """The tasks that were computed, by stage. What was taken from the cache keeps the record of its first run."""
        stored = [*self.outdir.glob("records/**/*.json"), *self.outdir.glob(".icldyn-cache/*/*/record.json")]
        before = [(record["stage"], record["run"]) for record in (json.loads(path.read_text()) for path in stored)]
        self.snakemake(*words, **changes)
        ran = {}
        for path, record in records(self.outdir).items():
            if (record["stage"], record["run"]) not in before:
                ran.setdefault(record["stage"], set()).add(re.sub(r"\.\w+$", "", path).partition("/")[2] or path)
        assert not (ran and "Nothing to be done" in self.said)
        return ran

    def does_nothing(self, *words, **changes):
        return not self.run(*words, **changes) and "Nothing to be done" in self.said

    def problems(self):
        return list(Audit(self.outdir).run().problems)


if __name__ == "__main__":
    run(plan_study(load_config(json.loads(Path(sys.argv[1]).read_bytes())), online=True), paths=sys.argv[2:])
