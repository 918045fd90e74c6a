"""From a `Survey` to tensors, with everything learnt from the training trips alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray

from choicebook.data.cells import texts_of
from choicebook.data.survey import Survey, require_survey
from choicebook.errors import InputError, listing, suggestion


@dataclass(frozen=True, eq=False)
class Tensors:
    x: torch.Tensor  # (trips, inputs), standardised; 0 for an unavailable alternative's attributes
    available: torch.Tensor  # (trips, modes)
    chosen: torch.Tensor  # (trips,) position in `modes`
    weights: torch.Tensor  # (trips,) with a mean of one

    def __iter__(self) -> Iterator[torch.Tensor]:
        return iter((self.x, self.available, self.chosen, self.weights))


@dataclass(frozen=True)
class Input:
    """One column of `Tensors.x`."""

    variable: str  # the attribute or feature
    mode: str | None  # whose attribute it is; None for a feature of the traveller
    column: str  # where `Survey.features` has it
    level: str | None = None  # the category that it marks
    marks_missing: bool = False
    fill: float = 0.0  # stands in for a missing feature
    mean: float = 0.0
    spread: float = 1.0

    @property
    def is_quantity(self) -> bool:
        return self.level is None and not self.marks_missing

    @property
    def name(self) -> str:
        name = self.variable if self.mode is None else f"{self.variable}:{self.mode}"
        if self.marks_missing:
            return f"{name} missing"
        return name if self.level is None else f"{name}={self.level}"

    def read(self, values: pd.Series) -> NDArray[np.float64]:
        if self.marks_missing:
            return values.isna().to_numpy(float)
        if self.level is not None:
            return (values == self.level).to_numpy(float)
        return values.fillna(self.fill).to_numpy(float)


@dataclass(frozen=True)
class Encoding:
    """A network's inputs: each alternative's attributes in turn, then the traveller's features.

    A category becomes a column for each level seen in training. A missing feature becomes the
    training median, with a column that marks it. A missing attribute is an error, unless its
    alternative is unavailable.
    """

    modes: tuple[str, ...]
    inputs: tuple[Input, ...]

    @classmethod
    def fit(
        cls,
        trips: Survey,
        attributes: Sequence[str] | None = None,
        features: Sequence[str] | None = None,
    ) -> Encoding:
        """Learn from training trips. By default it takes all the card's attributes and features."""
        table, available = _table(require_alternatives(trips)), trips.choice_sets.available
        inputs = []
        for whole in _variables(trips, table, attributes, features):
            offered = _offered(whole, trips, table, available)
            values = table[whole.column][offered]
            for part in _parts(whole, values):
                inputs.append(_standardised(part, part.read(values), trips.weights[offered]))
        if not inputs:
            raise trips.source.error("a network needs at least one attribute or feature.")
        return cls(trips.modes, tuple(inputs))

    @property
    def names(self) -> list[str]:
        """The inputs' names, in the order of the columns."""
        return [each.name for each in self.inputs]

    def positions(self, mode: str | None) -> list[int]:
        """Which inputs are a mode's own attributes, or with None the traveller's features."""
        return [place for place, each in enumerate(self.inputs) if each.mode == mode]

    def quantities(self, *attributes: str) -> dict[tuple[str, str], int]:
        """Which input holds each of these numeric attributes, by (attribute, mode)."""
        places = {
            (each.variable, each.mode): place
            for place, each in enumerate(self.inputs)
            if each.mode is not None and each.is_quantity
        }
        known = [name for name, _ in places]
        if unknown := [name for name in attributes if name not in known]:
            hint = suggestion(unknown[0], known) if known else "It has none."
            raise InputError(f"The network has no numeric attribute '{unknown[0]}'. {hint}")
        return {key: place for key, place in places.items() if key[0] in attributes}

    def values(self, trips: Survey) -> pd.DataFrame:
        """The inputs in their own units. An unavailable alternative's are missing."""
        if require_alternatives(trips).modes != self.modes:
            raise InputError(
                f"The network was fitted to the alternatives {listing(self.modes, 20)}, "
                f"but these trips have {listing(trips.modes, 20)}."
            )
        table, available = _table(trips), trips.choice_sets.available
        if lacking := {each.column: None for each in self.inputs if each.column not in table}:
            raise InputError(
                f"The network was fitted with {listing(lacking)}, which these trips lack."
            )
        columns = [
            np.where(_offered(each, trips, table, available), each.read(table[each.column]), np.nan)
            for each in self.inputs
        ]
        return pd.DataFrame(np.column_stack(columns), table.index, self.names)

    def standardise(self, values: ArrayLike) -> NDArray[np.float64]:
        """Values in their own units, as the network sees them."""
        means, spreads = np.array([(each.mean, each.spread) for each in self.inputs]).T
        return np.nan_to_num((np.asarray(values, float) - means) / spreads)

    def tensors(
        self, trips: Survey, device: str = "cpu", dtype: torch.dtype = torch.float32
    ) -> Tensors:
        """The trips as a network takes them."""
        return Tensors(
            torch.tensor(self.standardise(self.values(trips)), dtype=dtype, device=device),
            torch.tensor(trips.choice_sets.available, device=device),
            torch.tensor(trips.chosen.cat.codes.to_numpy(np.int64), device=device),
            torch.tensor(trips.weights, dtype=dtype, device=device),
        )


def require_alternatives(trips: Survey) -> Survey:
    """The survey, or an error if its card does not describe the alternatives."""
    if not (require_survey(trips).card.is_long or trips.card.alternatives):
        raise trips.source.error(
            "a neural choice model needs each alternative's attributes, such as time and cost, "
            "and this card has none. Describe them under `alternatives` (or, for long data, "
            "`situation`, `alternative` and `attributes`)."
        )
    return trips


def _table(trips: Survey) -> pd.DataFrame:
    """The survey's features, with categories as text so that their order cannot matter."""
    table = trips.features()
    for name, values in table.select_dtypes("category").items():
        table[name] = texts_of(values)
    return table


def _variables(
    trips: Survey,
    table: pd.DataFrame,
    attributes: Sequence[str] | None,
    features: Sequence[str] | None,
) -> Iterator[Input]:
    sets = trips.choice_sets
    attributes = _among(attributes, sets.attributes, "attribute", trips)
    for place, mode in enumerate(trips.modes):
        for name in attributes:
            column = f"{name}:{mode}" if trips.card.is_long else sets.columns_of(name)[place]
            if column is not None and column in table:
                yield Input(name, mode, column)
    for name in _among(features, trips.feature_names, "feature", trips):
        yield Input(name, None, name)


def _among(
    asked: Sequence[str] | None, known: Sequence[str], kind: str, trips: Survey
) -> list[str]:
    names = list(known) if asked is None else [asked] if isinstance(asked, str) else list(asked)
    for name in names:
        if name not in known:
            hint = suggestion(name, known) if known else "It lists none."
            raise trips.source.error(f"the card has no {kind} '{name}'. {hint}")
    return list(dict.fromkeys(names))


def _offered(
    each: Input, trips: Survey, table: pd.DataFrame, available: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """The trips in which an input counts. There an attribute may not be missing."""
    if each.mode is None:
        return np.ones(len(table), dtype=bool)
    offered = available[:, trips.modes.index(each.mode)]
    if (blank := offered & table[each.column].isna().to_numpy()).any():
        rows = trips.frame.index[blank[trips.situation_of_row]]
        raise trips.source.error(
            f"'{each.column}' is missing in {blank.sum():,} trips where {each.mode} is available "
            f"({trips.source.rows(rows)}). Fill it in, mark the alternative unavailable, or leave "
            "those trips out with `keep`."
        )
    return offered


def _parts(whole: Input, values: pd.Series) -> Iterator[Input]:
    if not pd.api.types.is_float_dtype(values):
        yield from (replace(whole, level=level) for level in sorted(values.dropna().unique()))
    else:
        yield replace(whole, fill=float(values.median()) if values.count() else 0.0)
    if values.hasnans:
        yield replace(whole, marks_missing=True)


def _standardised(each: Input, values: NDArray[np.float64], weights: NDArray[np.float64]) -> Input:
    if not weights.sum():
        return each
    mean = float(np.average(values, weights=weights))
    spread = float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))
    # Dividing a rare category's mark by its small spread would make a few trips dominate.
    varies = each.is_quantity and np.ptp(values[weights > 0]) > 0
    return replace(each, mean=mean, spread=spread if varies else 1.0)
