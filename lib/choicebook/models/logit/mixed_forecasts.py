"""A mixed logit's predictions: for anyone, and for people whose earlier choices are known.

Every trip gets the same draws, so a prediction depends on no other row, and the difference that a
scenario makes is not lost in simulation noise.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from choicebook.data.codes import Codes
from choicebook.models.logit.design import Design, Floats
from choicebook.models.logit.mixed_likelihood import simulate, with_ones
from choicebook.models.logit.panels import panels_of
from choicebook.models.logit.tastes import Tastes

_CELLS = 2**16


@dataclass(frozen=True, eq=False)
class Population:
    """A fitted distribution of tastes, as equally likely draws."""

    tastes: Tastes
    shared: Floats
    drawn: Floats  # (random, draws)

    def probabilities(self, design: Design) -> Floats:
        """(entries,) for people of whom nothing is known."""
        found, draws = np.empty(len(design.situation)), self.drawn.shape[1]
        for _, entries, odds, _ in self._odds(design, design.utilities(self.shared)):
            found[entries] = (odds @ (1 / draws / odds.sum(axis=1))[..., None])[..., 0]
        return found

    def logsums(self, design: Design) -> Floats:
        found = np.empty(len(design.sizes))
        for situations, _, odds, highest in self._odds(design, design.utilities(self.shared)):
            found[situations] = (highest + np.log(odds.sum(axis=1))).mean(axis=1)
        return found

    def moments_given(self, history: Design, owner: Codes) -> tuple[Floats, Floats]:
        """(people, random) the mean and standard deviation of tastes, given each one's choices."""
        centre, people = self.drawn.mean(axis=1), (int(owner.max()) + 1, 1)
        means, spreads = np.tile(centre, people), np.tile(self.drawn.std(axis=1), people)
        for person, shares in self._conditionals(history, owner):
            means[person] = shares @ self.drawn.T
            gaps = self.drawn - means[person, :, None]
            spreads[person] = np.sqrt(gaps**2 @ shares[..., None])[..., 0]
        return means, spreads

    def probabilities_given(
        self, design: Design, known_as: Codes, history: Design, owner: Codes
    ) -> Floats:
        """(entries,). `known_as` is each situation's owner in the history, or -1 for a stranger."""
        found, base = self.probabilities(design), design.utilities(self.shared)
        order = np.argsort(known_as, kind="stable")
        bounds = np.searchsorted(known_as[order], np.arange(owner.max() + 2))
        for person, shares in self._conditionals(history, owner):
            theirs = np.concatenate([order[bounds[each] : bounds[each + 1]] for each in person])
            for situations, entries, odds, _ in self._odds(design, base, theirs):
                own = shares[np.searchsorted(person, known_as[situations])]
                found[entries] = (odds @ (own / odds.sum(axis=1))[..., None])[..., 0]
        return found

    def _conditionals(self, history: Design, owner: Codes) -> Iterator[tuple[Codes, Floats]]:
        """A few people in ascending order, and each draw's probability given their choices."""
        # A survey weight tells how many such people there are, and nothing of this one's tastes.
        for panel in panels_of(history, owner, np.ones(len(owner)), self.drawn.shape[1]):
            yield panel.person, simulate(panel, self.shared, self.tastes, self.drawn[None])[1]

    def _odds(
        self, design: Design, base: Floats, situations: Codes | None = None
    ) -> Iterator[tuple[Codes, Codes, Floats, Floats]]:
        """A few situations, their entries, exp(utility − highest) at each draw, and the highest."""
        situations = np.arange(len(design.sizes)) if situations is None else situations
        drawn, sizes = with_ones(self.drawn), design.sizes[situations]
        for size in np.unique(sizes).tolist():
            alike, together = situations[sizes == size], max(_CELLS // size // drawn.shape[1], 1)
            for some in np.split(alike, range(together, len(alike), together)):
                entries = design.starts[some, None] + np.arange(size)
                x = np.dstack([design.columns(entries, self.tastes.positions), base[entries]])
                utilities = (x.reshape(entries.size, -1) @ drawn).reshape(len(some), size, -1)
                highest = utilities.max(axis=1)
                utilities -= highest[:, None]
                yield some, entries, np.exp(utilities, out=utilities), highest
