"""The numbers behind the utilities. A chooser's variables are held once, not once a mode."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from choicebook.data.codes import Codes

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Design:
    """Coefficients come in this order: one for each row of x, then `n_slots` for each row of z."""

    x: Floats  # (attributes, entries); an entry is an available alternative of one situation
    z: Floats  # (chooser's variables, situations); the constants' row of ones comes first
    constants: bool
    slot: Codes  # (entries,) which of a z's coefficients applies; `n_slots` for the reference
    n_slots: int
    situation: Codes  # (entries,) ascending
    chosen: Mask  # (entries,)

    @property
    def n_coefficients(self) -> int:
        return len(self.x) + len(self.z) * self.n_slots

    @property
    def constant_positions(self) -> slice:
        return slice(len(self.x), len(self.x) + self.n_slots * self.constants)

    @cached_property
    def sizes(self) -> Codes:
        """(situations,) the number of available alternatives."""
        return np.bincount(self.situation)

    @cached_property
    def starts(self) -> Codes:
        """(situations,) the first entry."""
        return np.cumsum(self.sizes) - self.sizes

    def utilities(self, coefficients: Floats) -> Floats:
        """(entries,), from one set of coefficients, or from a row of them for each situation."""
        n_x, shared = len(self.x), coefficients.ndim == 1
        if shared:
            utilities = coefficients[:n_x] @ self.x
        else:
            utilities = np.einsum("ea,ae->e", coefficients[self.situation, :n_x], self.x)
        entries = np.flatnonzero(self.slot < self.n_slots)
        situation, slot = self.situation[entries], self.slot[entries]
        added = np.zeros(len(entries))
        for place, variable in enumerate(self.z):
            effects = coefficients[..., n_x + place * self.n_slots :]
            added += variable[situation] * (effects[slot] if shared else effects[situation, slot])
        utilities[entries] += added
        return utilities

    def columns(self, entries: Codes, positions: Codes) -> Floats:
        """What each of these coefficients multiplies, along a further axis of `entries`."""
        found = np.empty((*entries.shape, len(positions)))
        situation, slot = self.situation[entries], self.slot[entries]
        for place, position in enumerate(positions):
            if position < len(self.x):
                found[..., place] = self.x[position, entries]
            else:
                variable, own = divmod(position - len(self.x), self.n_slots)
                found[..., place] = self.z[variable, situation] * (slot == own)
        return found

    def present(self, counted: Mask) -> Mask:
        """Which coefficients multiply anything but zero, in the situations counted."""
        entries = counted[self.situation]
        found = [((self.x != 0) & entries).any(axis=1)]
        for variable in self.z:
            slots = self.slot[((variable != 0) & counted)[self.situation]]
            found.append(np.bincount(slots, minlength=self.n_slots)[: self.n_slots] > 0)
        return np.concatenate(found)

    def magnitudes(self) -> Floats:
        """For each coefficient, the largest value that it multiplies."""
        x, z = (np.maximum(each.max(axis=1), -each.min(axis=1)) for each in (self.x, self.z))
        return np.concatenate([x, np.repeat(z, self.n_slots)])

    def centred(self) -> tuple[Design, Floats]:
        """The same model with means moved into the constants, and the matrix that moves them back.

        Left as it is, a variable such as the year is nearly collinear with the constants.
        """
        n_x, slots = len(self.x), self.n_slots
        counts = np.maximum(np.bincount(self.slot, minlength=slots + 1), 1)
        x, z, back = np.empty_like(self.x), self.z.copy(), np.eye(self.n_coefficients)
        for place, values in enumerate(self.x):
            means = np.bincount(self.slot, values, slots + 1) / counts
            np.subtract(values, means[self.slot], out=x[place])
            back[self.constant_positions, place] = means[-1] - means[:-1]
        means = z[1:].mean(axis=1)
        z[1:] -= means[:, None]
        back[self.constant_positions, n_x + slots :] = np.kron(-means, np.eye(slots))
        return replace(self, x=x, z=z), back
