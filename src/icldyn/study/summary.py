"""What a workflow run says when it ends: warnings from the records of its results, and where the results are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from icldyn.analysis.dynamics.footer import MUCH_OUTSIDE
from icldyn.dynamics.own_laws import SUSPICIOUS_P_VALUE
from icldyn.dynamics.prompts import named
from icldyn.report.page import PAGE
from icldyn.store.environment import package_versions_notice
from icldyn.store.formats.tables import DisplayedNumber
from icldyn.store.records import Facts, ResultsFolder
from icldyn.store.runs import Run, UserSeriesRun
from icldyn.study.study import Study

STOPPED_MESSAGE = "the workflow stopped. What was finished is kept, and the same command goes on from there."
ROUNDING_ALLOWANCE = 1.01  # probability that is up to 1% past the tolerance causes no warning


def closing_lines(study: Study, files: list[str]) -> Iterator[str]:
    """Say what a user should know about these results, and where they are."""
    yield from _findings(study, files)
    done = f"icldyn: preset {study.config.preset} is done. The results are in {study.outdir}"
    if PAGE in files:
        yield from (f"icldyn: {line}" for line in left_out_of_report(study))
        done += f"; open {study.outdir / PAGE}"
    yield done


def left_out_of_report(study: Study) -> Iterator[str]:
    """Name the targets that the setting ``on_request`` leaves out of the report, if there are any."""
    left_out = {target for product in study.products.on_request() for target in product.targets}
    if names := [name for name in study.config.on_request if name in left_out]:
        yield (
            f"the report leaves out {', '.join(names)}. To make them, name them as targets; to have them in the "
            "report, set on_request: []"
        )


def _findings(study: Study, files: list[str]) -> Iterator[str]:
    """Report what the jobs behind these files noted in their records."""
    records = ResultsFolder(study.outdir).ancestry(files)
    facts_by_path = {path: record["facts"] for path, record in records.items()}
    runs = study.dynamics.runs
    yield from _prompt_findings([*runs, *study.data.runs], facts_by_path)
    yield from _job_warnings(facts_by_path)
    yield from _resolution_warnings(runs, facts_by_path)
    yield from _law_warnings(runs, facts_by_path)
    if notice := package_versions_notice(records.values()):
        yield f"icldyn: {notice}. They are used as they are; --forceall makes them again"


def _prompt_findings(runs: list[Run | UserSeriesRun], facts_by_path: dict[str, Facts]) -> Iterator[str]:
    """Name each model's prompt formats, and say how much of its probability went to tokens other than digits."""
    formats_by_model = defaultdict(set)
    outside_by_model = defaultdict(list)  # each series' mean probability outside the digits
    main_formats_by_system = defaultdict(set)
    for run in runs:
        facts = facts_by_path.get(run.pdfs, {})
        if "outside_digits" not in facts:
            continue
        if isinstance(run, Run) and run.format_name:
            prompt_format = run.format_name
        else:
            prompt_format = str(named(facts["prompt_format"]))
        formats_by_model[run.model].add(prompt_format)
        outside_by_model[run.model].append(facts["outside_digits"])
        if isinstance(run, Run) and not run.variant:
            main_formats_by_system[run.system_and_size].add(prompt_format)

    for model, outside in outside_by_model.items():
        formats = " and ".join(sorted(formats_by_model[model]))
        mean = DisplayedNumber(sum(outside) / len(outside))
        yield f"icldyn: {model} read the format {formats}; {mean:.1%} of its probability was not on digits"
        if max(outside) > MUCH_OUTSIDE:
            yield (
                f"Warning: {model} put a mean of {max(outside):.0%} of its probability outside the digits on one "
                "series. Its losses describe only the probability on digits; try another prompt format."
            )
    if any(len(formats) > 1 for formats in main_formats_by_system.values()):
        yield "Warning: the models read different prompts. To compare them, set dynamics.prompt_format to spaced."


def _job_warnings(facts_by_path: dict[str, Facts]) -> list[str]:
    """Repeat the models' and trainings' warnings of slow paths and fall-backs. On a cluster they are only in logs."""
    warnings = set()
    for facts in facts_by_path.values():
        # Every model's job notes the first of these facts, and every training notes the second.
        is_model_or_training = "weights_sha256" in facts or "resumed_at" in facts
        if is_model_or_training:
            for notice in facts.get("notices", ()):
                warnings.add(f"Warning: {facts.get('model', 'training')}: {notice}")
    return sorted(warnings)


def _resolution_warnings(runs: Sequence[Run], facts_by_path: dict[str, Facts]) -> Iterator[str]:
    """Warn where the bins are too coarse for the transition law, or for the temperature."""
    groups = defaultdict(list)
    for run in runs:
        if run.losses in facts_by_path and not run.repeat:
            groups[run.model, run.system, run.digits, run.tolerance].append(facts_by_path[run.losses])
    for (model, system, digits, tolerance), group in groups.items():
        unresolved = sum(facts["unresolved"] for facts in group)
        if unresolved:
            states = sum(facts["states"] for facts in group)
            yield (
                f"Warning: {model}, {system}: the true σ is under half a bin at {unresolved} of {states} states with "
                f"{digits} digits. Their loss is mostly quantisation error; more digits would lessen it."
            )
        coarse_mass = max(facts["largest_coarse_mass"] for facts in group)
        if tolerance and coarse_mass > ROUNDING_ALLOWANCE * tolerance:
            yield (
                f"Warning: {model}, {system}: at this temperature up to {coarse_mass:.2g} of a state's probability is "
                f"in coarse bins, past the tolerance of {tolerance:g}. Set dynamics.tolerance to 0."
            )


def _law_warnings(runs: Sequence[Run], facts_by_path: dict[str, Facts]) -> Iterator[str]:
    """Warn of each user's system whose ``simulate`` and ``law`` disagree."""
    systems = {
        run.system for run in runs if facts_by_path.get(run.series, {}).get("law_p_value", 1) < SUSPICIOUS_P_VALUE
    }
    for system in sorted(systems):
        yield f"Warning: {system}: its trajectories do not follow its law. Check simulate against law in its file."
