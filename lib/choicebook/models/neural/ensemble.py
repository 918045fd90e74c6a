"""Several small networks, trained side by side as one stack of weights."""

from itertools import pairwise
from math import sqrt

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor

from choicebook.errors import InputError
from choicebook.models.neural.devices import resolve_device
from choicebook.models.neural.fused_adam import FusedAdam

Layers = list[tuple[Tensor, Tensor]]  # weights (networks, in, out) and biases (networks, 1, out)

_WARM_UP = 0.1  # the share of the steps over which the rate rises
_ROWS_AT_ONCE = 4096


class NetworkEnsemble(ClassifierMixin, BaseEstimator):
    """A classifier that averages the utilities of networks with their own starts and batches.

    It trains for a set number of epochs, so it never splits the rows and cannot part a household.
    `decay` is the share of each weight lost in an epoch at the full rate. With `anneal` the rate
    falls to zero by the last step. Scale the inputs first.
    """

    def __init__(
        self,
        n_networks: int = 4,
        hidden: tuple[int, ...] = (64, 64),
        epochs: int = 12,
        learning_rate: float = 0.004,
        decay: float = 0.2,
        anneal: bool = True,
        device: str = "cpu",
        random_state: int = 0,
    ) -> None:
        self.n_networks, self.hidden, self.epochs = n_networks, hidden, epochs
        self.learning_rate, self.decay, self.anneal = learning_rate, decay, anneal
        self.device, self.random_state = device, random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> NetworkEnsemble:
        """Train all the networks, for `epochs` passes through the rows."""
        self._check_settings()
        x, y = validate_data(self, X, y, dtype=np.float32, order="C")
        self.classes_, chosen = np.unique(y, return_inverse=True)
        weights = _mean_of_one(sample_weight, len(x))
        device = resolve_device(self.device)
        # A generator each, so that a network is the same whatever the size of its ensemble.
        randoms = np.random.default_rng(self.random_state).spawn(self.n_networks)
        layers = _starting_layers([x.shape[1], *self.hidden, len(self.classes_)], randoms, device)
        rows = (torch.tensor(values, device=device) for values in (x, chosen, weights))
        self._train(layers, randoms, *rows)
        self.layers_ = [(weight.detach().cpu(), bias.detach().cpu()) for weight, bias in layers]
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """A row a trip, a column for each of `classes_`."""
        check_is_fitted(self)
        x = torch.tensor(validate_data(self, X, dtype=np.float32, order="C", reset=False))
        utilities = [
            _utilities(self.layers_, part.expand(self.n_networks, -1, -1)).mean(dim=0)
            for part in x.split(_ROWS_AT_ONCE)
        ]
        return torch.cat(utilities).double().softmax(dim=1).numpy()

    def predict(self, X: ArrayLike) -> NDArray:
        """The likeliest class of each row."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _check_settings(self) -> None:
        if min(self.n_networks, self.epochs, *self.hidden) < 1:
            raise InputError("`n_networks`, `epochs` and each of `hidden` must be at least 1.")
        if not (self.learning_rate > 0 and 0 <= self.decay < 1):
            raise InputError("`learning_rate` must be positive, and `decay` from 0 to below 1.")

    def _train(
        self,
        layers: Layers,
        randoms: list[np.random.Generator],
        x: Tensor,
        chosen: Tensor,
        weights: Tensor,
    ) -> None:
        # √n batches of √n rows: one setting then suits small surveys and large.
        n_batches = round(sqrt(len(x)))
        matrices, biases = zip(*layers, strict=True)
        shrinkage = self.decay / (self.learning_rate * n_batches)
        optimisers = FusedAdam(matrices, weight_decay=shrinkage), FusedAdam(biases)
        for rates in self._rates(n_batches):
            orders = np.stack([random.permutation(len(x)) for random in randoms])
            batches = torch.tensor(orders, device=x.device).tensor_split(n_batches, dim=1)
            for batch, rate in zip(batches, rates.tolist(), strict=True):
                rows = batch.flatten()
                inputs = x.index_select(0, rows).view(*batch.shape, -1)
                logs = _utilities(layers, inputs).flatten(0, 1).T.log_softmax(dim=0)
                at_choice = logs.gather(0, chosen.index_select(0, rows)[None])[0]
                loss = at_choice @ weights.index_select(0, rows) / -batch.shape[1]
                loss.backward()
                for optimiser in optimisers:
                    optimiser.update_parameters(rate)
                    optimiser.clear_gradients()

    def _rates(self, n_batches: int) -> NDArray[np.float64]:
        """The learning rate of each step, as (epochs, batches)."""
        steps = self.epochs * n_batches
        progress = (np.arange(steps) + 0.5) / steps
        shares = np.interp(progress, [0, _WARM_UP, 1], [0, 1, 0 if self.anneal else 1])
        return self.learning_rate * shares.reshape(self.epochs, n_batches)


def _utilities(layers: Layers, x: Tensor) -> Tensor:
    """From (networks, rows, inputs) to (networks, rows, modes)."""
    *hidden, (last_weight, last_bias) = layers
    for weight, bias in hidden:
        x = torch.nn.functional.silu(torch.baddbmm(bias, x, weight))
    return torch.baddbmm(last_bias, x, last_weight)


def _starting_layers(widths: list[int], randoms: list[np.random.Generator], device: str) -> Layers:
    layers = []
    for n_in, n_out in pairwise(widths):
        drawn = np.stack([random.uniform(-1, 1, (n_in, n_out)) for random in randoms]) / sqrt(n_in)
        weight = torch.tensor(drawn, dtype=torch.float32, device=device, requires_grad=True)
        bias = torch.zeros(len(randoms), 1, n_out, device=device, requires_grad=True)
        layers.append((weight, bias))
    return layers


def _mean_of_one(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.float32]:
    weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    if weights.shape != (n_rows,) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise InputError("Give one finite weight a row, none negative and not all zero.")
    return (weights / weights.mean()).astype(np.float32)
