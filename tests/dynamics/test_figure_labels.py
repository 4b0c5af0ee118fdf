"""A figure says what is behind it, and what in it is not alike."""

import re

import numpy as np
import pytest
from made_up import MadeUp, any_loss, made_up_runs, same_pdf
from scipy import stats

from icldyn.analysis.catalogue import catalogue
from icldyn.analysis.dynamics.measures import loss_ratio
from icldyn.analysis.dynamics.studies.horizon import Errors
from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import SYSTEMS
from icldyn.figures import draw
from icldyn.store.formats.tables import from_csv


def build(name, runs, world=lambda _, t: any_loss(t**-0.5), evidence=MadeUp):
    product = catalogue()[name][1]
    return product.build(
        evidence(world, [run | {"baselines": {}} for run in runs if not run["other_size"]]), product.settings
    )


def texts(figure):
    """The line under the figure, and each panel's legend."""
    with draw.style():
        drawn = draw.draw("", from_csv(figure.csv()), figure.layout())
    legends = {axes.get_label(): [text.get_text() for text in axes.get_legend().get_texts()] for axes in drawn.axes}
    return drawn.get_supxlabel().replace("\n", " "), legends


def test_unlike_runs_never_share_a_panel_unmarked():
    ours = made_up_runs(3, systems=["gbm", "lorenz", "ou"])
    theirs = [
        *made_up_runs(1, systems=["gbm"], model="large", digits=2),
        *made_up_runs(3, systems=["lorenz"], model="large", departs="dt 0.334"),
        *made_up_runs(3, systems=["ou"], model="large", tolerance=None),
    ]
    figure = build("checkpoints", [*ours, *theirs])
    gbm, lorenz, ou = (SYSTEMS[name].title for name in ("gbm", "lorenz", "ou"))
    assert texts(figure)[1] == {
        f"{gbm}, 3 digits": ["m, 3 series"],
        f"{gbm}, 2 digits": ["large, 1 series"],
        lorenz: ["m, 3 series"],
        f"{lorenz}, dt 0.334": ["large, 3 series"],
        ou: ["m, 3 series", "large (partly refined), 3 series"],
    }
    assert "not comparable" in figure.layout()["remarks"][0]


def test_unlike_runs_are_ranked_apart():
    runs = [*made_up_runs(3, systems=["lorenz"])]
    runs += made_up_runs(3, systems=["lorenz"], model="large", departs="dt 0.334", tolerance=None)
    panels = {panel["name"]: panel["categories"] for panel in build("leaderboard_losses", runs).layout()["panels"]}
    assert panels == {"Lorenz system": ["m"], "Lorenz system, dt 0.334": ["large (partly refined)"]}


def test_models_are_compared_on_the_systems_that_were_simulated():
    runs = [*made_up_runs(3, systems=["ou"])]
    for model in ("large", "larger"):
        runs += made_up_runs(3, systems=["ou", "lorenz"], model=model, origin="theirs.pkl")
    assert list(texts(build("checkpoints", runs))[1]) == [SYSTEMS["ou"].title]


def test_an_interval_of_valid_steps_holds_only_possible_numbers():
    smape = np.full((4, 1, 10), 150.0)
    smape[0] = 0  # so 10, 0, 0 and 0 steps are valid, and Student's interval is 2.5 ± 8.0
    errors = Errors("m", "smape", smape, list("abcd"), [])
    assert errors.valid_time()[0] == (2.5, 0, 10)
    assert errors.at(0)[0] == (112.5, 0, 200)


@pytest.mark.parametrize(("seeds", "bands"), [(2, ""), (3, " · 95% confidence intervals")])
def test_a_band_is_defined_and_needs_three_seeds(seeds, bands):
    figure = build("dyn09", made_up_runs(seeds, systems=["brownian"]))
    assert texts(figure)[0] == f"m · {seeds} series · 1,000 states · 2 digits{bands}"
    assert any(row["kind"] == "band_lo" for row in figure.rows) == bool(bands)
    assert figure.layout()["remarks"] == []  # there is no oracle to describe


def test_the_footer_gives_ranges_and_the_caption_names_the_exceptions():
    runs = [
        *made_up_runs(2, systems=["brownian", "gbm", "logistic"]),
        *made_up_runs(1, 300, ["lorenz"], departs="rho 9"),
    ]
    gbm, lorenz = SYSTEMS["gbm"].title, SYSTEMS["lorenz"].title
    figure = build("dyn01", runs)
    assert texts(figure)[0] == "m · 1 to 2 series · 300 to 1,000 states · 2 to 3 digits · altered parameters"
    assert figure.layout()["remarks"][-4:] == [
        f"The number of series is 1 for {lorenz}, and otherwise 2.",
        f"The number of states is 300 for {lorenz}, and otherwise 1,000.",
        f"The number of digits is 3 for {gbm}, and otherwise 2.",
        f"These parameters differ from the paper's: {lorenz} (rho 9).",
    ]


def test_the_authors_model_has_its_own_name_and_many_models_are_counted():
    runs = made_up_runs(1, systems=["brownian"], model="published-llama2-13b")
    assert texts(build("dyn09", runs))[0].startswith("LLaMA-13b · ")
    models = [f"checkpoint-{step}" for step in range(8)]
    figure = build("checkpoints", [run for model in models for run in made_up_runs(1, 100, ["ou"], model)])
    assert texts(figure)[0].startswith("8 models · ")
    assert f"The models are {', '.join(models)}." in figure.layout()["remarks"]


def test_a_ratio_says_whose_loss_is_divided_by_whose():
    runs = [*made_up_runs(3, 20, ["ou"], "small"), *made_up_runs(3, 20, ["ou"], "large")]
    evidence = MadeUp(lambda _, t: any_loss(1 / t), runs)
    small, large = (evidence.curves(runs, "absolute_error") for runs in evidence.runs_of_each_model("ou"))
    _, trace = loss_ratio(small, large, 10, 20)
    assert trace.reduction.startswith("the mean absolute error of small, divided by the mean absolute error of large")


def test_figure_18_gives_each_line_one_exponent():
    figure = build("dyn18", made_up_runs(3, systems=["logistic"], model="published-llama2-13b"))
    (entry,) = texts(figure)[1]["Deterministic systems"]
    assert re.fullmatch(r"Logistic map, α = −0\.\d\d \[−0\.\d\d, −0\.\d\d\]", entry)


def test_figure_14_keeps_the_fluctuations():
    figure = build("dyn14", made_up_runs(3, systems=["logistic"]), lambda _, t: any_loss(2 + np.cos(np.pi * t)))
    drawn = [row["y"] for row in figure.rows if (row.get("series"), row["kind"]) == ("Bhattacharyya distance", "line")]
    assert (len(drawn), np.std(drawn) / np.mean(drawn)) == (1000, pytest.approx(0.5, abs=0.05))


def test_a_gaussian_truth_is_drawn_smooth():
    series = serialise(SYSTEMS["brownian"]().simulate(0), 2, 30)

    class Simulated(MadeUp):
        def series(self, run):
            return series

        def pdfs(self, run):
            return same_pdf(np.ones(100), 30)

    figure = build("dyn08", made_up_runs(1, 30, ["brownian"]), evidence=Simulated)
    x, y = np.array([(row["x"], row["y"]) for row in figure.rows if row.get("series") == "truth"]).T
    law = stats.norm(series.law.mean[-1], series.law.sigma[-1])
    between = np.linspace(*law.interval(0.999), 1000)
    assert np.abs(np.interp(between, x, y) - law.pdf(between)).max() < 0.005 * y.max()
