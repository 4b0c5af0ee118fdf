import numpy as np
import pytest
import scoringrules
import torch
from huggingface_hub import snapshot_download
from scipy import stats

from icldyn import InputError
from icldyn.dynamics.laws import point
from icldyn.dynamics.losses import Target, crps
from icldyn.dynamics.pdfs import Bins
from icldyn.forecasters.forecast import ObservedCodes
from icldyn.forecasters.own import OwnForecaster
from icldyn.forecasters.quantiles import from_quantiles
from icldyn.study.forecasters import REVISIONS

EDGES = np.linspace(0, 10, 101)
SERIES = ObservedCodes(np.array([20, 45, 70, 33, 61]), 2, 100)


def own(tmp_path, body, head=""):
    file = tmp_path / "mine.py"
    file.write_text(f"import sys, numpy as np; from scipy import stats\n{head}\ndef predict(past):\n    {body}\n")
    return OwnForecaster(file)


@pytest.mark.parametrize(
    ("answer", "gap"),
    [
        ("stats.norm(past[-1], 0.4)", 1e-9),
        ("stats.Normal(mu=past[-1], sigma=0.4)", 1e-9),
        ("stats.norm(past[-1:], 0.4)", 1e-9),
        ("np.random.normal(past[-1], 0.4, (40_000, 1))", 0.01),
        ("list(stats.norm(past[-1], 0.4).rvs(40_000))", 0.01),
    ],
)
def test_a_distribution_or_samples_go_on_the_bins(tmp_path, answer, gap):
    found, again = (own(tmp_path, f"return {answer}").each_state(SERIES).on_codes(2) for _ in range(2))
    assert found[1:] == pytest.approx(np.diff(stats.norm.cdf(EDGES, SERIES.centres[:-1, None], 0.4)), abs=gap + 1e-6)
    assert (found == again).all()


def test_a_number_is_a_point_and_one_off_the_axis_falls_in_the_nearest_bin(tmp_path):
    found = own(tmp_path, "return 4 * past[-1] - 10").each_state(SERIES).on_codes(2)[1:]
    assert (found.max(axis=1) == 1).all()
    assert found.argmax(axis=1).tolist() == [0, 82, 99, 34]


@pytest.mark.parametrize("answer", ["past", "stats.rv_discrete(values=([0, 2], [1 / 3, 2 / 3]))"])
def test_a_chain_is_given_and_predicted_as_symbols(tmp_path, answer):
    chain = ObservedCodes(np.array([2, 0, 2, 1]), 1, 3, chain=True)
    found = own(tmp_path, f"assert past.dtype.kind == 'i'; return {answer}").each_state(chain).on_codes(1)
    assert found[3, :4] == pytest.approx([1 / 3, 0, 2 / 3, 0])


@pytest.mark.parametrize("chain", [False, True])
def test_it_is_given_a_past_that_leads_nowhere_else_and_that_it_may_spoil(tmp_path, chain):
    observed = ObservedCodes(np.array([2, 0, 2, 1]), 1, 10, chain)
    body = "assert past.base is None; SEEN.append(past.tolist()); past[:] = 9; return 1"
    forecaster = own(tmp_path, body, "SEEN = []")
    forecaster.each_state(observed)
    states = [code + 0.5 * (not chain) for code in (2, 0, 2)]
    assert forecaster._predict.__globals__["SEEN"] == [states[:1], states[:2], states]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("1 / 0", "mine.py, line 4: ZeroDivisionError"),
        ("sys.exit()", "mine.py, line 4: SystemExit"),
        ("None", "not None"),
        ("'high'", "not numbers"),
        ("True", "not numbers"),
        ("[]", "at least one"),
        ("[1, np.nan]", "finite"),
        ("np.ones((5, 2))", "one row"),
        ("[1, [2, 3]]", "samples of one number"),
        ("stats.norm(5, -1)", "CDF is not valid"),
        ("stats.norm(np.nan, 1)", "CDF is not valid"),
        ("stats.norm([4, 5], 1)", "several numbers"),
        ("stats.multivariate_normal([4, 5])", "several numbers"),
        ("1e9", "far off the axis"),
    ],
)
def test_nonsense_is_named_with_its_state(tmp_path, answer, message):
    with pytest.raises(InputError, match=f"state 3: .*{message}"):
        own(tmp_path, f"return past if len(past) < 3 else {answer}").each_state(SERIES)


@pytest.mark.parametrize(("head", "message"), [("LABEL = '=1+1'", "LABEL"), ("COLOUR = 'reddish'", "COLOUR")])
def test_a_look_that_cannot_be_drawn_is_refused(tmp_path, head, message):
    with pytest.raises(InputError, match=message):
        own(tmp_path, "return past", head)


def test_the_quantiles_of_a_normal_law_give_it_back_and_others_keep_their_places():
    levels = np.arange(1, 10) / 10
    (normal,) = from_quantiles(levels, stats.norm(5, 0.7).ppf(levels)[None, ::-1], EDGES)
    assert normal == pytest.approx(np.diff(stats.norm(5, 0.7).cdf(EDGES)), rel=1e-3)
    skewed, tied, off = from_quantiles(
        levels, np.array([[3, 3.1, 3.2, 3.3, 3.5, 4, 4.5, 5, 6], [2.05] * 9, [40] * 9]), EDGES
    )
    assert skewed.cumsum()[[29, 34, 59]] == pytest.approx([0.1, 0.5, 0.9], abs=0.002)
    assert (tied[20], off[99]) == (1, 1)


def test_crps_is_that_of_scoringrules():
    observed, start = np.array([4.63, 1.5, 8.49]), np.r_[0:30:10, 30:70, 70:100:10]  # coarse bins at both ends
    bins = Bins(np.r_[start, start + 100, start + 200], np.tile(np.diff(np.r_[start, 100]), 3), 2)
    target = Target(bins, point(observed), (10 * observed).astype(int), observed)
    normal = bins.gather(np.tile(np.diff(stats.norm(5, 0.5).cdf(EDGES)), (3, 1)))
    assert crps(normal, target) == pytest.approx(scoringrules.crps_normal(observed, 5.0, 0.5), abs=1e-3)
    flat = bins.gather(np.tile((np.arange(100) >= 10) & (np.arange(100) < 80), (3, 1)) / 70)
    assert crps(flat, target) == pytest.approx(scoringrules.crps_uniform(observed, 1.0, 8.0), rel=1e-9)


@pytest.mark.parametrize("model", REVISIONS)
def test_chronos_predicts_each_state_as_its_own_pipeline_does_from_that_past_alone(model):
    from chronos import BaseChronosPipeline

    from icldyn.forecasters.time_series import Chronos

    folder = snapshot_download(model, revision=REVISIONS[model])
    observed = ObservedCodes((50 + 30 * np.sin(np.arange(40) / 2)).astype(int), 2, 100)
    forecaster, pipeline = Chronos(folder, "cpu"), BaseChronosPipeline.from_pretrained(folder)
    forecast = forecaster.each_state(observed)
    for state in (3, 20, 39):
        past = [torch.tensor(observed.centres[:state], dtype=torch.float32)]
        expected = pipeline.predict_quantiles(past, 4, [0.1, 0.5, 0.9])[0][0].reshape(4, 3).numpy()
        stored = np.interp([0.1, 0.5, 0.9], forecast.extras["levels"], forecast.extras["quantiles"][state - 1])
        assert stored == pytest.approx(expected[0], abs=1e-3)
    below = np.interp(expected[0], EDGES[1:], forecast.on_codes(2)[39].cumsum())
    assert below == pytest.approx([0.1, 0.5, 0.9], abs=0.05)
    ahead = forecaster.ahead(observed.before(39), 4, 32, np.random.default_rng(0))
    assert ahead.medians(2) == pytest.approx(expected[:, 1], abs=0.11)
