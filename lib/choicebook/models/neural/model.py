"""A torch module as a choice model that learns from a `Survey`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import pandas as pd
import torch
from torch import Tensor, nn

from choicebook.data.choice_sets import require_chosen_available
from choicebook.data.splits import grouped_folds
from choicebook.data.survey import Survey
from choicebook.errors import InputError
from choicebook.models.neural.devices import resolve_device
from choicebook.models.neural.encoding import Encoding, Tensors, require_alternatives
from choicebook.models.neural.training import Adam, ToConvergence, among_available

STOPPING_FOLDS = 10  # early stopping watches one of this many parts of the training households
ROWS_AT_ONCE = 2048  # few enough for a layer's activations to stay in the processor's cache


@dataclass
class NeuralChoice:
    """Choice probabilities as the softmax of a network's utilities, over what is available.

    `architecture` makes a module from an `Encoding`, as the classes in `networks` do. Once
    fitted, `network_` is on the CPU in double precision, wherever it was trained.
    """

    architecture: Callable[[Encoding], nn.Module]
    training: Adam | ToConvergence = field(default_factory=Adam)
    _: KW_ONLY
    attributes: Sequence[str] | None = None  # by default, all the card's
    features: Sequence[str] | None = None
    device: str = "cpu"
    seed: int = 0

    fits_surveys: ClassVar[bool] = True

    def fit(self, trips: Survey) -> NeuralChoice:
        """Learn the encoding and train. Early stopping watches whole households."""
        device = resolve_device(self.device)
        require_chosen_available(require_alternatives(trips).choice_sets)
        held_out = None
        if self.training.watches:
            parts = min(STOPPING_FOLDS, max(int(trips.require_groups().max()) + 1, 2))
            trips, held_out = map(trips.take, grouped_folds(trips, parts, self.seed)[0])
        encoding = Encoding.fit(trips, self.attributes, self.features)
        data = encoding.tensors(trips, device)
        watched = None if held_out is None else encoding.tensors(held_out, device)
        with _repeatable(self.seed, device):
            network = self.architecture(encoding).to(device)
            epochs = self.training.train(network, data, watched)
        if not all(each.isfinite().all() for each in network.parameters()):
            raise InputError("The network's weights overflowed. Lower the `learning_rate`.")
        self.encoding_, self.epochs_ = encoding, epochs
        self.network_ = _finished(network)
        return self

    @property
    def n_parameters_(self) -> int:
        """How many numbers were trained."""
        return sum(each.numel() for each in self._fitted().network_.parameters())

    def tensors(self, trips: Survey) -> Tensors:
        """The trips as `network_` and `probabilities` take them."""
        return self._fitted().encoding_.tensors(trips, dtype=torch.float64)

    def probabilities(self, x: Tensor, available: Tensor) -> Tensor:
        """(trips, modes), from standardised inputs. It can be differentiated."""
        return among_available(self._fitted().network_(x), available).softmax(dim=1)

    def predict_proba(self, trips: Survey) -> pd.DataFrame:
        """A row a choice situation, a column an alternative."""
        x, available, *_ = self.tensors(trips)
        parts = map(
            self.probabilities, x.split(ROWS_AT_ONCE), available.split(ROWS_AT_ONCE), strict=True
        )
        table = torch.cat(list(parts)).numpy()
        return pd.DataFrame(table, trips.situations.index, list(trips.modes))

    def _fitted(self) -> NeuralChoice:
        if not hasattr(self, "network_"):
            raise InputError("This network has not been fitted. Call .fit(trips) first.")
        return self

    def __getstate__(self) -> dict[str, Any]:
        # Equal tensors do not pickle to equal bytes, and the cache of tasks is keyed on those.
        state = vars(self).copy()
        if "network_" in state:
            state["network_"] = {k: v.numpy() for k, v in self.network_.state_dict().items()}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "network_" in state:
            with _repeatable(self.seed, "cpu"):
                self.network_ = _finished(self.architecture(self.encoding_))
            self.network_.load_state_dict(
                {k: torch.tensor(v) for k, v in state["network_"].items()}
            )


def _finished(network: nn.Module) -> nn.Module:
    network.zero_grad()
    return network.cpu().double().eval().requires_grad_(False)


@contextmanager
def _repeatable(seed: int, device: str) -> Iterator[None]:
    """One thread and a private random stream: the same fit on any number of cores.

    Only the generators of the CPU and of `device` are forked and seeded. `torch.manual_seed`
    would seed those of every GPU.
    """
    gpus = [] if device == "cpu" else [device]
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(gpus, device_type=torch.device(device).type):
            torch.default_generator.manual_seed(int(seed))
            for gpu in gpus:
                with torch.cuda.device(gpu):
                    torch.cuda.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
