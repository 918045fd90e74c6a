"""The Adam optimiser, on torch's functional interface.

Each `step` of `torch.optim.Adam` queries the accelerator's current stream, which initialises CUDA
even if all parameters are on the CPU. That class also imports the compiler, which takes seconds.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


class FusedAdam:
    """The updates of `torch.optim.AdamW(fused=True)`, at its default `betas` and `eps`."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float = 0.0) -> None:
        self._parameters, self._weight_decay = list(parameters), weight_decay
        # Filled at a parameter's first update, since a lazy module has no shapes before then.
        self._first_moments: dict[Tensor, Tensor] = {}
        self._second_moments: dict[Tensor, Tensor] = {}
        self._step_counts: dict[Tensor, Tensor] = {}

    def clear_gradients(self) -> None:
        for parameter in self._parameters:
            parameter.grad = None

    @torch.no_grad()
    def update_parameters(self, learning_rate: float) -> None:
        """Take one step. A parameter whose `grad` is None is skipped."""
        gradients = {each: each.grad for each in self._parameters if each.grad is not None}
        for parameter in gradients.keys() - self._step_counts.keys():
            self._first_moments[parameter] = torch.zeros_like(parameter)
            self._second_moments[parameter] = torch.zeros_like(parameter)
            self._step_counts[parameter] = parameter.new_zeros((), dtype=torch.float32)
        adam(
            list(gradients),
            list(gradients.values()),
            [self._first_moments[parameter] for parameter in gradients],
            [self._second_moments[parameter] for parameter in gradients],
            max_exp_avg_sqs=[],
            state_steps=[self._step_counts[parameter] for parameter in gradients],
            lr=learning_rate,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            weight_decay=self._weight_decay,
            decoupled_weight_decay=True,
            amsgrad=False,
            maximize=False,
            fused=True,
        )
