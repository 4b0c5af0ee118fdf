"""The words that a manuscript's table prints in place of a CSV table's ids. They are the words that the figures use."""

from icldyn.analysis.dynamics.curves import LOSS_LABELS
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.studies.surrogates import LABELS as SURROGATES
from icldyn.analysis.ode.evidence import OdeEvidence
from icldyn.store.formats.tables import Row

HEADINGS = {
    "a": "A",
    "b": "B",
    "alpha": "Exponent α",
    "alpha_difference": "Difference in α",
    "context": "Examples of",
    "exponential_misfit": "Misfit of an exponential",
    "late": "Late loss",
    "late_ratio": "Ratio of late losses",
    "mean_mse": "Mean MSE",
    "median_mse": "Median MSE",
    "median_mse_45": "Median MSE at 45 grid points",
    "reading": "Verdict",
    "stable_share_outside": "Stable share outside the ranges",
}
ENDS = {"lo": "95% CI, lower", "hi": "95% CI, upper"}
FITS = {"authors": "the authors' fit", "loglog": "log-log fit"}
SERIES = {"ours": "simulated", "published": "the authors'"}
CONTEXTS = {"own": "the same equation", "other": "another equation"}
PUBLISHED_MODELS = {
    "published-llama2-13b": "LLaMA-2 13b (published)",
    "published-llama2-70b": "LLaMA-2 70b (published)",
}


def heading(column: str) -> str:
    """Give a column's heading. The ends of all intervals, such as ``lo`` and ``late_ratio_lo``, are headed alike."""
    if column in HEADINGS:
        return HEADINGS[column]
    last_word = column.rpartition("_")[2]
    return ENDS.get(last_word, column.capitalize())


def labelled(row: Row, evidence: DynamicsEvidence | OdeEvidence) -> Row:
    """Replace each id in a row by its label. A checkpoint keeps the name that the configuration gives it."""
    labels = _solver_labels(row, evidence) if isinstance(evidence, OdeEvidence) else _run_labels(row, evidence)
    return {column: labels.get(column, {}).get(text, text) for column, text in row.items()}


def _run_labels(row: Row, evidence: DynamicsEvidence) -> dict[str, dict[str, str]]:
    """Give the labels of the first study, by column and id."""
    labels = {"loss": LOSS_LABELS, "method": FITS, "series": SERIES, "surrogate": SURROGATES, "model": PUBLISHED_MODELS}
    if system := row.get("system"):
        labels["system"] = {system: evidence.title(system)}
    if forecaster := row.get("forecaster"):
        labels["forecaster"] = {forecaster: evidence.look(forecaster)[0]} | PUBLISHED_MODELS
    return labels


def _solver_labels(row: Row, evidence: OdeEvidence) -> dict[str, dict[str, str]]:
    """Give the labels of the second study, by column and id. A hidden equation's model is labelled with its family."""
    equation = next((row[column] for column in ("family", "equation") if row.get(column)), "linear")
    methods = {method: evidence.title(method, equation) for method in evidence.solvers(equation)}
    hidden = dict.fromkeys(entry.solver.equation for entry in evidence.all if entry.solver.hidden)
    families = {family: evidence.about(family)["title"] for family in hidden}
    models = {
        f"{family}-{method}": f"{evidence.title(method, family)}, on {title}"
        for family, title in families.items()
        for method in evidence.trained(family)
    }
    return {"method": methods, "model": methods | models, "family": families, "context": CONTEXTS}
