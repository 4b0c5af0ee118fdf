"""The tasks that make figures, tables and the report."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any, get_args

from icldyn.config.schema import Config
from icldyn.figures.catalogue import catalogue
from icldyn.figures.dynamics.evidence import Run
from icldyn.figures.ode.evidence import Evaluated
from icldyn.figures.product import Product, RunNeeds, SolverNeeds, Stored
from icldyn.figures.rebuild import evidence_module
from icldyn.locations import PACKAGE
from icldyn.pipeline.plan import Plan
from icldyn.provenance.hashes import hash_file
from icldyn.report.manuscript import TABLES, tex_path
from icldyn.report.page import DOWNLOAD_ONLY, PAGE, data_path

Made = tuple[str, dict[str, Any], list[str]]  # an id, the evidence, and the tasks that made it


def plan_products(plan: Plan, config: Config, runs: list[Run], evaluations: list[Evaluated]) -> dict[str, list[str]]:
    """Add each product that there is data for, and return the paths of its tables by its name."""
    paths: dict[str, list[str]] = {}
    for name, (module, product) in catalogue().items():
        needs, paths[name] = product.needs, []
        made = (
            _of_runs(name, needs, runs, config)
            if isinstance(needs, RunNeeds)
            else _of_solvers(name, needs, evaluations)
        )
        for identifier, evidence, inputs in made:
            settings = asdict(getattr(config.figure_settings, name))
            params = {"product": name, "module": module, "settings": settings, "evidence": evidence}
            stage, outputs = _outputs(product, identifier)
            paths[name].append(
                plan.add(stage, identifier, outputs, params, inputs, modules=[module, evidence_module(product)])
            )
    return paths


def plan_report(plan: Plan, config: Config, tables: list[str]) -> str:
    outputs = [PAGE, "manuscript/numbers.tex", *(tex_path(table) for table in tables if table in TABLES)]
    outputs += [data_path(table) for table in tables if table not in DOWNLOAD_ONLY]
    templates = {path.name: hash_file(path) for path in (PACKAGE / "report" / "templates").iterdir()}
    return plan.add(
        "report", "report", outputs, {"preset": config.preset, "tables": tables, "templates": templates}, tables
    )


def _outputs(product: Product, identifier: str) -> tuple[str, list[str]]:
    if product.path:
        return "tabulate", [product.path]
    return "figure", [f"figures/{identifier}.{suffix}" for suffix in ("csv", "png", "pdf")]


def _of_runs(name: str, needs: RunNeeds, runs: list[Run], config: Config) -> Iterator[Made]:
    replayed = {run.origin for run in runs if run.replayed}
    suitable = [
        _only(run, needs.uses)
        for run in runs
        if (not needs.systems or run.system in needs.systems)
        and (needs.sizes or not run.other_size)
        and (needs.repeats or not run.repeat)
        and (needs.baseline is None or needs.baseline in run.baselines)
        and (run.origin in replayed if needs.scope == "replay" else not run.replayed)
    ]
    models = list(dict.fromkeys(run.model for run in suitable))
    groups = {name: suitable} if len(models) > (needs.scope == "several") else {}
    if needs.scope == "each":  # the first model keeps the plain ids
        groups = {
            name if model == runs[0].model else f"{name}_{model}": [run for run in suitable if run.model == model]
            for model in models
        }
    for identifier, own in groups.items():
        evidence: dict[str, Any] = {"runs": [{k: v for k, v in asdict(run).items() if v != ""} for run in own]}
        if "pdfs" in needs.uses:
            evidence["temperature_form"] = config.dynamics.temperature_form
        files = [(run.series, run.pdfs, run.losses, run.baseline_losses, *run.baselines.values()) for run in own]
        yield identifier, evidence, [path for paths in files for path in paths if path]


def _only(run: Run, uses: tuple[Stored, ...]) -> Run:
    """A run without what the product does not read, so that a change there does not redraw it."""
    unused: dict[str, Any] = {name: "" for name in get_args(Stored) if name not in uses}
    if "baselines" in unused:
        unused["baselines"] = dict.fromkeys(run.baselines, "") if "baseline_losses" in uses else {}
    if "losses" in unused:
        unused["temperature"] = None
    return replace(run, **unused)


def _of_solvers(name: str, needs: SolverNeeds, evaluations: list[Evaluated]) -> Iterator[Made]:
    own = [e for e in evaluations if e.solver.equation in needs.equations and (needs.mixed or not e.solver.mixed)]
    trained = list(dict.fromkeys(e.solver.model for e in own if e.solver.model and needs.logs))
    own = [e for e in own if e.suite in needs.suites]
    if own and needs.mixed == any(e.solver.mixed for e in own):
        yield name, {"evaluations": [asdict(e) for e in own]}, [e.path for e in own] + trained
