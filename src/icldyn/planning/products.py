"""Which figures and tables a study has the data for, and what each reads."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, get_args

from icldyn.analysis.catalogue import catalogue
from icldyn.analysis.product import RunNeeds, SolverNeeds, Stored
from icldyn.analysis.rebuild import evidence_module
from icldyn.dynamics.systems import PAPER_SYSTEMS
from icldyn.errors import InputError
from icldyn.planning.forecasters import usual_baselines
from icldyn.planning.study import Study
from icldyn.store.code import SYSTEMS
from icldyn.store.runs import Run, SuiteResult, UserSeriesRun

STORED = frozenset(get_args(Stored))
Looks = dict[str, list[str]]  # each forecaster's label and colour, and "joint" if it reads several variables together
Made = tuple[str, dict[str, Any], list[str]]  # an id, the evidence, and the tasks that made it


def products(study: Study, figures: bool) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each figure, or else each plain table: its product, its files' stem, and what ``Plan.add`` needs of its task."""
    config, looks, runs = study.config, study.forecasters.looks, study.runs
    for name, (module, product) in catalogue().items():
        if figures == bool(product.path):
            continue
        if isinstance(needs := product.needs, RunNeeds):
            made = _of_runs(name, needs, runs, config.dynamics.temperature_form, looks)
        elif isinstance(needs, SolverNeeds):
            made = _of_solvers(name, needs, study.evaluations)
        else:
            suitable = [run for run in study.user_runs if run.labels_ahead or not needs.ahead]
            made = (_of_user_series(f"{name}_{run.label}", run, looks) for run in suitable)
        for identifier, evidence, inputs in made:
            stem = name if study.alone else (product.path or "figures/{id}").format(id=identifier).removesuffix(".csv")
            if f"{stem}.csv" in study.plan.tasks:
                raise InputError(
                    f"two figures or tables would be named {identifier}; rename a system, data file or checkpoint"
                )
            settings: dict[str, Any] = {"product": name, "module": module, "evidence": evidence}
            settings["settings"] = asdict(getattr(config.figure_settings, name))
            modules = [module, evidence_module(product), *[f"{SYSTEMS}:*"] * isinstance(needs, RunNeeds)]
            yield name, stem, {"settings": settings, "inputs": inputs, "modules": modules}


def _of_user_series(identifier: str, run: UserSeriesRun, looks: Looks) -> Made:
    shown = {name: looks[name] for name in (*usual_baselines("data", run.variables), *run.forecaster_scores)}
    inputs = [run.observations, run.pdfs, run.scores, *run.forecaster_scores.values()]
    return identifier, {"forecasts": asdict(run), "looks": shown}, inputs


def _of_runs(name: str, needs: RunNeeds, runs: list[Run], temperature_form: str, looks: Looks) -> Iterator[Made]:
    replayed = {run.origin for run in runs if run.replayed}
    suitable = [
        run
        for run in runs
        if (not needs.systems or run.system in needs.systems)
        and (needs.sizes or not run.other_size)
        and (needs.repeats or not run.repeat)
        and (needs.variants or not run.variant)
        and (needs.variants or needs.views or run.view == "joint")
        and (needs.baseline is None or needs.baseline in run.baselines)
        and (run.origin in replayed if needs.scope == "replay" else not run.replayed)
        and needs.accepts_sweeps_of(run)
        and all(getattr(run, name) for name in needs.having)
        and (needs.scope != "own" or run.system not in PAPER_SYSTEMS)
    ]
    if needs.scope == "several" and len({run.model for run in suitable}) < 2:
        return
    if needs.scope in ("readings", "pairs"):
        suitable = [run for run in suitable if not run.origin]
        readers = Counter((run.system, run.swept_value, run.seed) for run in suitable)
        suitable = [
            run for run in suitable if needs.scope == "readings" or readers[run.system, run.swept_value, run.seed] > 1
        ]
    first = next((run.model for run in runs if not run.sweep), None)  # it keeps the plain ids
    groups: dict[str, list[Run]] = defaultdict(list)
    for run in suitable:
        model = "" if run.model == first else f"_{run.model}"
        suffixes = {"each": model, "own": f"_{run.system}{model}", "sweep": f"_{run.sweep}"}
        suffixes |= {"parameter": f"_{run.system}{model}", "origin": "_published" * bool(run.origin)}
        groups[name + suffixes.get(needs.scope, "")].append(run)
    for identifier, group in groups.items():
        if needs.paper_shows and set(needs.paper_shows) <= {run.system for run in group}:
            group = [run for run in group if run.system in needs.paper_shows or run.system not in PAPER_SYSTEMS]
        shown = [_only(run, needs.uses) for run in group]
        evidence: dict[str, Any] = {"runs": shown}
        if "pdfs" in needs.uses:
            evidence["temperature_form"] = temperature_form
        kinds = [fields[name] for fields in shown for name in STORED if name in fields]  # each a path, or paths by name
        if named := {name for kind in kinds if isinstance(kind, dict) for name in kind}:
            evidence["looks"] = {name: look for name, look in looks.items() if name in named}
        paths = {path for kind in kinds for path in (kind.values() if isinstance(kind, dict) else [kind])}
        yield identifier, evidence, list(paths - {""})


def _only(run: Run, uses: tuple[Stored, ...]) -> dict[str, Any]:
    """A run's fields without what the product does not read, so that a change there does not redraw it."""
    fields = {
        name: value
        for name, value in vars(run).items()
        if value not in ("", {}) and (name in uses or name not in STORED)
    }
    if "baselines" not in uses and "baseline_losses" in uses and run.baselines:
        fields["baselines"] = dict.fromkeys(run.baselines, "")
    return fields if "losses" in uses else fields | {"temperature": None}


def _of_solvers(name: str, needs: SolverNeeds, evaluations: list[SuiteResult]) -> Iterator[Made]:
    groups: dict[str, list[SuiteResult]] = defaultdict(list)
    for result in evaluations:
        solver = result.solver
        shown = bool(needs.hidden) if solver.hidden else solver.equation in needs.equations and not needs.hidden
        shown &= needs.trained or not solver.model
        if shown and (needs.mixed or not solver.mixed) and (needs.controls or not solver.control):
            groups[f"{name}_{solver.equation}" if needs.hidden == "each" else name].append(result)
    for identifier, group in groups.items():
        trained = list(dict.fromkeys(e.solver.model for e in group if e.solver.model and needs.logs))
        found = [e for e in group if e.suite in needs.suites]
        if found and needs.mixed == any(e.solver.mixed for e in found):
            yield identifier, {"evaluations": [asdict(e) for e in found]}, [e.path for e in found] + trained
