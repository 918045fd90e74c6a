"""Training many attention networks at once, each as if it were alone.

The networks' weights are stacked, so one call does a layer of all of them. Their derivatives are
written out, into arrays that are made once: on a CPU, autograd spends more time making and
freeing the hidden layers' arrays than multiplying them.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from choicebook.errors import InputError
from choicebook.models.neural.attention import AttentionNetwork
from choicebook.models.neural.fused_adam import FusedAdam

_BLOCK = 64


def train_together(
    networks: Sequence[AttentionNetwork],
    inputs: Tensor,
    loss: Callable[[Tensor], Tensor],
    *,
    steps: int,
    learning_rate: float = 0.01,
    penalty: float = 0.0,
    also: Sequence[Tensor] = (),
) -> None:
    """Train networks of one shape in place, by Adam on all their rows at every step.

    `inputs` is (networks, inputs, rows). `loss` takes their outputs as (networks, outputs, rows)
    and gives a loss for each network. To each is added penalty / 2 × the sum of its squared
    weights, biases aside. `also` holds other tensors that `loss` reads, trained without penalty.
    """
    shapes = {tuple(each.shape for each in network.parameters()) for network in networks}
    if len(shapes) != 1 or inputs.shape[:-1] != (len(networks), networks[0].first.in_features):
        raise InputError(
            "networks trained together must have one shape, and their inputs must be "
            f"(networks, inputs, rows). These {len(networks)} networks have {len(shapes)} shapes, "
            f"and the inputs are {tuple(inputs.shape)}."
        )
    batch = _Batch(networks, inputs)
    others = [_Padded(tensor, inputs) for tensor in also]
    for tensor, padded in zip(also, others, strict=True):
        tensor.data = padded.value
    optimiser = FusedAdam(each.stored for each in (*batch.layers, *others))
    for _ in range(steps):
        outputs = batch.forward().requires_grad_()
        slope, *gradients = torch.autograd.grad(loss(outputs).sum(), [outputs, *also])
        for padded, gradient in zip(others, gradients, strict=True):
            padded.gradient.copy_(gradient)
        batch.backward(slope)
        for layer in batch.layers if penalty else ():
            layer.gradient[:, :-1].add_(layer.weights, alpha=penalty)
        optimiser.update_parameters(learning_rate)
    for layer in batch.layers:
        layer.write_back()


class _Padded:
    """Numbers to train and their gradient, each at the start of an array of whole blocks.

    Vector instructions leave the end of an array to scalar ones, which round differently. Without
    the padding, a network's updates would depend on its place in the batch.
    """

    def __init__(self, start: Tensor, like: Tensor) -> None:
        size = start.numel()
        self.stored = like.new_zeros(size + -size % _BLOCK)
        self.stored.grad = torch.zeros_like(self.stored)
        self.value = self.stored[:size].view_as(start).copy_(start.detach())
        self.gradient = self.stored.grad[:size].view_as(start)


class _Layer(_Padded):
    """One layer of every network, and the inputs that it last saw.

    Weights are (networks, inputs, outputs). The biases follow them, on an input that is always 1.
    """

    def __init__(self, layers: Sequence[nn.Linear], like: Tensor) -> None:
        self._layers = layers
        start = torch.stack([torch.vstack([e.weight.T, e.bias]) for e in layers])
        super().__init__(start, like)
        self._seen = like.new_ones(len(layers), start.shape[1], like.shape[-1])
        self.weights, self.inputs = self.value[:, :-1], self._seen[:, :-1]

    def forward(self, out: Tensor | None = None) -> Tensor:
        return torch.bmm(self.value.mT, self._seen, out=out)

    def record(self, slope: Tensor) -> None:
        """Set the gradient, from the loss's slope in this layer's outputs."""
        torch.bmm(self._seen, slope.mT, out=self.gradient)

    def write_back(self) -> None:
        for layer, value in zip(self._layers, self.value, strict=True):
            layer.weight.data, layer.bias.data = value[:-1].T.contiguous(), value[-1].clone()


class _Batch:
    """`AttentionNetwork.forward` and its derivatives, with rows last so that they vectorise."""

    def __init__(self, networks: Sequence[AttentionNetwork], inputs: Tensor) -> None:
        by_network = [[m for m in each.modules() if isinstance(m, nn.Linear)] for each in networks]
        self.layers = [_Layer(alike, inputs) for alike in zip(*by_network, strict=True)]
        self._first, self._second, self._last, *scores = self.layers
        self._scores = scores[0] if scores else None
        (self._scores or self._first).inputs.copy_(inputs)
        self._scaled = inputs.contiguous() * inputs.shape[1]
        self._attention, self._spare = (torch.empty_like(self._scaled) for _ in range(2))
        self._slope = inputs.new_empty(self._last.inputs.shape)

    def forward(self) -> Tensor:
        if self._scores:
            torch.softmax(self._scores.forward(self._spare), 1, out=self._attention)
            torch.mul(self._scaled, self._attention, out=self._first.inputs)
        self._first.forward(self._second.inputs).relu_()
        self._second.forward(self._last.inputs).relu_()
        return self._last.forward()

    def backward(self, slope: Tensor) -> None:
        """From the loss's slope in the outputs to its slope in every weight."""
        # Once the last layer has its gradient, its inputs are spent and their array is free.
        for layer, out in ((self._last, self._slope), (self._second, self._last.inputs)):
            layer.record(slope)
            product = torch.mul if slope.shape[1] == 1 else torch.bmm
            product(layer.weights, slope, out=out)
            # The slope passes only where the ReLU did. This is one pass; a mask would be three.
            slope = torch.ops.aten.threshold_backward(out, layer.inputs, 0, grad_input=out)
        self._first.record(slope)
        if self._scores:
            pull = torch.bmm(self._first.weights, slope, out=self._spare).mul_(self._first.inputs)
            self._scores.record(pull.sub_(self._attention.mul_(pull.sum(1, keepdim=True))))
