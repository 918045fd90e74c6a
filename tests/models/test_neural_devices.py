"""Device selection and random state, with mocks of `torch.cuda`."""

import pickle
import warnings
from contextlib import nullcontext
from copy import deepcopy
from unittest.mock import Mock, call

import numpy as np
import pytest
import torch

import choicebook as cb
from choicebook.explain.attributions import attribute
from choicebook.explain.baselines import baseline_at
from choicebook.explain.behaviour import elasticities, values_of_time
from choicebook.models.neural.attention import AttentionNetwork
from choicebook.models.neural.batches import train_together
from choicebook.models.neural.devices import device_note, resolve_device
from choicebook.models.neural.ensemble import NetworkEnsemble
from choicebook.models.neural.fused_adam import FusedAdam
from choicebook.models.neural.hybrid import Hybrid
from choicebook.models.neural.model import NeuralChoice, _repeatable
from choicebook.models.neural.networks import FullyConnected, Linear
from choicebook.models.neural.training import Adam, ToConvergence

CUDA_FUNCTIONS = [
    *("_lazy_init", "is_available", "device_count", "current_device", "current_stream"),
    *("get_rng_state", "set_rng_state", "manual_seed", "manual_seed_all"),
]
MODEL_FACTORIES = {
    "Adam": lambda device: NeuralChoice(FullyConnected, Adam(2), device=device),
    "L-BFGS": lambda device: NeuralChoice(Linear, ToConvergence(), device=device),
    "NetworkEnsemble": lambda device: cb.Classifier(NetworkEnsemble(epochs=1, device=device)),
    "Hybrid": lambda device: Hybrid("time + cost", steps=2, width=4, n_folds=2, device=device),
}
DRIVER_MESSAGE = "The NVIDIA driver on your system is too old."


@pytest.fixture(scope="module")
def trips():
    survey = cb.load("swissmetro", features=["AGE", "INCOME"], categorical=None)
    return cb.sample_households(survey, 400)


@pytest.fixture
def cuda(monkeypatch):
    """A mock of two working GPUs, which records every call of `CUDA_FUNCTIONS`."""
    mock = Mock()
    mock.device_count.return_value = 2
    mock.is_available.return_value = False  # keeps torch's C++ code from using a real GPU
    for name in CUDA_FUNCTIONS:
        monkeypatch.setattr(torch.cuda, name, getattr(mock, name))
    create_ones = torch.ones

    def create_mock_ones(*size, device="cpu", **options):
        if str(device).startswith("cuda"):
            return mock.run_kernel(device)
        return create_ones(*size, device=device, **options)

    monkeypatch.setattr(torch, "ones", create_mock_ones)
    return mock


@pytest.fixture
def unusable_cuda(cuda):
    """The GPUs are counted, but initialising CUDA warns and then raises."""

    def raise_driver_error(*_):
        warnings.warn(f"CUDA initialization: {DRIVER_MESSAGE}", stacklevel=1)
        raise RuntimeError(f"{DRIVER_MESSAGE}\nException raised from device_count_impl")

    for function in (cuda._lazy_init, cuda.get_rng_state, cuda.run_kernel):
        function.side_effect = raise_driver_error
    return cuda


@pytest.mark.parametrize("name", MODEL_FACTORIES)
def test_fitting_unpickling_and_predicting_on_the_cpu_make_no_cuda_call(trips, cuda, name):
    model = MODEL_FACTORIES[name]("cpu").fit(trips)
    pickle.loads(pickle.dumps(model)).predict_proba(trips)
    assert device_note("cpu") == ""
    assert cuda.mock_calls == []


def test_the_explainers_make_no_cuda_call(trips, cuda):
    model = MODEL_FACTORIES["Adam"]("cpu").fit(trips)
    attribute(model, trips, baseline_at(model, trips, "mean"), n_steps=2)
    elasticities(model, trips, "cost")
    values_of_time(model, trips)
    assert cuda.mock_calls == []


def test_train_together_on_the_cpu_makes_no_cuda_call(cuda):
    networks = [AttentionNetwork(3, width=4, seed=seed) for seed in range(2)]
    train_together(networks, torch.rand(2, 3, 5), lambda outputs: outputs.sum((1, 2)), steps=2)
    assert cuda.mock_calls == []


def test_a_gpu_that_is_not_there_falls_back_and_says_so(cuda):
    cuda.device_count.return_value = 1
    assert [resolve_device(name) for name in ("cpu", "cuda", "cuda:1")] == ["cpu", "cuda", "cpu"]
    assert device_note("cpu") == device_note("cuda") == ""
    assert "use the CPU" in device_note("cuda:1")
    with pytest.raises(cb.InputError, match="not 'gpu'"):
        resolve_device("gpu")


def test_the_note_for_an_unusable_gpu_gives_the_error_without_a_warning(unusable_cuda):
    with warnings.catch_warnings(action="error"):
        assert resolve_device("cuda") == resolve_device("cuda:1") == "cpu"
        assert device_note("cuda").endswith(f"use the CPU. RuntimeError: {DRIVER_MESSAGE}")


@pytest.mark.parametrize("name", MODEL_FACTORIES)
def test_an_unusable_gpu_gives_the_cpu_result(trips, unusable_cuda, name):
    actual, expected = (MODEL_FACTORIES[name](device).fit(trips) for device in ("cuda", "cpu"))
    assert actual.predict_proba(trips).equals(expected.predict_proba(trips))


def test_only_the_gpu_in_use_is_forked_and_seeded(cuda, monkeypatch):
    cuda.device.return_value = nullcontext()
    monkeypatch.setattr(torch.cuda, "device", cuda.device)
    with _repeatable(7, "cuda:1"):
        pass
    assert cuda.mock_calls == [
        call.get_rng_state("cuda:1"),
        call.device("cuda:1"),
        call.manual_seed(7),
        call.set_rng_state(cuda.get_rng_state.return_value, "cuda:1"),
    ]


@pytest.mark.parametrize("seed", [7, np.int64(7)])
def test_the_cpu_generator_is_seeded_and_restored(seed):
    expected = torch.rand(3, generator=torch.Generator().manual_seed(7))
    initial_state = torch.get_rng_state()
    with _repeatable(seed, "cpu"):
        assert torch.equal(torch.rand(3), expected)
    assert torch.equal(torch.get_rng_state(), initial_state)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("reference_class", "weight_decay"), [(torch.optim.Adam, 0.0), (torch.optim.AdamW, 0.3)]
)
def test_fused_adam_equals_the_torch_optimiser(reference_class, weight_decay, dtype):
    generator = torch.Generator().manual_seed(0)
    actual = [torch.randn(70, generator=generator, dtype=dtype).requires_grad_() for _ in range(2)]
    expected = deepcopy(actual)
    optimiser = FusedAdam(actual, weight_decay)
    reference = reference_class(expected, 0.01, weight_decay=weight_decay, fused=True)
    for gradient_count in (2, 1, 0, 2):
        optimiser.clear_gradients()
        reference.zero_grad()
        for parameter in (*actual[:gradient_count], *expected[:gradient_count]):
            parameter.sin().sum().backward()
        optimiser.update_parameters(0.01)
        reference.step()
    assert all(map(torch.equal, actual, expected, strict=True))


def test_an_architecture_may_have_lazy_modules(trips):
    model = NeuralChoice(lambda _: torch.nn.LazyLinear(len(trips.modes)), Adam(1, patience=None))
    assert model.fit(trips).predict_proba(trips).sum(axis=1).to_numpy() == pytest.approx(1)
