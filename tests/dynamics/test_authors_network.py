from itertools import pairwise

import numpy as np
import pytest
import torch

from icldyn.dynamics.laws import point
from icldyn.dynamics.serialisation import Scale
from icldyn.dynamics.series import Series
from icldyn.forecasters.baselines.authors_network import WIDTHS, AuthorsNetwork, Network
from icldyn.forecasters.forecast import ObservedCodes

VALUES = np.random.default_rng(0).uniform(0.1, 0.9, 30)


def test_its_rounds_are_those_of_torch_with_a_new_adam_each():
    ours = Network(0, np.float64)
    layers = [torch.nn.Linear(*shape).double() for shape in pairwise(WIDTHS)]
    for layer, start in zip(layers, ours.layers, strict=True):
        layer.load_state_dict({"weight": torch.tensor(start[:, :-1]), "bias": torch.tensor(start[:, -1])})
    theirs = torch.nn.Sequential(*[part for layer in layers for part in (layer, torch.nn.LeakyReLU())][:-1])
    for states in (20, 21):
        x, adam = torch.tensor(VALUES[:states]), torch.optim.Adam(theirs.parameters(), 1e-3)
        for _ in range(ours.train_further(VALUES[:states], most_steps=50)):
            mean, log_sigma = theirs(x[:-1, None]).T
            adam.zero_grad()
            (-torch.distributions.Normal(mean, log_sigma.exp()).log_prob(x[1:]).mean()).backward()
            adam.step()
        assert ours.predict(0.3) == pytest.approx(theirs(torch.tensor([0.3]).double()).tolist(), rel=1e-6)


def test_a_round_ends_thirty_steps_after_its_best(monkeypatch):
    network, losses = Network(0), iter([3.0, 2.0, 2.5, 1.0, *[1.0] * 100])
    monkeypatch.setattr(network, "_loss_and_gradient", lambda *_: (next(losses), 0 * network.weights))
    assert network.train_further(VALUES) == 34


def test_it_sees_only_the_past_and_answers_on_the_scaled_axis():
    def forecast(values):
        series = Series(values, np.zeros(6, int), 2, Scale(0, 1), point(values))
        return AuthorsNetwork(series, seed=0).each_state(ObservedCodes(series.codes, 2, 100)).distribution

    values = np.array([0.2, 0.8, 0.2, 0.8, 0.2, 0.8])
    whole, changed = forecast(values), forecast(np.r_[values[:4], 0.5, 0.5])
    assert np.array_equal(whole.mean[:5], changed.mean[:5])
    assert whole.mean[5] != changed.mean[5]
    assert whole.mean[5] == pytest.approx(1.5 + 7 * 0.8, abs=0.2)
