"""What the report says and in what order, without a browser."""

from dataclasses import asdict, replace

import pytest

from icldyn.analysis.catalogue import catalogue
from icldyn.analysis.digits import rounded
from icldyn.report import outline, scale
from icldyn.report.entries import Entry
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
    assert scale.readers([entry("dyn01", runs=runs), entry("dyn09", runs=runs[:2])]) == [
        scale.Reader("Llama-2-13b-hf", "same", 1, "1", "100", "2"),
        scale.Reader("small", "other", 2, "1 to 2", "100 to 1,500", "2"),
        scale.Reader("Sweep training (3 checkpoints)", "other", 1, "1", "100", "2"),
    ]
