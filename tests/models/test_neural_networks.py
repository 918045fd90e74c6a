import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

import choicebook as cb
from choicebook.models.neural.encoding import Encoding
from choicebook.models.neural.model import NeuralChoice
from choicebook.models.neural.networks import AlternativeSpecific, FullyConnected, Linear, Monotone
from choicebook.models.neural.training import Adam, ToConvergence
from choicebook.validation.task_keys import compute_task_keys

BRIEFLY = Adam(3, patience=None)


@pytest.fixture(scope="module")
def swiss():
    whole = cb.load("swissmetro", features=["AGE", "INCOME"], categorical=None)
    return cb.sample_households(whole, 1500)


@pytest.fixture(scope="module")
def encoding(swiss):
    return Encoding.fit(swiss, ["time", "cost"])


def pairs(choose_first, n=1500, **columns):
    """Choices between a and b, whose odds depend on a's cost as `choose_first` says."""
    rng = np.random.default_rng(0)
    cost = rng.uniform(-2, 2, n)
    first = rng.random(n) < choose_first(cost)
    frame = pd.DataFrame({"mode": np.where(first, "a", "b"), "ca": cost, "cb": 0.0, **columns})
    modes = {"a": {"cost": "ca"}, "b": {"cost": "cb"}}
    return cb.load(frame, choice="mode", alternatives=modes, independent=True, features=[])


def test_the_papers_parameter_counts(encoding):
    networks = [AlternativeSpecific, FullyConnected, partial(Linear, features_in=["car"]), Monotone]
    counts = [sum(each.numel() for each in make(encoding).parameters()) for make in networks]
    assert counts == [1803, 21403, 10, 1803]


def test_a_utility_sees_only_its_own_attributes_and_the_traveller(encoding):
    torch.manual_seed(0)
    slopes = torch.autograd.functional.jacobian(AlternativeSpecific(encoding), torch.randn(1, 8))
    seen = [np.flatnonzero(row).tolist() for row in slopes[0, :, 0]]
    assert seen == [[0, 1, 6, 7], [2, 3, 6, 7], [4, 5, 6, 7]]


@pytest.mark.parametrize("seed", range(3))
def test_monotone_whatever_the_weights_and_whoever_the_traveller(encoding, seed):
    torch.manual_seed(seed)
    network = Monotone(encoding)
    for each in network.parameters():
        torch.nn.init.normal_(each, std=3)
    x = (torch.randn(2000, 8) * torch.logspace(-1, 3, 2000)[:, None]).requires_grad_()
    (slopes,) = torch.autograd.grad(network(x).sum(), x)
    assert (slopes[:, :6] < 0).all()
    assert (slopes[:, 6:] > 0).any() and (slopes[:, 6:] < 0).any()


def test_monotone_learns_a_threshold_but_not_a_taste_for_paying():
    model = NeuralChoice(partial(Monotone, falling=["cost"]), Adam(40, None, 0.03))
    step = pairs(lambda cost: np.where(cost < 0, 0.9, 0.1))
    found, cost = model.fit(step).predict_proba(step).a, step.frame.ca
    # Flat, steep, then flat again: neither convex nor concave.
    means = found.groupby(pd.cut(cost, [-2, -1.5, -0.75, 0.75, 1.5, 2])).mean().to_numpy()
    assert means[[0, 1, 3, 4]] == pytest.approx([0.9, 0.9, 0.1, 0.1], abs=0.05)
    perverse = pairs(lambda cost: np.where(cost > 0, 0.9, 0.1))
    found = model.fit(perverse).predict_proba(perverse).a
    assert np.diff(found.to_numpy()[np.argsort(perverse.frame.ca)]).max() <= 1e-12


def test_the_linear_network_is_the_logit_with_weights_and_varying_choice_sets():
    trips = cb.load("mode_canada", weight="income", features=["urban"])
    ours = NeuralChoice(Linear, ToConvergence(), attributes=["time", "cost"]).fit(trips)
    logit = cb.Logit("0 | urban | time + cost").fit(trips)
    assert ours.n_parameters_ == len(logit.coefficients_)
    found = ours.predict_proba(trips)
    pd.testing.assert_frame_equal(found, logit.predict_proba(trips), atol=0.005)
    log_likelihood = -len(trips) * cb.score(trips, found).estimate["cross_entropy"]
    assert log_likelihood == pytest.approx(logit.log_likelihood_, abs=0.01)
    assert ((found == 0) == ~trips.choice_sets.available).all(axis=None)


def test_early_stopping_watches_whole_people_and_keeps_the_best_epoch(swiss, monkeypatch):
    seen, tensors = [], Encoding.tensors

    def spy(self, trips, *args, **keys):
        seen.append(trips)
        return tensors(self, trips, *args, **keys)

    monkeypatch.setattr(Encoding, "tensors", spy)
    stopped = NeuralChoice(FullyConnected, Adam(200, 3, 0.01)).fit(swiss)
    learnt, watched = seen
    assert not set(learnt.frame.ID) & set(watched.frame.ID)
    assert len(learnt) + len(watched) == len(swiss) and stopped.epochs_ < 190
    again = NeuralChoice(FullyConnected, Adam(stopped.epochs_, None, 0.01)).fit(learnt)
    pd.testing.assert_frame_equal(stopped.predict_proba(swiss), again.predict_proba(swiss))


def test_a_fit_depends_on_its_seed_alone_and_survives_a_pickle(swiss):
    before = torch.get_rng_state()
    first, same, other = (NeuralChoice(Monotone, BRIEFLY, seed=s).fit(swiss) for s in (1, 1, 2))
    copied = pickle.loads(pickle.dumps(first))
    assert torch.equal(before, torch.get_rng_state())
    assert copied.predict_proba(swiss).equals(same.predict_proba(swiss))
    tasks = [each.predict_proba for each in (first, same, copied, other)]
    keys = [key.digest for key in compute_task_keys(tasks)]
    assert keys[0] == keys[1] == keys[2] != keys[3]


def test_cross_validation_with_categories_and_a_mode_never_chosen():
    trips = cb.sample_households(cb.load("swissmetro", keep="CHOICE != 1"), 900)
    models = {"logit": NeuralChoice(Linear, ToConvergence(), features=["GA", "WHO"])}
    found = cb.cross_validate(models, trips, cb.grouped_folds(trips, 3).first(1))
    assert 0.3 < found.scores.estimate["cross_entropy"].item() < np.log(2)
    assert found.notes == ["logit: a training fold has no trip by train."]


def test_mistakes_are_named(swiss):
    with pytest.raises(cb.InputError, match="has not been fitted"):
        NeuralChoice(Monotone).predict_proba(swiss)
    with pytest.raises(cb.InputError, match="`epochs` must be"):
        Adam(0)
    with pytest.raises(cb.InputError, match="no numeric attribute 'cost'"):
        NeuralChoice(Monotone, BRIEFLY, attributes=["time"]).fit(swiss)
    with pytest.raises(cb.InputError, match="overflowed"):
        NeuralChoice(FullyConnected, Adam(2, None, 1e30)).fit(swiss)
    with pytest.raises(cb.InputError, match="chosen mode is marked unavailable"):
        NeuralChoice(Monotone).fit(swiss.assign(CAR_AV=0))
    with pytest.raises(cb.InputError, match="`device` must be"):
        NeuralChoice(Monotone, device="tpu").fit(swiss)
