"""The nested logit's probabilities, and its log-likelihood with exact derivatives.

A branch is one nest's available alternatives in one situation, or an alternative in no nest.
"""

from dataclasses import dataclass

import numpy as np

from choicebook.data.codes import Codes
from choicebook.models.logit.design import Design, Floats, Mask
from choicebook.models.logit.trust_region import Evaluation

_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class NestedDesign(Design):
    nest: Codes  # (entries,) the position of its λ, or the number of nests if it is in none


@dataclass(frozen=True, eq=False)
class _Runs:
    """Rows that lie in runs, such as the entries of each branch."""

    run: Codes  # (rows,)
    starts: Codes  # (runs,)

    @classmethod
    def of(cls, *keys: Codes) -> _Runs:
        first = np.any([np.diff(key, prepend=-1) != 0 for key in keys], axis=0)
        return cls(np.cumsum(first) - 1, np.flatnonzero(first))

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def logsum(self, values: Floats) -> Floats:
        highest = np.maximum.reduceat(values, self.starts)
        return highest + np.log(self.total(np.exp(values - highest[self.run])))


class Tree:
    """Some whole situations' entries, ordered by branch. Those in no nest share one with λ = 1."""

    def __init__(self, design: NestedDesign, entries: Codes) -> None:
        self.entries = entries[np.lexsort((design.nest[entries], design.situation[entries]))]
        situation, self.nest = design.situation[self.entries], design.nest[self.entries]
        self.branches = _Runs.of(situation, self.nest)
        self.situations = _Runs.of(situation[self.branches.starts])

    def levels(self, utilities: Floats, lambdas: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Log-probabilities within branches and of branches; the logsums of the two levels."""
        scale = np.append(lambdas, 1)[self.nest]
        scaled = utilities / scale
        inclusive = self.branches.logsum(scaled)
        worth = scale[self.branches.starts] * inclusive
        logsums = self.situations.logsum(worth)
        within = scaled - inclusive[self.branches.run]
        return within, worth - logsums[self.situations.run], inclusive, logsums


def predict(design: NestedDesign, coefficients: Floats) -> tuple[Floats, Floats]:
    """Each entry's log-probability, and each situation's logsum."""
    tree = Tree(design, np.arange(len(design.nest)))
    utilities = design.utilities(coefficients)[tree.entries]
    within, of_branch, _, logsums = tree.levels(utilities, coefficients[design.n_coefficients :])
    found = np.empty(len(utilities))
    found[tree.entries] = within + of_branch[tree.branches.run]
    return found, logsums


class NestedLikelihood:
    """Worked out for a few thousand situations at a time, which fit the processor's cache."""

    def __init__(self, design: NestedDesign, weights: Floats) -> None:
        self.size = design.n_coefficients
        part = design.starts // max(_CELLS // self.size, 1)
        self.parts = []
        for entries in np.split(
            np.arange(len(design.nest)), design.starts[np.flatnonzero(np.diff(part)) + 1]
        ):
            tree = Tree(design, entries)
            x = design.columns(tree.entries, np.arange(self.size))
            own = weights[design.situation[entries[0]] : design.situation[entries[-1]] + 1]
            self.parts.append((tree, x, design.chosen[tree.entries], own))

    def __call__(self, values: Floats) -> Evaluation | None:
        if (values[self.size :] <= 0).any():
            return None
        found = [
            _derivatives(*part, values[: self.size], values[self.size :]) for part in self.parts
        ]
        logs, scores, information = zip(*found, strict=True)
        return Evaluation(values, sum(logs), np.concatenate(scores), np.sum(information, axis=0))


def _derivatives(
    tree: Tree, x: Floats, chosen: Mask, weights: Floats, tastes: Floats, lambdas: Floats
) -> tuple[float, Floats, Floats]:
    branches, situations, size = tree.branches, tree.situations, len(tastes)
    utilities = x @ tastes
    log_within, log_branch, inclusive, _ = tree.levels(utilities, lambdas)
    within, of_branch, taken = np.exp(log_within), np.exp(log_branch), branches.run[chosen]
    scale = np.append(lambdas, 1)[tree.nest]
    in_nest = tree.nest[:, None] == np.arange(len(lambdas))

    # The slopes of utility / λ, and of λ × a branch's logsum, each about its mean.
    lower = np.hstack([x, in_nest * (-utilities / scale)[:, None]]) / scale[:, None]
    means = branches.total(within[:, None] * lower)
    lower -= means[branches.run]
    upper = means * scale[branches.starts, None]
    upper[:, size:] += in_nest[branches.starts] * inclusive[:, None]
    upper -= situations.total(of_branch[:, None] * upper)[situations.run]

    is_taken, weight = np.bincount(taken, minlength=len(upper)), weights[situations.run]
    share = weight * (is_taken + (of_branch - is_taken) * scale[branches.starts])
    information = (lower.T * (share[branches.run] * within)) @ lower
    information += (upper.T * (weight * of_branch)) @ upper
    cross = (in_nest[chosen].T * (weights / scale[chosen])) @ lower[chosen]
    information[size:] += cross
    information[:, size:] += cross.T
    scores = weights[:, None] * (lower[chosen] + upper[taken])
    return float(weights @ (log_within[chosen] + log_branch[taken])), scores, information
