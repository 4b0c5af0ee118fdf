"""Reading the records of earlier releases. In version 1, files carry their keys in their names."""

import re
from collections.abc import Iterator
from typing import Any

from icldyn.store.records import Record, ResultsFolder, path_of

STAGES = {"observe": "read_user_series", "predict": "extract_user_series", "assess": "score_user_series"}
# Where the modules that records of version 1 name are now.
MOVED = {
    "icldyn.claims.dynamics": "icldyn.analysis.dynamics.claims",
    "icldyn.claims.ode": "icldyn.analysis.ode.claims",
    "icldyn.figures.dynamics.own": "icldyn.analysis.dynamics.overview",
    "icldyn.figures.data": "icldyn.analysis.user_series",
    "icldyn.figures": "icldyn.analysis",
}
# Earlier releases stored, under these reductions, the parts of a median that is not the row's number.
OTHERS_PARTS = re.compile("(lower|upper) end of the interquartile range: |logarithm: median")


def present_module(recorded: str) -> str:
    module = MOVED.get(recorded, recorded)
    for before, now in MOVED.items():
        module = module.replace(f"{before}.", f"{now}.")
    return module


def stage_of(record: Record) -> str:
    return str(STAGES.get(record["stage"], record["stage"]))


def params_of(record: Record) -> dict[str, Any]:
    """With the commit that was read, where an earlier release has a branch or nothing."""
    params, commit = record["params"], record["facts"].get("commit")
    return dict(params | ({"checkpoint": params["checkpoint"] | {"revision": commit}} if commit else {}))


def has_untried_precision(record: Record) -> bool:
    """Earlier releases took half precision on a GPU for any model."""
    facts, asked = record["facts"], record["params"].get("checkpoint", {}).get("dtype")
    return asked == "auto" and facts["dtype"] != "float32" and "precision_trial" not in facts


def has_unchecked_model(record: Record) -> bool:
    """Whether a release ran the model without today's checks of its weights, its first token and the fast path."""
    return "checkpoint" in record["params"] and "architecture" not in record["facts"]


def plain_path(record: Record) -> str:
    return path_of(record).replace(f"-{record['key'][:12]}", "")


def report_leftovers(folder: ResultsFolder) -> Iterator[str]:
    """Files of earlier reports, which version 1 left behind with no record."""
    if folder.manifest and folder.manifest["version"] == 1:
        report = folder.find("report/index.html")
        for file in [*folder.outdir.glob("manuscript/*.tex"), *folder.outdir.glob("report/data/*.js")]:
            name = file.relative_to(folder.outdir).as_posix()
            if re.match(rb"% Made by icldyn|icldynLoaded\(", file.read_bytes()) and name not in (report or {}).get(
                "outputs", ()
            ):
                yield name


def planned_runs(folder: ResultsFolder) -> list[dict[str, Any]]:
    """The fields of each ``Run``. Version 1 lists runs only in the records of the tables that read them."""
    if folder.manifest and "runs" in folder.manifest:
        return list(folder.manifest["runs"])
    runs: dict[str, dict[str, Any]] = {}
    for path, record in folder.records.items():
        for run in [] if folder.staleness(path) else record["params"].get("evidence", {}).get("runs", ()):
            pdfs = run.get("pdfs") or ("losses" in run and folder.record(run["losses"])["params"]["pdfs"])
            if pdfs:
                above = folder.record(run.get("losses", pdfs))["params"]
                fields = {name: value for name, value in run.items() if value not in (None, {})}
                known = {"tolerance": None, "pdfs": pdfs} | ({"series": above["series"]} if "series" in above else {})
                runs[pdfs] = known | runs.get(pdfs, {}) | fields
    return list(runs.values())
