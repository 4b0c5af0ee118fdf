"""What the report says and in what order, without a browser."""

from dataclasses import asdict, replace

import pytest

from icldyn.analysis.catalogue import catalogue
from icldyn.analysis.digits import rounded
from icldyn.forecasters.registry import baselines
from icldyn.report import outline, scale
from icldyn.report.better_model import model_comparisons
from icldyn.report.entries import Entry
from icldyn.report.forecasters import DESCRIPTIONS
from icldyn.store.runs import Run

RUN = Run("small", "brownian", 0, 100, 2, "full", None)


def entry(name, suffix="", runs=(RUN,)):
    _, product = catalogue()[name]
    params = {"evidence": {"runs": [asdict(run) for run in runs]}}
    return Entry(f"figures/{name}{suffix}.csv", {"params": params, "facts": {"layout": {"size": [6, 4]}}}, product)


@pytest.mark.parametrize(
    ("text", "required", "shown"),
    [
        ("4.003", "above 2 and below 4", "4.003"),
        ("1.99996", "above 2 and below 4", "1.99996"),
        ("4", "below 4", "4"),
        ("-0.1000412", "above -0.1", "-0.10004"),
        ("1.00002e-05", "below 1e-05", "1.00002e-05"),
        ("3.14159", "below 4", "3.14"),
        ("1022.65575", "below 1", "1020"),
        ("7.12058531e+18", "above 1", "7.12e+18"),
        ("inf", "below 1", "inf"),
        ("", "below 1", ""),
    ],
)
def test_a_number_has_the_digits_that_put_it_on_its_side_of_a_bound(text, required, shown):
    assert rounded(text, required) == shown


def test_a_figure_from_a_new_module_joins_its_study(monkeypatch):
    figures = [entry("dyn04"), entry("dyn09")]
    monkeypatch.setitem(catalogue(), "dyn04", ("icldyn.analysis.dynamics.studies.novel", figures[0].product))
    (chapter,) = outline.chapters([[figure] for figure in figures])
    assert chapter.groups == {"Loss against context length": [[figures[1]]], "Other figures": [[figures[0]]]}


def test_the_papers_model_comes_next_to_the_first():
    models = ["large", "published-llama2-70b", "published-llama2-13b"]
    copies = [entry("dyn18"), *(entry("dyn18", f"_{model}", [replace(RUN, model=model)]) for model in models)]
    assert [copy.subject for copy in outline.by_product(copies)["dyn18"]] == ["small", *reversed(models)]


def test_scale_counts_each_series_once_and_a_sweep_as_one():
    chain = replace(RUN, system="markov", n_states=4, digits=1, states=1500)
    runs = [RUN, replace(RUN, seed=1), chain, replace(RUN, repeat=True, origin="again.pkl", digits=3)]
    runs += [replace(RUN, model=f"step{step}", sweep="training") for step in range(3)]
    runs += [replace(RUN, model="Llama-2-13b-hf")]
    assert scale.model_scales([entry("dyn01", runs=runs), entry("dyn09", runs=runs[:2])]) == [
        scale.ModelScale("Llama-2-13b-hf", "same", 1, "1", "100", "2"),
        scale.ModelScale("small", "other", 2, "1 to 2", "100 to 1,500", "2"),
        scale.ModelScale("Sweep training (3 checkpoints)", "other", 1, "1", "100", "2"),
    ]


@pytest.mark.parametrize(
    ("a", "b", "ends", "conclusion"),
    [
        ("m-135M", "m-1.7B", ("1.04", "1.48"), "the larger model, m-1.7B, is better than m-135M"),
        ("m-135M", "m-1.7B", ("0.5", "0.9"), "the smaller model, m-135M, is better than m-1.7B"),
        ("m-135M", "m-1.7B", ("0.9", "1.48"), "neither m-135M nor m-1.7B is clearly better"),
        ("m-135M", "m-1.7B", ("", ""), "there is no interval, so m-135M and m-1.7B cannot be ranked"),
        ("mine", "m-1.7B", ("1.04", "1.48"), "m-1.7B is better than mine"),
    ],
)
def test_a_model_is_called_better_only_if_the_interval_says_so(a, b, ends, conclusion):
    chains = [replace(RUN, model=model, system="markov", n_states=4) for model in (a, b)]
    row = {"system": "markov", "a": a, "b": b, "differs": "model", "swept": "", "late_ratio": "1.2"}
    row |= {"late_ratio_lo": ends[0], "late_ratio_hi": ends[1]}
    (comparison,) = model_comparisons(entry("comparisons", runs=chains), [row, row | {"differs": "format"}])
    assert (comparison.system, comparison.conclusion) == ("Markov chain with 4 symbols", conclusion)


def test_the_forecasters_that_the_report_describes_exist():
    assert DESCRIPTIONS.keys() <= baselines().keys()
