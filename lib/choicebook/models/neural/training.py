"""Maximising a network's weighted log-likelihood."""

from copy import deepcopy
from dataclasses import dataclass, replace
from math import inf
from numbers import Integral

import torch
from torch import Tensor, nn

from choicebook.errors import InputError
from choicebook.models.neural.encoding import Tensors
from choicebook.models.neural.fused_adam import FusedAdam

RIDGE = 0.01  # keeps a logit finite when a mode is never chosen; too slight to show otherwise


def among_available(utilities: Tensor, available: Tensor) -> Tensor:
    """Utilities of which a softmax gives an unavailable alternative nothing."""
    return utilities.masked_fill(~available, -inf)


def cross_entropy(network: nn.Module, data: Tensors) -> Tensor:
    utilities = among_available(network(data.x), data.available)
    losses = nn.functional.cross_entropy(utilities, data.chosen, reduction="none")
    return losses @ data.weights / len(losses)


@dataclass(frozen=True)
class Adam:
    """Gradient descent on shuffled batches.

    With `patience`, it stops when that many epochs have not improved the score on some held-out
    households, and goes back to the best epoch.
    """

    epochs: int = 300
    patience: int | None = 20
    learning_rate: float = 0.003
    batch_size: int = 256

    def __post_init__(self) -> None:
        counts = {"epochs": self.epochs, "batch_size": self.batch_size}
        for name, count in (counts | ({"patience": self.patience} if self.watches else {})).items():
            if not isinstance(count, Integral) or count < 1:
                raise InputError(f"`{name}` must be a whole number from 1 up, not {count!r}.")
        if not 0 < self.learning_rate < inf:
            raise InputError(f"`learning_rate` must be positive, not {self.learning_rate!r}.")

    @property
    def watches(self) -> bool:
        return self.patience is not None

    def train(self, network: nn.Module, data: Tensors, watched: Tensors | None) -> int:
        """Train in place, and return the number of epochs behind the weights that are kept."""
        optimiser = FusedAdam(network.parameters())
        best_loss, best_epoch, best_state = inf, 0, network.state_dict()
        for epoch in range(1, self.epochs + 1):
            order = torch.randperm(len(data.x))
            network.train()
            for batch in zip(*(each[order].split(self.batch_size) for each in data), strict=True):
                optimiser.clear_gradients()
                cross_entropy(network, Tensors(*batch)).backward()
                optimiser.update_parameters(self.learning_rate)
            if watched is None:
                continue
            with torch.no_grad():
                loss = cross_entropy(network.eval(), watched).item()
            if loss < best_loss:
                best_loss, best_epoch, best_state = loss, epoch, deepcopy(network.state_dict())
            elif epoch - best_epoch == self.patience:
                break
        network.load_state_dict(best_state)
        return best_epoch or epoch


@dataclass(frozen=True)
class ToConvergence:
    """L-BFGS on all the trips at once. It suits `Linear`, whose likelihood has a single peak."""

    watches = False

    def train(self, network: nn.Module, data: Tensors, watched: Tensors | None) -> int:
        """Train in place, and return the number of passes through the trips."""
        data = replace(data, x=data.x.double(), weights=data.weights.double())
        parameters = list(network.double().parameters())
        optimiser = torch.optim.LBFGS(
            parameters, max_iter=1000, tolerance_change=1e-13, line_search_fn="strong_wolfe"
        )

        def objective() -> Tensor:
            optimiser.zero_grad()
            penalty = RIDGE / 2 * sum(each.square().sum() for each in parameters)
            loss = cross_entropy(network, data) + penalty / len(data.x)
            loss.backward()
            return loss

        optimiser.step(objective)
        return optimiser.state[parameters[0]]["func_evals"]
