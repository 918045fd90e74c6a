"""A screen for columns that record the choice instead of explaining it."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from choicebook.data.card import ID_KEYS
from choicebook.data.codes import Codes
from choicebook.data.features import MOST_CATEGORIES
from choicebook.data.sampling import sample_households
from choicebook.data.splits import grouped_folds
from choicebook.data.survey import Survey

GIVES_AWAY, SUSPECT = 0.9, 0.5  # shares of the uncertainty about a mode that one column removes
RATIO_GAIN = 0.05  # how much more than both of its parts a ratio must explain to be listed
MOST_TRIPS, MOST_RATIO_COLUMNS, MOST_PAIRED_MODES = 50_000, 40, 12
_BINS, _FEWEST_TRIPS = 32, 30


def screen_features(trips: Survey, seed: int = 0) -> pd.DataFrame:
    """Rank every column, and ratios such as speed, by how far it alone settles a mode.

    `explains` is the share of the cross-entropy of "this mode (or pair of modes), or another?"
    that a table of the column's values removes, in households that the table has not seen.
    The card's `features`, `ignore` and `after_the_fact` play no part.
    """
    trips = sample_households(trips, MOST_TRIPS, seed)
    roles = trips.card.columns("choice", "alternative", "attributes", "available", *ID_KEYS)
    table = trips.situations.drop(columns=roles)
    half = np.zeros(len(trips), dtype=np.int64)
    half[grouped_folds(trips, 2, seed)[0][1]] = 1
    mode = trips.chosen.cat.codes.to_numpy(np.int64)
    questions = _questions(np.bincount(mode, minlength=len(trips.modes)))
    if not len(questions):
        raise trips.source.error(f"the screen needs two modes with {_FEWEST_TRIPS} trips each.")
    cell = half * len(trips.modes) + mode

    def explained(values: pd.Series) -> NDArray[np.float64]:
        return _explained(_binned(values), cell, questions)

    found = {
        str(name): explained(values)
        for name, values in table.items()
        if _is_quantity(values) or 1 < values.nunique() <= MOST_CATEGORIES
    }
    for name in set(found) & set(trips.card.columns("alternatives")):
        # A time that is filled in only for the chosen mode tells it by being there.
        found[name] = np.maximum(found[name], explained(table[name].isna() | (table[name] == 0)))
    amounts = [n for n in found if _is_quantity(table[n]) and (table[n] > 0).mean() > 0.9]
    amounts = sorted(amounts, key=lambda name: -found[name].max())[:MOST_RATIO_COLUMNS]
    divisors, ratios = {name: table[name].where(table[name] > 0) for name in amounts}, {}
    for top, bottom in combinations(amounts, 2):
        shares = explained(table[top] / divisors[bottom])
        gains = shares > np.maximum(found[top], found[bottom]) + RATIO_GAIN
        if (shares * gains).max() >= SUSPECT:
            ratios[f"{top} / {bottom}"] = shares * gains
    modes = np.array(trips.modes)
    rows = {
        name: {"mode": " or ".join(modes[questions[shares.argmax()]]), "explains": shares.max()}
        for name, shares in (found | ratios).items()
    }
    for name in trips.card.attributes:  # long data: does it mark the chosen row?
        sets = trips.choice_sets
        row_cell = half[sets.situation] * 2 + sets.chosen
        marks = _explained(_binned(sets.column(name)), row_cell, np.array([[False, True]]))
        rows[name] = {"mode": "the chosen row", "explains": marks.max()}
    screen = pd.DataFrame(rows.values(), list(rows), ["mode", "explains"]).rename_axis("column")
    screen["verdict"] = np.select(
        [screen.explains >= GIVES_AWAY, screen.explains >= SUSPECT],
        ["gives it away", "suspect"],
        "",
    )
    return screen.sort_values("explains", ascending=False, kind="stable")


def _questions(counts: Codes) -> NDArray[np.bool_]:
    """(questions, modes): each mode and each pair, since a column may tell only 'by car'."""
    common = np.flatnonzero(counts >= _FEWEST_TRIPS)
    pairs = combinations(common, 2) if 3 < len(common) <= MOST_PAIRED_MODES else ()
    groups = [*combinations(common, 1), *pairs] if len(common) > 1 else []
    return np.array([np.isin(np.arange(len(counts)), group) for group in groups])


def _is_quantity(values: pd.Series) -> bool:
    if not pd.api.types.is_numeric_dtype(values):
        return False
    return values.iloc[:1000].nunique() > _BINS or values.nunique() > _BINS


def _binned(values: pd.Series) -> Codes:
    """Bands of a quantity, or the values themselves; being missing is a value too."""
    if not _is_quantity(values):
        return pd.factorize(values)[0] + 1
    numbers = values.to_numpy(float, na_value=np.nan)
    in_order = np.sort(numbers[~np.isnan(numbers)])
    edges = in_order[np.linspace(0, len(in_order) - 1, _BINS + 1).astype(int)]
    # With so few edges, counting those below is quicker than a search, whose branches are random.
    bands = (numbers > edges[:, None]).sum(axis=0, dtype=np.int8).astype(np.int64)
    return np.where(np.isnan(numbers), len(edges), bands)


def _explained(bins: Codes, cell: Codes, questions: NDArray[np.bool_]) -> NDArray[np.float64]:
    n_modes = questions.shape[1]
    flat_counts = np.bincount(bins * 2 * n_modes + cell, minlength=(bins.max() + 1) * 2 * n_modes)
    counts = flat_counts.reshape(-1, 2, n_modes)  # (bins, halves, modes)
    yes, total = counts @ questions.T, counts.sum(axis=2, keepdims=True)
    base = yes.sum(axis=(0, 1)) / total.sum()
    # Each half is predicted from the other, with one imaginary trip at the base rate in each bin.
    guess = ((yes + base) / (total + 1))[:, ::-1]

    def loss(probability: NDArray[np.float64]) -> NDArray[np.float64]:
        return -(yes * np.log(probability) + (total - yes) * np.log1p(-probability)).sum(
            axis=(0, 1)
        )

    return np.maximum(1 - loss(guess) / loss(base), 0)
