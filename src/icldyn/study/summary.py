"""What a run says when it ends."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from icldyn.analysis.dynamics.footer import MUCH_OUTSIDE
from icldyn.dynamics.own_laws import UNLIKELY
from icldyn.dynamics.prompts import named
from icldyn.report.page import PAGE
from icldyn.store.environment import other_versions
from icldyn.store.formats.tables import Shown
from icldyn.store.records import Facts, ResultsFolder
from icldyn.store.runs import Run, UserSeriesRun
from icldyn.study.study import Study

STOPPED = "the run stopped. What was finished is kept, and the same command goes on from there."


def closing_lines(study: Study, files: list[str]) -> Iterator[str]:
    """Say what the records of these files show, and where the results are."""
    yield from findings(study, files)
    done = f"icldyn: preset {study.config.preset} is done. The results are in {study.outdir}"
    if PAGE in files:
        yield from (f"icldyn: {line}" for line in left_to_own_targets(study))
        done += f"; open {study.outdir / PAGE}"
    yield done


def left_to_own_targets(study: Study) -> Iterator[str]:
    """Name what the report leaves out."""
    left = {target for product in study.products.on_request() for target in product.targets}
    if names := [name for name in study.config.on_request if name in left]:
        yield f"left to their own targets: {', '.join(names)}. With on_request: [] the report has them too"


def findings(study: Study, files: list[str]) -> Iterator[str]:
    """Say what the jobs behind these files found that a user should know."""
    records, runs = ResultsFolder(study.outdir).ancestry(files), study.dynamics.runs
    facts = {path: record["facts"] for path, record in records.items()}
    yield from _readings([*runs, *study.data.runs], facts)
    yield from _notices(facts)
    yield from _resolution(runs, facts)
    for name in sorted({run.system for run in runs if facts.get(run.series, {}).get("law_p_value", 1) < UNLIKELY}):
        yield f"Warning: {name}: its trajectories do not follow its law. Check simulate against law."
    if notice := other_versions(records.values()):
        yield f"icldyn: {notice}. They are used as they are; --forceall makes them again"


def _notices(facts: dict[str, Facts]) -> list[str]:
    """Warn of slow paths and fall-backs. On a cluster, only the jobs' logs have them otherwise."""
    ran = (found for found in facts.values() if "weights_sha256" in found or "resumed_at" in found)
    notices = {
        f"Warning: {found.get('model', 'training')}: {notice}" for found in ran for notice in found.get("notices", ())
    }
    return sorted(notices)


def _readings(runs: list[Run | UserSeriesRun], facts: dict[str, Facts]) -> Iterator[str]:
    """Name each model's prompt formats, and say how much of its probability went to other tokens."""
    by_model, first = defaultdict[str, list[Facts]](list), defaultdict(set)
    for run in runs:
        read = facts.get(run.pdfs, {})
        if "outside_digits" in read:
            name = getattr(run, "format_name", "") or str(named(read["prompt_format"]))
            by_model[run.model].append(read | {"name": name})
            if isinstance(run, Run) and not run.variant:
                first[run.system_and_size].add(name)
    for model, found in by_model.items():
        outside = sum(entry["outside_digits"] for entry in found) / len(found)
        formats = " and ".join(sorted({entry["name"] for entry in found}))
        yield f"icldyn: {model} read the format {formats}; {Shown(outside):.1%} of its probability was not on digits"
        most = max(entry["outside_digits"] for entry in found)
        if most > MUCH_OUTSIDE:
            yield (
                f"Warning: {model} put a mean of {most:.0%} of its probability outside the digits on one series. "
                "Its losses describe only the rest."
            )
    if any(len(names) > 1 for names in first.values()):
        yield "Warning: the models read different prompts. To compare them, set dynamics.prompt_format to spaced."


def _resolution(runs: Sequence[Run], by_path: dict[str, Facts]) -> list[str]:
    """Warn where the bins are too coarse for the truth, or for the temperature."""
    facts = defaultdict(list)
    for run in runs:
        if run.losses in by_path and not run.repeat:
            facts[run.model, run.system, run.digits, run.tolerance].append(by_path[run.losses])
    lines = []
    for (model, system, digits, tolerance), found in facts.items():
        if narrow := sum(entry["unresolved"] for entry in found):
            lines.append(
                f"Warning: {model}, {system}: the true σ is under half a bin at {narrow} of "
                f"{sum(entry['states'] for entry in found)} states with {digits} digits, whose loss is mostly rounding."
            )
        coarse = max(entry["largest_coarse_mass"] for entry in found)
        if tolerance and coarse > 1.01 * tolerance:
            lines.append(
                f"Warning: {model}, {system}: at this temperature up to {coarse:.2g} of a state's probability is in "
                f"coarse bins, past the tolerance of {tolerance:g}. Set dynamics.tolerance to 0."
            )
    return lines
