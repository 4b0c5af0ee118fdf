"""Working a figure's number out again from what ``why`` says of it: its reduction, its sources and their parts."""

import re
from functools import cache
from math import isclose

import h5py
import numpy as np
from scipy import stats
from support import table

from icldyn.analysis.rebuild import build_table
from icldyn.audit.why import explain
from icldyn.dynamics.fits import AuthorsFit, LogLogFit
from icldyn.store.records import ResultsFolder


def quartile(share):
    return lambda arrays: np.quantile(np.median(arrays, axis=0), share, method="inverted_cdf")


def exponent(fit):
    """The sources hold only the fit's window."""
    return lambda arrays: fit(np.pad(arrays, ((0, 0), (fit.window(10**6)[0], 0)))).alpha


def slope(first):
    """Of the MSE against the steps, from ``first`` on. The grids start at 5 steps."""

    def fitted(arrays):
        mse = np.median(arrays, axis=0)[first - 5 :]
        is_positive = (np.isfinite(mse) & (mse > 0)).all()
        return np.polyfit(np.log(range(first, 46)), np.log(mse), 1)[0] if is_positive else np.nan

    return fitted


# By how a reduction starts: what it makes of its sources' entries. Given one source, that is the source's part.
OF_ENTRIES = {
    r"mean (\w+( error)? (of .+ )?over these states|Bhatt|loss of|probability outside)": np.mean,
    "median over equations": lambda arrays: np.median(np.median(arrays, axis=0)),
    "log₁₀ of the median": lambda arrays: np.log10(np.median(np.median(arrays, axis=0))),
    "lower quartile": quartile(0.25),
    "upper quartile": quartile(0.75),
    "the sliced MSE": np.median,
    "all-grid slope, .* from 5 to 45 points": slope(5),
    "fine-grid slope, .* from 15 to 45 points": slope(15),
    "exponent of a power law fitted on log-log": exponent(LogLogFit()),
    r"the (state$|solution at|transition prob|learning rate|\w+ of this state|true next|true mean|network's)": np.ravel,
    "the softmax": lambda arrays: np.exp(arrays[0]),
    r"lower end of the range of 2σ": lambda pair: pair[0] - 2 * pair[1],
    r"upper end of the range of 2σ": lambda pair: pair[0] + 2 * pair[1],
}
# Where the entries alone do not tell: what it makes of the parts.
OF_PARTS = {
    "mean ": np.mean,
    "geometric mean ": stats.gmean,
}
BOUND = re.compile("(lower|upper) end of the 95% interval( over seeds)?: ")


def entries(source, stored):
    places = (place.split(":") for place in source["index"].split(","))
    index = (slice(*(int(end) if end else None for end in ends)) if len(ends) > 1 else int(ends[0]) for ends in places)
    return stored(source["file"], source["dataset"])[tuple(index)]


def rule(rules, reduction):
    return next((function for start, function in rules.items() if re.match(start, reduction)), None)


def bound(statistic, items, sign):
    """The end of a jackknife-t interval, on a linear and on a log scale."""
    whole, n = statistic(items), len(items)
    rest = np.array([statistic(np.delete(items, index, axis=0)) for index in range(n)])
    reach = sign * stats.t.ppf(0.975, n - 1) * np.sqrt(n - 1)
    return [whole + reach * rest.std(), *([whole * np.exp(reach * np.log(rest).std())] if rest.min() > 0 else [])]


def agree(given, found):
    found = float(np.ravel(found)[0])
    return isclose(given, found, rel_tol=1e-4, abs_tol=1e-12) or (np.isnan(given) and np.isnan(found))


def ratios(sources, stored):
    """Of each equation: the median over training seeds of the sources with a part, over that of the others."""
    top, bottom = ([entries(each, stored) for each in sources if (each["value"] is None) == side] for side in (0, 1))
    return np.median(top, axis=0) / np.median(bottom, axis=0)


def ratio_disagreement(value, end, words, found):
    """The sources do not say which equations are in an eighth."""
    if "some equations" in words:
        right = end or found.min() * 0.9999 <= value <= found.max() * 1.0001
    else:
        right = (value > np.median(found)) == (end[1] == "upper") if end else agree(value, np.median(found))
    return "" if right else f"the ratios do not give {value}"


def disagreement(value, reduction, sources, stored):
    """Nothing, if all agree. ``stored(file, dataset)`` gives an array. A row with parts must have a rule here."""
    end, words = BOUND.match(reduction), BOUND.sub("", reduction)
    parts = [source["value"] for source in sources if source["value"] is not None]
    if words.endswith("the ratio of MSEs"):
        return ratio_disagreement(value, end, words, ratios(sources, stored))
    statistic = rule(OF_ENTRIES, words)
    if "by the authors' method" in words:
        statistic = exponent(AuthorsFit(chain=sources[0]["index"].startswith("1:")))
    if statistic:
        items = np.array([entries(source, stored) for source in sources], dtype=float)
        if not all(agree(part, statistic(item[None])) for part, item in zip(parts, items, strict=False)):
            return f"the sources of “{reduction}” do not give {parts} by themselves"
    elif parts:
        statistic, items = rule(OF_PARTS, words), np.array(parts)
        if not statistic:
            return f"no rule for “{reduction}”"
    else:
        return ""
    found = bound(statistic, items, 1 if end[1] == "upper" else -1) if end else [statistic(items)]
    return "" if any(agree(value, each) for each in found) else f"“{reduction}” gives {found}, and not {value}"


def untraced_in(results):
    """For each figure of a results folder, the rows where ``why`` differs from the audit or from its own sources."""

    @cache
    def stored(file, dataset):
        with h5py.File(results / file) as opened:
            return opened[dataset][()]

    def faults(path, record):
        rows, rebuilt = table(results / path), build_table(record["params"], results)
        panels = rebuilt.layout()["panels"]
        up = {panel["ylabel"].replace("\n", " "): "y" for panel in panels}  # a panel may leave this to its neighbour
        axes = {panel["name"]: up | {panel["xlabel"].replace("\n", " "): "x"} for panel in panels}
        for row, expected in zip(rows, rebuilt.rows, strict=True):
            answer = explain(folder, path, rows, row)
            placed = "value" not in expected and expected["kind"] != "note"
            audited = expected.get(axes[row["panel"]][answer["quantity"]] if placed else "value")
            given, audited = (np.nan if number is None else number for number in (answer["value"], audited))
            if not agree(given, audited):
                yield row["row"], f"{given} is not {audited}"
            elif fault := disagreement(given, answer["reduction"], answer["sources"], stored):
                yield row["row"], fault

    folder = ResultsFolder(results)
    return {path: dict(faults(path, record)) for path, record in folder.records.items() if record["stage"] == "figure"}
