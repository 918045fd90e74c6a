"""Dividing a survey into trips to learn from and trips to score."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from choicebook.data.cells import texts_of
from choicebook.data.codes import Codes
from choicebook.data.survey import Survey
from choicebook.errors import InputError, listing

GROUPED, TRIPWISE, LATER_WAVE = "grouped", "trip-wise", "later wave"


@dataclass(frozen=True, eq=False)
class Folds:
    """Pairs of (training, validation) positions. Works as `cv=` in scikit-learn."""

    name: str
    pairs: tuple[tuple[Codes, Codes], ...]
    trips: pd.Index  # of the survey that was split

    def __iter__(self) -> Iterator[tuple[Codes, Codes]]:
        return iter(self.pairs)

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, fold: int) -> tuple[Codes, Codes]:
        return self.pairs[fold]

    def __repr__(self) -> str:
        return f"Folds({self.name}: {len(self)} scored, of {len(self.trips):,} trips)"

    def first(self, count: int) -> Folds:
        """Score only the first folds. Unlike fewer, larger folds, this leaves the leak as it is."""
        if not 1 <= count <= len(self):
            raise InputError(f"Cannot score {count} folds of {len(self)}.")
        return replace(self, pairs=self.pairs[:count])


def grouped_folds(trips: Survey, n_folds: int = 5, seed: int = 0) -> Folds:
    """Folds that keep each household (or, without households, each person) whole."""
    unit = "people" if trips.households is None else "households"
    return _deal(trips, trips.require_groups(), unit, GROUPED, n_folds, seed)


def tripwise_folds(trips: Survey, n_folds: int = 5, seed: int = 0) -> Folds:
    """Folds that ignore who made each trip. On a diary these leak: use them only to show that."""
    return _deal(trips, np.arange(len(trips)), "trips", TRIPWISE, n_folds, seed)


def later_wave(trips: Survey, wave: object = None, drop_returning: bool = False) -> Folds:
    """One split: learn from the earlier waves, and score the last one or the one named.

    A household on both sides is an error, unless `drop_returning` leaves out its later trips.
    """
    if trips.card.wave is None:
        raise trips.source.error("validation on a later wave needs `wave` in the card.")
    values = trips.situations[trips.card.wave]
    position, waves = pd.factorize(values, sort=True)
    stated = trips.card.wave in trips.card.labels or getattr(values.dtype, "ordered", False)
    if not stated and not _sorts_by_date(waves):
        raise trips.source.error(
            f"the order of the waves {listing(waves)} is not plain from their names. "
            f"List them, earliest first, under `labels: {{{trips.card.wave}: …}}`."
        )
    if len(waves) < 2 or (wave is not None and wave not in list(waves[1:])):
        raise trips.source.error(
            f"column '{trips.card.wave}' holds the waves {listing(waves)}; "
            "the wave to score must be one of them, and not the first."
        )
    scored = len(waves) - 1 if wave is None else list(waves).index(wave)
    train, test = np.flatnonzero(position < scored), np.flatnonzero(position == scored)
    groups = trips.require_groups()
    returning = np.isin(groups[test], groups[train])
    if returning.any() and (not drop_returning or returning.all()):
        raise trips.source.error(
            f"{len(np.unique(groups[test][returning])):,} of the {len(np.unique(groups[test])):,} "
            "households of the later wave are also in an earlier one. If ids restart in each wave, "
            "add the wave's column to `household`. If they are the same households, use grouped "
            "folds, or score only the newcomers with `drop_returning=True`."
        )
    return Folds(LATER_WAVE, ((train, test[~returning]),), trips.situations.index)


def _sorts_by_date(waves: pd.Index) -> bool:
    """True of 1, 2, 3, of dates, and of names like 2019/20 or wave1; false of 11.2022 or spring."""
    if isinstance(waves, pd.DatetimeIndex):
        return True
    names = texts_of(waves.to_series())
    if names.str.fullmatch(r"-?\d+").all():
        month_first = names.str.fullmatch(r"\d{1,4}(19|20)\d\d")
        return not month_first.all()
    shapes = names.str.replace(r"\d", "9", regex=True)
    in_order = shapes.str.fullmatch(r"\D*(9999[^.]*|9+\D*)")
    return shapes.nunique() == 1 and bool(in_order.all())


def _deal(trips: Survey, units: Codes, unit: str, name: str, n_folds: int, seed: int) -> Folds:
    n_units = int(units.max()) + 1
    if n_folds < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, not {n_folds}.")
    if n_units < n_folds:
        raise trips.source.error(
            f"{n_units} {unit} cannot fill {n_folds} folds. Use more data, or fewer folds."
        )
    fold = (np.random.default_rng(seed).permutation(n_units) % n_folds)[units]
    pairs = tuple((np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds))
    return Folds(name, pairs, trips.situations.index)
