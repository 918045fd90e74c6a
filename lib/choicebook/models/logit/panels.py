"""Laying out each person's trips together, in chunks of people that fit the processor's cache."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from choicebook.data.codes import Codes, first_rows
from choicebook.data.survey import Survey
from choicebook.models.logit.design import Design, Floats, Mask

# People × trips × draws × the larger of rivals and coefficients. With twice as many, the allocator
# hands each chunk's arrays back to the system, and fetching them again can double a fit's time.
_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class Panel:
    """A few people. A rival is an alternative that was not chosen; short lists are padded."""

    person: Codes  # (people,)
    weight: Floats  # (people,) the mean of the person's trips' weights
    emphasis: Floats  # (people, trips) a trip's weight over that mean; 0 for padding
    x: Floats  # (people, trips, rivals, coefficients), less the chosen alternative's
    real: Mask  # (people, trips, rivals)


def panels_of(design: Design, person: Codes, weights: Floats, draws: int) -> Iterator[Panel]:
    """The people who have a trip with a weight and a choice to make."""
    kept = np.flatnonzero((weights > 0) & (design.sizes > 1))
    kept = kept[np.argsort(person[kept], kind="stable")]
    people, starts, lengths = np.unique(person[kept], return_index=True, return_counts=True)
    if not len(people):
        return
    widths = np.maximum.reduceat(design.sizes[kept], starts) - 1
    chosen, positions = np.flatnonzero(design.chosen), np.arange(design.n_coefficients)
    for members in _chunks(lengths, widths, draws, design.n_coefficients):
        steps, places = np.arange(lengths[members].max()), np.arange(widths[members].max())
        length = lengths[members, None]
        situation = kept[starts[members, None] + np.minimum(steps, length - 1)]
        real = (steps < length)[..., None] & (places < design.sizes[situation, None] - 1)
        own = chosen[situation, None]
        rivals = design.starts[situation, None] + places
        rivals = np.where(real, rivals + (rivals >= own), own)
        x = design.columns(rivals, positions) - design.columns(own, positions)
        weight = weights[situation] * (steps < length)
        mean = weight.sum(axis=1) / lengths[members]
        yield Panel(people[members], mean, weight / mean[:, None], x, real)


def _chunks(lengths: Codes, widths: Codes, draws: int, size: int) -> Iterator[Codes]:
    """People of like numbers of trips and rivals, who waste little on padding."""
    classes = np.ceil(4 * np.log2([lengths, widths])).astype(int)
    kinds = classes[0] * (classes[1].max() + 1) + classes[1]
    for kind in np.unique(kinds):
        members = np.flatnonzero(kinds == kind)
        cells = int(lengths[members].max()) * draws * max(int(widths[members].max()), size)
        together = max(_CELLS // cells, 1)
        yield from np.split(members, range(together, len(members), together))


def owners_of(trips: Survey) -> tuple[str, Codes] | None:
    """Whose tastes a trip shows, if the card says: a person's, or failing that a household's."""
    if trips.people is not None:
        return "person", trips.people
    return None if trips.households is None else ("household", trips.households)


def labels_of(trips: Survey, owner: Codes) -> pd.Index:
    """The ids of those owners, as the survey spells them."""
    card = trips.card
    keys = list(dict.fromkeys([*(card.household or card.impute_household), *card.person]))
    return trips.situations[keys].iloc[first_rows(owner)].set_index(keys).index
