"""No prediction depends on a later state, on another series, on an earlier call or on an unseeded generator."""

import numpy as np
import pytest
import torch
from support import ROOT, tiny_config

from icldyn import InputError
from icldyn.config.load import load_config
from icldyn.dynamics.laws import Gaussian
from icldyn.forecasters.forecast import Forecast
from icldyn.forecasters.forecaster import Forecaster
from icldyn.forecasters.own import OwnForecaster
from icldyn.forecasters.registry import baselines
from icldyn.forecasters.trial import trial_series, try_forecaster
from icldyn.study.study import Study

HEAD = "import random, functools, numpy as np, torch\nfrom scipy import stats\n"


def written(folder, setup, body):
    (folder / "lib").mkdir(exist_ok=True)
    (folder / "lib/memory.py").write_text("SEEN = []")
    (folder / "mine.py").write_text(f"{HEAD}{setup}\ndef predict(past):\n    {body}\n")
    return folder / "mine.py"


def study_with(file, model):
    return Study(load_config(tiny_config(model, file.parent / "out", dynamics={"forecasters": {"mine": str(file)}})))


@pytest.mark.parametrize(
    ("setup", "body", "fault"),
    [
        ("SEEN = []", "SEEN.append(past[-1]); return stats.norm(np.mean(SEEN), 1)", "earlier calls"),
        ("", "from lib.memory import SEEN; SEEN.append(past[-1]); return SEEN", "earlier calls"),
        ("RNG = np.random.default_rng(0)", "return RNG.normal(past[-1], 1, 1000)", "earlier calls"),
        ("H = []", "H.append(past[-1]); return np.average(H, weights=np.ones(len(past)))", "earlier calls"),
        ("FITS = {}", "return stats.norm(FITS.setdefault(len(past), past.mean()), 1)", "another series"),
        ("", "return np.random.default_rng().normal(past[-1], 1, 100_000)", "two predictions from one past"),
        ("", "return stats.norm(past[-1] + random.random(), 1)", "two predictions from one past"),
        ("", "return stats.norm(past[-1] + torch.rand(1).item(), 1)", "two predictions from one past"),
        ("WIDTH = 1 + np.random.rand()", "return stats.norm(past[-1], WIDTH)", "two predictions from one past"),
    ],
)
def test_a_cheat_is_refused_before_any_job(tmp_path, tiny_folder, setup, body, fault):
    with pytest.raises(InputError, match=f"dynamics.forecasters.mine: .*{fault}"):
        study_with(written(tmp_path, setup, body), tiny_folder)


@pytest.mark.parametrize(
    ("setup", "body"),
    [
        ("", "return np.random.default_rng(len(past)).normal(past[-1], 1, 100)"),
        ("", "return np.random.normal(past[-1], 1, 100)"),
        ("law = functools.cache(stats.norm)", "return law(past[-1], 1)"),
        ((ROOT / "examples/drift.py").read_text().replace("def predict", "def drift"), "return drift(past)"),
    ],
    ids=["seeded", "global stream", "cache", "example"],
)
def test_an_honest_one_passes(tmp_path, tiny_folder, setup, body):
    assert "forecasts/mine/brownian-seed0.h5" in study_with(written(tmp_path, setup, body), tiny_folder).files


@pytest.mark.parametrize("when", ["len(past) % 50 == 0", "len(past) > 50 and FIT == [5]"])
def test_state_that_only_a_long_series_shows_stops_the_job(tmp_path, when):
    body = f"FIT[:] = [past.mean()] if {when} else FIT; return stats.norm(FIT[0], 1)"
    file = written(tmp_path, "FIT = [5]", body)
    try_forecaster(lambda: OwnForecaster(file), chain=False)
    with pytest.raises(InputError, match="state 99: a prediction depends on earlier calls"):
        OwnForecaster(file).each_state(trial_series(False, 100))


@pytest.mark.parametrize("ahead", [0, 1])
def test_one_that_reads_a_whole_series_at_once_may_not_peek(ahead):
    class Peeking(Forecaster):
        def each_state(self, observed, first=0):
            means = np.roll(observed.centres, -ahead)[first:]
            return Forecast(Gaussian(means, np.ones(len(means))))

    with pytest.raises(InputError, match="changes with a later state"):
        try_forecaster(Peeking, chain=False)


@pytest.mark.parametrize("name", [name for name, kind in baselines().items() if "values" in kind.runs_on])
def test_the_baselines_pass(name):
    assert try_forecaster(baselines()[name], chain=False) is None


def test_chronos_3_is_kept_from_learning_across_the_prefixes_of_a_batch(tmp_path):
    from chronos.chronos3 import Chronos3Model
    from chronos.chronos3.config import Chronos3Config

    from icldyn.forecasters.time_series import Chronos

    forecasting = {"context_length": 64, "input_patch_size": 4, "output_patch_size": 4, "input_patch_stride": 4}
    config = Chronos3Config(d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2)
    config.chronos_config = forecasting | {"quantiles": [level / 10 for level in range(1, 10)], "use_reg_token": True}
    config.chronos_pipeline_class = "Chronos3Pipeline"
    torch.manual_seed(0)
    network = Chronos3Model(config)
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    network.save_pretrained(tmp_path)

    def with_its_default():
        forecaster = Chronos(str(tmp_path), "cpu")
        forecaster._predict_options = {}
        return forecaster

    with pytest.raises(InputError, match="changes with a later state"):
        try_forecaster(with_its_default, chain=False)
    try_forecaster(lambda: Chronos(str(tmp_path), "cpu"), chain=False)
