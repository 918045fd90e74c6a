"""The score test for thousands of candidates at once: what each would add to a fitted logit."""

from collections import defaultdict

import numpy as np
from scipy.sparse import csc_array

from choicebook.assisted.rungs import Rung
from choicebook.assisted.terms import Columns, Singles, Term
from choicebook.data.codes import Codes
from choicebook.models.logit.design import Floats, Mask
from choicebook.models.logit.likelihood import log_probabilities

_LEAST_CASES = 5
_ENTRIES_AT_ONCE, _TERMS_AT_ONCE = 4096, 64
_LEAST_NEW = 1e-4  # of a candidate's information; single precision cannot be trusted below it


class Screen:
    """Candidates are kept as their factors, in single precision, and multiplied out in pieces."""

    def __init__(self, candidates: list[Term], columns: Columns, weights: Floats) -> None:
        self.columns, self.weights = columns, weights  # a weight for each entry
        by_mode = defaultdict(list)
        for term in candidates:
            by_mode[term.mode].append(term)
        self._groups = [_Group(terms, columns, weights) for terms in by_mode.values()]
        self.terms = [term for group in self._groups for term in group.terms]

    def scores(self, rung: Rung, target: Floats) -> Floats:
        """A z for each of `terms`, or 0 if it repeats the model.

        It has the sign that the term's coefficient would take, and half its square is the rise in
        the target's log-likelihood that one Newton step promises.
        """
        design = self.columns.design(rung.terms)
        probabilities = np.exp(log_probabilities(design, design.utilities(rung.coefficients)))
        residuals = self.weights * (target - probabilities)
        # In these coordinates the model's own information is the identity.
        scale = np.sqrt(np.diag(rung.information))
        root = np.linalg.cholesky(rung.information / np.outer(scale, scale))
        whitening = np.linalg.inv(root) / scale
        mean = csc_array((probabilities, design.situation, np.arange(len(probabilities) + 1)))
        against = np.zeros((len(probabilities), len(scale) + 1), dtype=np.float32)
        against[:, 1:] = design.x.T @ whitening.T
        against -= (mean.astype(np.float32) @ against)[design.situation]
        against *= (self.weights * probabilities).astype(np.float32)[:, None]
        # What the model's own terms could take up of the residuals earns a candidate nothing.
        own_share = (whitening @ (design.x @ residuals)).astype(np.float32)
        against[:, 0] = residuals - against[:, 1:] @ own_share
        found = [np.empty(0)]
        for group in self._groups:
            products, own = group.sums(against, probabilities)
            new = own - (products[:, 1:] ** 2).sum(axis=1)
            is_new = new > _LEAST_NEW * np.maximum(own, 0)
            found.append(products[:, 0] / np.sqrt(np.where(is_new, new, np.inf)))
        return np.concatenate(found)


class _Group:
    """The candidates for one mode's utility, or those that the modes share."""

    def __init__(self, terms: list[Term], columns: Columns, weights: Floats) -> None:
        mode = terms[0].mode
        self.entries, self.is_shared = columns.entries(mode), mode is None
        self.situation, self.weights = columns.sets.situation[self.entries], weights[self.entries]
        factors = dict.fromkeys(factor for term in terms for factor in term.factors)
        table = np.ones((len(factors) + 1, len(self.entries)), dtype=np.float32)
        for row, factor in zip(table, factors, strict=False):
            row[:] = columns.factor(factor, mode)
        place = {factor: row for row, factor in enumerate(factors)}
        pairs = np.array([[*(place[f] for f in term.factors), -1][:2] for term in terms])
        supported = _supported(table, pairs, columns.sets.chosen[self.entries], self.weights)
        self.terms = [term for term, kept in zip(terms, supported, strict=True) if kept]
        self.pairs = pairs[supported]
        # A piece ends where a choice set does.
        edges = np.unique(np.searchsorted(self.situation, self.situation[::_ENTRIES_AT_ONCE]))
        self.pieces = list(map(slice, edges, [*edges[1:], None], strict=True))
        self.tables = [table[:, piece].copy() for piece in self.pieces]

    def sums(self, against: Singles, probabilities: Floats) -> tuple[Floats, Floats]:
        """Each candidate's products with `against`, and its own information."""
        products, own = np.zeros((len(self.pairs), against.shape[1])), np.zeros(len(self.pairs))
        for piece, table in zip(self.pieces, self.tables, strict=True):
            weights, p = self.weights[piece], probabilities[self.entries[piece]]
            right = against[self.entries[piece]]
            spread = (weights * p * (1 if self.is_shared else 1 - p)).astype(np.float32)
            starts = np.flatnonzero(np.diff(self.situation[piece], prepend=-1))
            for first in range(0, len(self.pairs), _TERMS_AT_ONCE):
                some = slice(first, first + _TERMS_AT_ONCE)
                values = table[self.pairs[some, 0]]
                values *= table[self.pairs[some, 1]]
                products[some] += values @ right
                if self.is_shared:
                    own[some] -= np.add.reduceat(values * p, starts, axis=1) ** 2 @ weights[starts]
                own[some] += np.square(values, out=values) @ spread
        return products, own


def _supported(table: Singles, pairs: Codes, chosen: Mask, weights: Floats) -> Mask:
    """Whether a term is non-zero on a few chosen and a few rejected alternatives.

    Without both, its coefficient would run to infinity.
    """
    present = (table != 0) & (weights > 0)
    cases = (np.packbits(present & side, axis=1) for side in (chosen, ~chosen))
    counts = [np.bitwise_count(bits[pairs[:, 0]] & bits[pairs[:, 1]]).sum(axis=1) for bits in cases]
    return np.minimum(*counts) >= _LEAST_CASES
