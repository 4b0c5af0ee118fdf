"""Write the manual's tables of results from ``results/reference``. ``make reference`` calls it.

A page asks for one with the lines ``<!-- table: NAME -->`` and ``<!-- end -->``, where NAME is a key of ``TABLES``.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from icldyn.analysis.intervals import ratio_of_means
from icldyn.arrays import Floats
from icldyn.forecasters.registry import YARDSTICKS, baselines
from icldyn.published.paper import EXPONENTS
from icldyn.store.atomic import write_bytes
from icldyn.store.formats.tables import Shown

DOCS = Path(__file__).parent
SMALL, LLAMA = "SmolLM2-135M", "published-llama2-13b"
NAMES = {name: kind.label for name, kind in baselines().items()} | {
    LLAMA: "LLaMA-13b",
    **{"markov": "Markov chain", "brownian": "Brownian", "gbm": "GBM", "noisy_logistic": "noisy logistic"},
    **{"logistic": "logistic", "lorenz": "Lorenz", "ou": "Ornstein-Uhlenbeck"},
    **{"gaussian_noise": "Gaussian noise", "uniform_noise": "uniform noise"},
    **{"gpt2-2l": "GPT-2, 2 layers", "gpt2-4l": "GPT-2, 4 layers", "gpt2-4l-fast": "the control `fast`"},
    **{"gpt2-12l": "GPT-2, 12 layers", "gpt2-24l": "GPT-2, 24 layers"},
    **{"euler_explicit": "explicit Euler", "euler_implicit": "implicit Euler", "rk4": "RK4"},
    **{family: f"`{family}`" for family in ("nonlinear", "noisy_linear", "lotka_volterra")},
    **{"fitted_field": "fitted vector field", "smooth_map": "smooth map"},
    **{"interpolation": "linear interpolation", "spline": "smoothing spline", "least_squares": "least squares"},
}


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(DOCS.parent / "results/reference" / f"{name}.csv")


def headline(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of each system's headline loss."""
    deterministic = rows.system.isin(["logistic", "lorenz"])
    return rows[rows.loss == deterministic.map({True: "absolute_error", False: "bhattacharyya"})]


def with_ends(column: str) -> tuple[str, str, str]:
    return column, f"{column}_lo", f"{column}_hi"


def by_seed(rows: pd.DataFrame) -> list[Floats]:
    return [np.array(parts.strip("[]").split(";"), float) for parts in rows.parts]


def shown(rows: pd.DataFrame, form: str, value: str, *ends: str) -> pd.DataFrame:
    """With the column ``cell``: a value, and its interval if there is one."""

    def cell(row: pd.Series) -> str:
        texts = [format(Shown(row[name]), form).rstrip(".") if row[name] else "0" for name in (value, *ends)]
        interval = f" [{texts[1]}, {texts[2]}]" if ends and pd.notna(row[ends[0]]) else ""
        return texts[0] + interval if pd.notna(row[value]) else ""

    return rows.assign(cell=rows.apply(cell, axis=1))


def spread(rows: pd.DataFrame, down: list[str], across: str) -> pd.DataFrame:
    """The cells as a grid, in the order in which the rows come."""
    grid = rows.pivot(index=down, columns=across, values="cell")[rows[across].unique()].reset_index()
    return rows[down].drop_duplicates().merge(grid)


def by_forecaster(rows: pd.DataFrame) -> pd.DataFrame:
    """Language models first, then Chronos, the baselines, the ideal learner and the oracle."""
    order = rows.forecaster.map(
        lambda name: (name in baselines(), name in YARDSTICKS, "best" in name, "Chronos" in name, name)
    )
    return spread(rows.loc[order.sort_values().index], ["forecaster"], "system")[["forecaster", *rows.system.unique()]]


def exponents() -> pd.DataFrame:
    fits = (
        headline(read("fits")).query("model in (@LLAMA, @SMALL)").sort_values("model", ascending=False, kind="stable")
    )
    fits = fits[fits.system.isin([system for system, _ in EXPONENTS])]
    published = pd.DataFrame([(system, f"{alpha:.5f}") for (system, _), alpha in EXPONENTS.items()])
    refit = shown(fits.query("model == @LLAMA and method == 'authors'"), ".5f", "alpha")
    ours = shown(fits.query("method == 'loglog'"), ".2f", "alpha", "lo", "hi")
    columns = [published.set_axis(["system", "cell"], axis=1).assign(fit="in the paper")]
    columns += [
        refit.assign(fit="LLaMA-13b, refit by the paper's method"),
        ours.assign(fit=ours.model.replace(NAMES) + ", log-log fit"),
    ]
    return spread(pd.concat(columns), ["system"], "fit")


def verdicts(table: str, *models: str, folder: str = ".") -> pd.DataFrame:
    rows = read(f"{folder}/claims/{table}")
    first, word = rows[rows.model == models[0]], "reading" if "dynamics" in table else "verdict"
    found = pd.DataFrame({"claim": first.claim.astype(str) + ". " + first.statement})
    for model in models:
        found[model.removesuffix("-gpt2-4l")] = rows.loc[rows.model == model, word].to_numpy()
    return found


def leaderboard(series: str) -> pd.DataFrame:
    rows = shown(
        headline(read("leaderboard")).query("series == @series and seeds > 1 and departs.isna()"), "#.2g", "late"
    )
    rows = rows[rows.system.isin([*(system for system, _ in EXPONENTS), "ou"])]
    simple = rows[rows.forecaster.isin(baselines().keys() - set(YARDSTICKS))]
    best = simple.loc[simple.groupby("system").late.idxmin()].assign(forecaster="the best baseline")
    return by_forecaster(pd.concat([rows.drop(simple.index), best]).sort_index())


def horizon() -> pd.DataFrame:
    rows = read("horizon")
    rows = rows[rows.forecaster.isin([SMALL, "Chronos-Bolt-tiny", "local_linear", "oracle"])]
    valid = shown(rows.query("measure == 'valid_steps'"), ".1f", "value", "lo", "hi")
    noisy = shown(rows.query("measure == 'cramer' and step == 5"), ".3f", "value")
    return by_forecaster(pd.concat([noisy, valid]))


def induction() -> pd.DataFrame:
    rows = read("induction/ablation").query("ablation == 'induction' and heads == 8")
    rows = rows.drop(columns="model").rename(columns={"intact": "model"}).sort_values("model", kind="stable")
    words = {
        "late_ratio": "late loss ÷ intact",
        "over_worst_control": "late loss ÷ worst control",
        "intact_alpha": "α, intact",
        "alpha": "α, ablated",
        "alpha_difference": "α, ablated minus intact",
    }
    means = shown(rows.query("quantity in ('late_ratio', 'intact_alpha', 'alpha')"), ".2f", "value")
    tests = shown(rows.query("quantity in ('over_worst_control', 'alpha_difference')"), ".2f", "value", "lo", "hi")
    cells = pd.concat([means, tests]).replace({"quantity": words})
    table = spread(cells, ["model", "system"], "quantity")[["model", "system", *words.values()]]
    lower_ends = rows.pivot(index=["model", "system"], columns="quantity", values="lo")
    matter, flatten = lower_ends.over_worst_control > 1, lower_ends.alpha_difference > 0
    verdict = np.select([matter & flatten, matter], ["carry the law", "matter"], "undecided")
    return table.join(pd.Series(verdict, lower_ends.index, name="the 8 heads"), on=["model", "system"])


def floor() -> pd.DataFrame:
    rows = read("floor/floor").query("predictor == 'model' or model == @SMALL").fillna({"form": ""})
    rows = rows.assign(who=rows.model.where(rows.predictor == "model", "ideal learner"))
    lines = {
        ("power law", "miss"): ("miss of the power law", ".2f"),
        ("ideal curve over a floor", "miss"): ("miss of the ideal curve over a floor", ".2f"),
        ("power law", "miss_ratio"): ("first miss ÷ second (above 1, the ideal curve wins)", ".2f"),
        ("power law over a floor", "miss"): ("miss of the power law over a floor", ".2f"),
        ("power law over a floor", "floor"): ("floor of that form, fitted to all contexts", ".3f"),
        ("", "late_loss"): ("late loss", ".4f"),
        ("", "bias_share"): ("share of the late loss that is bias", ".2f"),
        ("", "way_to_bigram"): ("share of the way to the bigram", ".2f"),
    }
    cells = []
    for (form, quantity), (name, digits) in lines.items():
        found = rows[(rows.form == form) & (rows.quantity == quantity)]
        cells.append(shown(found, digits, "value", "lo", "hi").assign(quantity=name))
    return spread(pd.concat(cells), ["quantity"], "who")[["quantity", SMALL, LLAMA, "ideal learner"]]


def hole() -> pd.DataFrame:
    rows = shown(read("hole/hole"), ".2f", "value", "lo", "hi")
    words = {"loss_without_hole": "loss with no hole", "loss_with_hole": "loss with the hole"}
    words |= {"skill_kept": "share of skill kept", "model": SMALL}
    return spread(rows.replace({"quantity": words, "predictor": words}), ["predictor"], "quantity")


def circle() -> pd.DataFrame:
    rows = read("circle/circle").query("states == 'away from the seam'")
    losses = shown(rows[rows.quantity.str.startswith("late_loss")], "#.2g", "value")
    slopes = shown(rows[rows.quantity.str.startswith("late_slope")], ".2f", "value")
    differences = shown(rows.query("quantity == 'slope_difference'"), ".2f", "value", "lo", "hi")
    words = {
        "late_loss_line": "late loss, line",
        "late_loss_circle": "late loss, circle",
        "late_slope_line": "late slope, line",
        "late_slope_circle": "late slope, circle",
        "slope_difference": "slope, circle minus line",
    }
    predictors = {"model": SMALL, "increments": "histogram of past steps"}
    cells = pd.concat([losses, slopes, differences]).replace({"quantity": words, "predictor": predictors})
    return spread(cells, ["predictor"], "quantity")


def ladder() -> pd.DataFrame:
    rows = shown(read("ladder/ode_ladder"), ".2g", "ratio")
    rows["cell"] = [f"{float(cell):,g}" for cell in rows.cell]
    rows["steps"] = rows.training_steps.map("{:,} steps".format)
    longest = rows[rows.stretch == rows.stretch.max()]
    return spread(rows, ["comparison"], "steps").merge(longest[["comparison", "outcome"]])


def views() -> pd.DataFrame:
    rows = shown(read("variables/comparisons").query("differs == 'view'"), ".2f", *with_ends("late_ratio"))
    return spread(rows.assign(model=rows.a.str.removesuffix(", joint")), ["model"], "system")


def variables() -> pd.DataFrame:
    rows = pd.concat([read(f"variables/parameter_changes_many{model}") for model in ("", "_SmolLM2-360M")])
    columns = {
        "model": rows.model,
        "variables": rows.swept_value.astype(str),
        "late loss": shown(rows, ".3f", "late").cell,
    }
    columns["over that of one"] = shown(rows, ".2f", *with_ends("late_ratio")).cell.where(rows.swept_value > 1, "")
    columns["α"] = shown(rows, ".2f", "alpha").cell
    columns["less that of one"] = shown(rows, ".2f", *with_ends("alpha_difference")).cell.where(
        rows.swept_value > 1, ""
    )
    return pd.DataFrame({head: cells.to_numpy() for head, cells in columns.items()})


def hidden_markov() -> pd.DataFrame:
    rows = read("variables/leaderboard").query("system in ('sticky', 'cycling') and loss == 'bhattacharyya'")
    seeds = dict(zip(zip(rows.system, rows.forecaster, strict=True), by_seed(rows), strict=True))
    ratios = [ratio_of_means(np.c_[own, seeds[system, "bigram"]]) for (system, _), own in seeds.items()]
    paired = shown(
        rows.assign(**dict(zip(with_ends("ratio"), np.transpose(ratios), strict=True))), ".2f", *with_ends("ratio")
    )
    paired = paired.assign(system=paired.system + ", over the bigram's").query("forecaster != 'bigram'")
    return by_forecaster(pd.concat([shown(rows, ".4f", "late"), paired], ignore_index=True))


def ode_errors() -> pd.DataFrame:
    rows = shown(read("ode_errors").query("equation == 'linear' and steps in (5, 10, 20, 45)"), ".1e", "median_mse")
    return spread(rows.assign(steps=rows.steps.astype(str) + " steps"), ["method"], "steps")


def paper_size_errors() -> pd.DataFrame:
    rows = read("paper_size/ode_errors").query("steps in (5, 45) and method != 'rk4'")
    columns = [
        shown(rows, ".1e", f"{average}_mse").assign(column=f"{average}, " + rows.steps.astype(str) + " steps")
        for average in ("median", "mean")
    ]
    return spread(pd.concat(columns), ["method"], "column")


def ode_hidden() -> pd.DataFrame:
    rows = read("ode_hidden").query("examples == 23 and context == 'own' and method != 'interpolation'")
    return spread(shown(rows, ".1e", "median_mse"), ["method"], "family")


TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    **{table.__name__: table for table in (exponents, horizon, ode_errors, ode_hidden)},
    **{table.__name__: table for table in (induction, floor, hole, circle, ladder)},
    **{table.__name__: table for table in (views, variables, hidden_markov, paper_size_errors)},
    "leaderboard": partial(leaderboard, "ours"),
    "leaderboard_published": partial(leaderboard, "published"),
    "claims": partial(verdicts, "dynamics", LLAMA, SMALL),
    "extended_claims": partial(verdicts, "dynamics_extended", LLAMA, SMALL),
    "ode_claims": partial(verdicts, "ode", "gpt2-4l", "gpt2-2l"),
    "paper_size_claims": partial(verdicts, "ode", "gpt2-12l", "gpt2-24l", folder="paper_size"),
    "ode_model_free_claims": partial(verdicts, "ode_model_free", "no model"),
    "ode_control_claims": partial(verdicts, "ode_controls", "gpt2-4l", "gpt2-2l", "gpt2-4l-fast"),
    "ode_hidden_claims": partial(
        verdicts, "ode_hidden", *(f"{family}-gpt2-4l" for family in ("nonlinear", "noisy_linear", "lotka_volterra"))
    ),
}


def markdown(table: pd.DataFrame) -> str:
    heads = [NAMES.get(name, name.replace("_over_", " over ")) for name in table.columns]
    rows = [
        [head if head.startswith(("θ", "α")) else head[0].upper() + head[1:] for head in heads],
        ["---"] * len(heads),
    ]
    rows += table.fillna("").replace(NAMES).to_numpy().tolist()
    text = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return re.sub(r"(?<=[ \[])-(?=\d)", "−", re.sub(r"(?<=\de[+-])0(?=\d)", "", text))


def filled(page: str) -> str:
    pattern = r"(<!-- table: (\w+) -->\n).*?(?=<!-- end -->)"
    return re.sub(pattern, lambda found: f"{found[1]}\n{markdown(TABLES[found[2]]())}\n", page, flags=re.DOTALL)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        write_bytes(path, filled(path.read_text(encoding="utf-8")).encode())
