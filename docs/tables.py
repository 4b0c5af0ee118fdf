"""Write the manual's tables of results, and the gallery's pictures, from ``results/reference``.

``make reference`` calls this script. A page marks each block that the script fills:

    <!-- table: NAME -->    where NAME is a key of ``TABLES``
    <!-- figure: ID -->     where ID is one of the papers' figures, such as dyn04

The block ends at the next ``<!-- end -->``.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from icldyn.analysis.catalogue import catalogue
from icldyn.analysis.intervals import ratio_of_means
from icldyn.arrays import Floats
from icldyn.forecasters.registry import YARDSTICKS, baselines
from icldyn.published.paper import EXPONENTS
from icldyn.store.atomic import write_bytes
from icldyn.store.formats.tables import DisplayedNumber

DOCS = Path(__file__).parent
REFERENCE = "../results/reference"  # as a page links to it
SMOLLM = "SmolLM2-135M"
LLAMA = "published-llama2-13b"
PAPERS_SYSTEMS = [system for system, _ in EXPONENTS]
DETERMINISTIC_SYSTEMS = ["logistic", "lorenz"]
HIDDEN_FAMILIES = ["nonlinear", "noisy_linear", "lotka_volterra"]

# What the manual calls the names in the results.
LABELS = {
    **{name: baseline.label for name, baseline in baselines().items()},
    **{family: f"`{family}`" for family in HIDDEN_FAMILIES},
    LLAMA: "LLaMA-13b",
    "pythia-160m": "Pythia-160m",
    "markov": "Markov chain",
    "brownian": "Brownian motion",
    "gbm": "GBM",
    "noisy_logistic": "noisy logistic map",
    "logistic": "logistic map",
    "lorenz": "Lorenz",
    "ou": "Ornstein-Uhlenbeck",
    "gaussian_noise": "Gaussian noise",
    "uniform_noise": "uniform noise",
    "gpt2-2l": "GPT-2, 2 layers",
    "gpt2-4l": "GPT-2, 4 layers",
    "gpt2-4l-fast": "GPT-2, the recipe `fast`",
    "gpt2-12l": "GPT-2, 12 layers",
    "gpt2-24l": "GPT-2, 24 layers",
    "euler_explicit": "explicit Euler",
    "euler_implicit": "implicit Euler",
    "rk4": "RK4",
    "fitted_field": "fitted vector field",
    "smooth_map": "smooth map",
    "interpolation": "linear interpolation",
    "spline": "smoothing spline",
    "least_squares": "least squares",
}


# Reading and arranging


def read(name: str) -> pd.DataFrame:
    """Read a table of the reference results, such as ``fits`` or ``hole/hole``."""
    return pd.read_csv(DOCS / REFERENCE / f"{name}.csv")


def of_main_loss(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows of the loss by which each system is judged."""
    is_deterministic = rows.system.isin(DETERMINISTIC_SYSTEMS)
    return rows[rows.loss == np.where(is_deterministic, "absolute_error", "bhattacharyya")]


def with_interval(column: str) -> tuple[str, str, str]:
    """Name a column and the two columns that hold its confidence interval."""
    return column, f"{column}_lo", f"{column}_hi"


def with_cells(rows: pd.DataFrame, number_format: str, value: str, *interval: str) -> pd.DataFrame:
    """Add the column ``cell``, with each row's ``value`` as text, followed by its ``interval`` if it has one."""

    def text(number: float) -> str:
        return "0" if number == 0 else format(DisplayedNumber(number), number_format).rstrip(".")

    def cell(row: pd.Series) -> str:
        if pd.isna(row[value]):
            return ""
        if not interval or pd.isna(row[interval[0]]):
            return text(row[value])
        lo, hi = interval
        return f"{text(row[value])} [{text(row[lo])}, {text(row[hi])}]"

    return rows.assign(cell=rows.apply(cell, axis=1))


def pivot(rows: pd.DataFrame, down: list[str], across: str) -> pd.DataFrame:
    """Arrange the cells in a grid, whose rows and columns keep the order in which they first appear."""
    grid = rows.pivot(index=down, columns=across, values="cell")
    grid = grid[rows[across].unique()].reset_index()
    return rows[down].drop_duplicates().merge(grid)


def by_forecaster(rows: pd.DataFrame) -> pd.DataFrame:
    """Arrange the cells with a row for each forecaster, and a column for each system."""

    def place(name: str) -> tuple[bool, bool, bool, bool, str]:
        """Sort language models first, then Chronos, the baselines, the ideal learner and the oracle."""
        return name in baselines(), name in YARDSTICKS, "best" in name, "Chronos" in name, name

    in_order = rows.loc[rows.forecaster.map(place).sort_values().index]
    grid = pivot(in_order, ["forecaster"], "system")
    return grid[["forecaster", *rows.system.unique()]]


# The first study


def exponents() -> pd.DataFrame:
    fits = of_main_loss(read("fits")).query("model in (@LLAMA, @SMOLLM) and system in @PAPERS_SYSTEMS")
    fits = fits.sort_values("model", ascending=False, kind="stable")
    printed = pd.DataFrame([{"system": system, "cell": f"{alpha:.5f}"} for (system, _), alpha in EXPONENTS.items()])
    refitted = with_cells(fits.query("model == @LLAMA and method == 'authors'"), ".5f", "alpha")
    log_log = with_cells(fits.query("method == 'loglog'"), ".2f", "alpha", "lo", "hi")
    columns = [
        printed.assign(fit="printed in the paper"),
        refitted.assign(fit="LLaMA-13b, fitted by the paper's method"),
        log_log.assign(fit=log_log.model.replace(LABELS) + ", log-log fit"),
    ]
    return pivot(pd.concat(columns), ["system"], "fit")


def verdicts(table: str, *models: str, folder: str = ".") -> pd.DataFrame:
    """List a table's claims, with a column of verdicts for each model."""
    rows = read(f"{folder}/claims/{table}")
    # The first study's column "reading" also says whether a finding carries over to a model that is not the paper's.
    verdict_column = "reading" if "dynamics" in table else "verdict"
    claims = rows[rows.model == models[0]]
    grid = pd.DataFrame({"claim": claims.claim.astype(str) + ". " + claims.statement})
    for model in models:
        heading = model.removesuffix("-gpt2-4l")  # a solver of hidden equations goes by its family
        grid[heading] = rows.loc[rows.model == model, verdict_column].to_numpy()
    return grid


def leaderboard(series: str) -> pd.DataFrame:
    """Show the late losses on ``ours`` or the ``published`` series, with only the best of the simple baselines."""
    rows = of_main_loss(read("leaderboard")).query("series == @series and seeds > 1 and departs.isna()")
    rows = with_cells(rows[rows.system.isin([*PAPERS_SYSTEMS, "ou"])], "#.2g", "late")
    simple = rows[rows.forecaster.isin(baselines().keys() - set(YARDSTICKS))]
    best = simple.loc[simple.groupby("system").late.idxmin()].assign(forecaster="the best baseline")
    others = rows.drop(simple.index)
    return by_forecaster(pd.concat([others, best]).sort_index())


def horizon() -> pd.DataFrame:
    rows = read("horizon")
    rows = rows[rows.forecaster.isin([SMOLLM, "Chronos-Bolt-tiny", "local_linear", "oracle"])]
    distances = with_cells(rows.query("measure == 'cramer' and step == 5"), ".3f", "value")
    valid_steps = with_cells(rows.query("measure == 'valid_steps'"), ".1f", "value", "lo", "hi")
    distances["system"] = distances.system.replace(LABELS) + ": distance"
    valid_steps["system"] = valid_steps.system.replace(LABELS) + ": valid steps"
    return by_forecaster(pd.concat([distances, valid_steps]))


# Our own questions


def induction() -> pd.DataFrame:
    headings = {
        "late_ratio": "late loss ÷ the intact model's",
        "over_worst_control": "late loss ÷ the worst control's",
        "intact_alpha": "α, intact",
        "alpha": "α, ablated",
        "alpha_difference": "α, ablated minus intact",
    }
    rows = read("induction/ablation").query("ablation == 'induction' and heads == 8")
    rows = rows.assign(model=rows.intact).sort_values("model", kind="stable")
    is_tested = rows.quantity.isin(["over_worst_control", "alpha_difference"])
    described = with_cells(rows[~is_tested], ".2f", "value")
    tested = with_cells(rows[is_tested], ".2f", "value", "lo", "hi")
    cells = pd.concat([described, tested]).replace({"quantity": headings})
    grid = pivot(cells, ["model", "system"], "quantity")[["model", "system", *headings.values()]]

    lower_ends = rows.pivot(index=["model", "system"], columns="quantity", values="lo")
    raises_the_loss = lower_ends.over_worst_control > 1
    flattens_the_curve = lower_ends.alpha_difference > 0
    conditions = [raises_the_loss & flattens_the_curve, raises_the_loss]
    verdict = np.select(conditions, ["carry the scaling law", "matter"], "inconclusive")
    return grid.join(pd.Series(verdict, lower_ends.index, name="the 8 heads"), on=["model", "system"])


def floor() -> pd.DataFrame:
    rows = read("floor/floor").query("predictor == 'model' or model == @SMOLLM").fillna({"form": ""})
    rows = rows.assign(learner=rows.model.where(rows.predictor == "model", "ideal learner"))
    lines = [
        ("power law", "miss", ".2f", "miss of the power law"),
        ("ideal curve over a floor", "miss", ".2f", "miss of the ideal curve plus a floor"),
        ("power law", "miss_ratio", ".2f", "the first miss ÷ the second (above 1, the ideal curve wins)"),
        ("power law over a floor", "miss", ".2f", "miss of the power law plus a floor"),
        ("power law over a floor", "floor", ".3f", "floor of that form, fitted to all contexts"),
        ("", "late_loss", ".4f", "late loss"),
        ("", "bias_share", ".2f", "share of the late loss that is bias"),
        ("", "way_to_bigram", ".2f", "place between the unigram (0) and the bigram (1)"),
    ]
    cells = []
    for form, quantity, number_format, label in lines:
        line = rows[(rows.form == form) & (rows.quantity == quantity)]
        cells.append(with_cells(line, number_format, "value", "lo", "hi").assign(quantity=label))
    return pivot(pd.concat(cells), ["quantity"], "learner")[["quantity", SMOLLM, LLAMA, "ideal learner"]]


def hole() -> pd.DataFrame:
    headings = {
        "loss_without_hole": "loss with no hole",
        "loss_with_hole": "loss with the hole",
        "skill_kept": "share of skill kept",
    }
    cells = with_cells(read("hole/hole"), ".2f", "value", "lo", "hi")
    cells = cells.replace({"quantity": headings, "predictor": {"model": SMOLLM}})
    return pivot(cells, ["predictor"], "quantity")


def circle() -> pd.DataFrame:
    headings = {
        "late_loss_line": "late loss, line",
        "late_loss_circle": "late loss, circle",
        "late_slope_line": "late slope, line",
        "late_slope_circle": "late slope, circle",
        "slope_difference": "late slope, circle minus line",
    }
    predictors = {"model": SMOLLM, "increments": "histogram of past steps"}
    rows = read("circle/circle").query("states == 'away from the seam'")
    losses = with_cells(rows[rows.quantity.str.startswith("late_loss")], "#.2g", "value")
    slopes = with_cells(rows[rows.quantity.str.startswith("late_slope")], ".2f", "value")
    differences = with_cells(rows.query("quantity == 'slope_difference'"), ".2f", "value", "lo", "hi")
    cells = pd.concat([losses, slopes, differences]).replace({"quantity": headings, "predictor": predictors})
    return pivot(cells, ["predictor"], "quantity")


def ladder() -> pd.DataFrame:
    rows = with_cells(read("ladder/ode_ladder"), ".2g", "ratio")
    rows["cell"] = [f"{float(cell):,g}" for cell in rows.cell]  # 2,000 in place of 2e+03
    rows["training"] = rows.training_steps.map("{:,} training steps".format)
    longest = rows[rows.stretch == rows.stretch.max()]
    return pivot(rows, ["comparison"], "training").merge(longest[["comparison", "outcome"]])


# Several variables


def views() -> pd.DataFrame:
    rows = read("variables/comparisons").query("differs == 'view'")
    cells = with_cells(rows, ".2f", *with_interval("late_ratio"))
    return pivot(cells.assign(model=cells.a.str.removesuffix(", joint")), ["model"], "system")


def variables() -> pd.DataFrame:
    files = ["variables/parameter_changes_many", "variables/parameter_changes_many_SmolLM2-360M"]
    rows = pd.concat(map(read, files), ignore_index=True)
    has_several = rows.swept_value > 1
    ratios = with_cells(rows, ".2f", *with_interval("late_ratio")).cell
    differences = with_cells(rows, ".2f", *with_interval("alpha_difference")).cell
    return pd.DataFrame(
        {
            "model": rows.model,
            "variables": rows.swept_value.astype(str),
            "late loss": with_cells(rows, ".3f", "late").cell,
            "late loss ÷ that with one variable": ratios.where(has_several, ""),
            "α": with_cells(rows, ".2f", "alpha").cell,
            "α minus that with one variable": differences.where(has_several, ""),
        }
    )


def hidden_markov() -> pd.DataFrame:
    def losses_by_seed(row: pd.Series) -> Floats:
        return np.array(row.parts.strip("[]").split(";"), float)

    def ratio_to_bigram(row: pd.Series) -> pd.Series:
        pairs = np.column_stack([losses_by_seed(row), losses_by_seed(bigrams.loc[row.system])])
        return pd.Series(ratio_of_means(pairs), index=with_interval("paired"))

    rows = read("variables/leaderboard").query("system in ('sticky', 'cycling') and loss == 'bhattacharyya'")
    bigrams = rows.query("forecaster == 'bigram'").set_index("system")
    others = rows.query("forecaster != 'bigram'")
    others = others.join(others.apply(ratio_to_bigram, axis=1))
    losses = with_cells(rows, ".4f", "late")
    ratios = with_cells(others, ".2f", *with_interval("paired"))
    losses["system"] += ": late loss"
    ratios["system"] += ": late loss ÷ the bigram's"
    return by_forecaster(pd.concat([losses, ratios], ignore_index=True))


# The second study


def ode_errors() -> pd.DataFrame:
    rows = read("ode_errors").query("equation == 'linear' and steps in (5, 10, 20, 45)")
    cells = with_cells(rows, ".1e", "median_mse")
    return pivot(cells.assign(grid=cells.steps.astype(str) + " grid points"), ["method"], "grid")


def paper_size_errors() -> pd.DataFrame:
    rows = read("paper_size/ode_errors").query("steps in (5, 45) and method != 'rk4'")
    columns = []
    for average in ("median", "mean"):
        cells = with_cells(rows, ".1e", f"{average}_mse")
        columns.append(cells.assign(heading=f"{average}, " + rows.steps.astype(str) + " grid points"))
    return pivot(pd.concat(columns), ["method"], "heading")


def ode_hidden() -> pd.DataFrame:
    rows = read("ode_hidden").query("examples == 23 and context == 'own' and method != 'interpolation'")
    return pivot(with_cells(rows, ".1e", "median_mse"), ["method"], "family")


TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "exponents": exponents,
    "claims": partial(verdicts, "dynamics", LLAMA, SMOLLM),
    "extended_claims": partial(verdicts, "dynamics_extended", LLAMA, SMOLLM),
    "leaderboard": partial(leaderboard, "ours"),
    "leaderboard_published": partial(leaderboard, "published"),
    "horizon": horizon,
    "induction": induction,
    "floor": floor,
    "hole": hole,
    "circle": circle,
    "ladder": ladder,
    "views": views,
    "variables": variables,
    "hidden_markov": hidden_markov,
    "ode_errors": ode_errors,
    "paper_size_errors": paper_size_errors,
    "ode_hidden": ode_hidden,
    "ode_claims": partial(verdicts, "ode", "gpt2-4l", "gpt2-2l"),
    "paper_size_claims": partial(verdicts, "ode", "gpt2-12l", "gpt2-24l", folder="paper_size"),
    "ode_model_free_claims": partial(verdicts, "ode_model_free", "no model"),
    "ode_control_claims": partial(verdicts, "ode_controls", "gpt2-4l", "gpt2-2l", "gpt2-4l-fast"),
    "ode_hidden_claims": partial(verdicts, "ode_hidden", *(f"{family}-gpt2-4l" for family in HIDDEN_FAMILIES)),
}


# Writing the blocks


def table_block(name: str) -> str:
    """Write one of the ``TABLES`` as Markdown."""

    def heading(column: str) -> str:
        label = LABELS.get(column, column)
        return label if label.startswith("α") else label[0].upper() + label[1:]

    table = TABLES[name]()
    body = table.fillna("").replace(LABELS).to_numpy().tolist()
    lines = [list(map(heading, table.columns)), ["---"] * len(table.columns), *body]
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    text = re.sub(r"(?<=\de[+-])0(?=\d)", "", text)  # 1e-05 becomes 1e-5
    return re.sub(r"(?<=[ \[])-(?=\d)", "−", text)  # a hyphen before a number becomes a minus sign


def figure_block(name: str) -> str:
    """Write a figure's entry in the gallery: its title, its picture, and links to its numbers and to other models."""
    _, product = catalogue()[name]
    number = int(name.removeprefix("dyn").removeprefix("ode"))
    links = {
        "The plotted numbers": f"{REFERENCE}/figures/{name}.csv",
        "The same figure for LLaMA-13b": f"{REFERENCE}/figures/{name}_{LLAMA}.png",
        "The same figure for 12 and 24 layers": f"{REFERENCE}/paper_size/figures/{name}.png",
    }
    existing = [f"[{text}]({path})" for text, path in links.items() if (DOCS / path).exists()]
    return (
        f"### Figure {number}. {product.title}\n\n"
        f"![{product.title}]({REFERENCE}/figures/{name}.png)\n\n"
        f"{' · '.join(existing)}\n"
    )


def filled(page: str) -> str:
    """Give the text of a page with each of its marked blocks written anew."""

    def block(marked: re.Match[str]) -> str:
        write = table_block if marked["kind"] == "table" else figure_block
        return f"{marked['marker']}\n{write(marked['name'])}\n"

    pattern = r"(?P<marker><!-- (?P<kind>table|figure): (?P<name>\w+) -->\n).*?(?=<!-- end -->)"
    return re.sub(pattern, block, page, flags=re.DOTALL)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        write_bytes(path, filled(path.read_text(encoding="utf-8")).encode())
