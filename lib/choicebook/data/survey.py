"""`Survey`: the one data object that every audit, split and model takes."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from choicebook.data.card import Card
from choicebook.data.cells import require_numbers
from choicebook.data.choice_sets import ChoiceSets, choice_sets_of
from choicebook.data.codes import Codes, codes_of, first_rows
from choicebook.data.features import feature_table
from choicebook.data.scenarios import apply_scenario, check_scenario
from choicebook.data.source import Source
from choicebook.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Survey:
    """Trips, and the card that says what their columns mean. Make one with `choicebook.load`."""

    frame: pd.DataFrame  # a row a trip; in long data, a row an alternative
    card: Card
    source: Source
    modes: tuple[str, ...]  # the alternatives; the first is the logit's reference
    feature_names: tuple[str, ...]
    after_the_fact_names: tuple[str, ...]
    as_read: pd.DataFrame  # the file's own values of labelled columns, for scenarios
    notes: tuple[str, ...] = ()  # what loading dropped or merged
    assigned: tuple[str, ...] = ()  # columns set by a scenario, which no longer follow `derive`

    def __len__(self) -> int:
        return len(self.situations)

    def __getstate__(self) -> dict[str, Any]:
        # Cached properties are quicker to work out again than to send to a worker.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def title(self) -> str:
        title = self.card.title or self.source.name
        unmarked = self.card.simulated and "simulated" not in title.lower()
        return f"{title} (simulated)" if unmarked else title

    @cached_property
    def situation_of_row(self) -> Codes:
        """For each row of `frame`, the position of its choice situation."""
        if not self.card.is_long:
            return np.arange(len(self.frame))
        return pd.factorize(codes_of(*(self.frame[key] for key in self.card.situation)))[0]

    @cached_property
    def situations(self) -> pd.DataFrame:
        """A row a trip: `frame` itself, or in long data each situation's first row, by its id."""
        if not self.card.is_long:
            return self.frame
        first = self.frame.iloc[first_rows(self.situation_of_row)]
        return first.set_index(list(self.card.situation), drop=False)

    @cached_property
    def chosen(self) -> pd.Series:
        """The mode of each trip, as a categorical over `modes`."""
        if not self.card.is_long:
            return self.frame[self.card.choice]
        modes = self.frame[self.card.alternative].iloc[self._chosen_rows]
        return modes.set_axis(self.situations.index)

    @property
    def _chosen_rows(self) -> Codes:
        rows = np.flatnonzero(self.frame[self.card.choice])
        return rows[np.argsort(self.situation_of_row[rows])]

    @cached_property
    def choice_sets(self) -> ChoiceSets:
        """The available alternatives of each trip."""
        return choice_sets_of(self.frame, self.card, self.source, self.modes, self.situation_of_row)

    @cached_property
    def households(self) -> Codes | None:
        """A number for each trip's household, given or imputed."""
        columns = self.card.household or self.card.impute_household
        return codes_of(*(self.situations[key] for key in columns)) if columns else None

    @cached_property
    def people(self) -> Codes | None:
        """A number for each trip's person. Person numbers may restart in each household."""
        if not self.card.person:
            return None
        within = [] if self.households is None else [self.households]
        return codes_of(*within, *(self.situations[key] for key in self.card.person))

    @property
    def groups(self) -> Codes | None:
        """The independent unit of each trip: its household, else its person, else unknown."""
        if self.card.independent:
            return np.arange(len(self))
        return self.people if self.households is None else self.households

    def require_groups(self) -> Codes:
        """`groups`, or an error that says how to name them."""
        if self.groups is None:
            raise self.source.error(
                "the card does not say which trips belong together, and without that a score "
                "cannot be trusted. Name the id under `household` (or `person`), list the columns "
                "that identify a household under `impute_household`, or, if each row is another "
                "person, set `independent: true`."
            )
        return self.groups

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """Each trip's weight, scaled to a mean of one."""
        if self.card.weight is None:
            return np.ones(len(self))
        weights = require_numbers(self.situations[self.card.weight], self.source, "the weight")
        if not weights.sum() > 0:
            raise self.source.error(f"every weight in column '{self.card.weight}' is zero.")
        return (weights / weights.mean()).to_numpy()

    @property
    def effective_size(self) -> float:
        """How many equally weighted groups (or trips, without ids) would tell as much."""
        totals = self.weights if self.groups is None else np.bincount(self.groups, self.weights)
        return float(totals.sum() ** 2 / (totals @ totals))

    def features(self, after_the_fact: bool = False) -> pd.DataFrame:
        """What a classifier sees: the features, and each alternative's attributes."""
        names = [*self.feature_names, *(self.after_the_fact_names if after_the_fact else ())]
        rows = self.frame.iloc[self._chosen_rows] if self.card.is_long else self.frame
        sets = self.choice_sets if self.card.is_long or self.card.alternatives else None
        table = feature_table(rows[names], sets, self.card, self.source, after_the_fact)
        return table.set_axis(self.situations.index)

    def take(self, positions: ArrayLike) -> Survey:
        """The trips at these positions, or where this mask is true."""
        positions = self._positions(positions)
        rows, repeats = positions, np.bincount(positions).max() > 1
        if self.card.is_long:
            if repeats:
                raise self.source.error(
                    "trips in long data cannot be copied, as balancing does. Use a wide table."
                )
            place = np.full(len(self), -1)
            place[positions] = np.arange(len(positions))
            rows = np.flatnonzero(place[self.situation_of_row] >= 0)
            rows = rows[np.argsort(place[self.situation_of_row[rows]], kind="stable")]
        frame, as_read = self.frame.iloc[rows], self.as_read.iloc[rows]
        if repeats:
            frame, as_read = frame.reset_index(drop=True), as_read.reset_index(drop=True)
        card = self.card
        if repeats and card.independent:  # copies of one person are not independent
            frame = frame.assign(copy_of=positions)
            card = replace(card, independent=False, person=("copy_of",))
        return replace(self, frame=frame, as_read=as_read, card=card)

    def _positions(self, selection: Any) -> Codes:
        if isinstance(selection, pd.Series) and len(selection) == len(self):
            if pd.api.types.is_bool_dtype(selection):
                selection = selection.reindex(self.situations.index)
            if selection.hasnans or (selection.dtype.kind in "iuf" and selection.max() <= 1):
                raise self.source.error("a mask must be True or False for every trip.")
        if not len(selected := np.asarray(selection)) or (
            selected.dtype == bool and not selected.any()
        ):
            raise self.source.error("that selection holds no trips.")
        return np.arange(len(self))[selected]

    def assign(self, **columns: Any) -> Survey:
        """A scenario: set columns as `DataFrame.assign` does. Derived columns follow."""
        changed, assigned = self.frame.assign(**columns), (*self.assigned, *columns)
        new = {name: changed[name] for name in assigned}
        check_scenario(self.frame, self.card, self.source, new)
        frame = apply_scenario(self.frame, self.as_read, self.card, new)
        return replace(self, frame=frame, assigned=assigned)

    def to_long(self) -> pd.DataFrame:
        """A row for each available alternative of each trip, with `chosen` marking one."""
        sets = self.choice_sets
        long = {
            "situation": self.situations.index.to_flat_index()[sets.situation],
            "alternative": pd.Categorical.from_codes(sets.alternative, self.modes),
            "chosen": sets.chosen,
            **{name: sets.column(name) for name in sets.attributes},
        }
        spent = {*long, *self.card.columns("alternatives", "alternative", "available", "choice")}
        rest = self.frame.drop(columns=self.frame.columns.intersection(list(spent)))
        return pd.concat([pd.DataFrame(long), rest.iloc[sets.row].reset_index(drop=True)], axis=1)

    def describe(self) -> pd.Series:
        """What loading understood."""
        facts = {"Survey": self.title, "Trips": f"{len(self):,}"}
        if self.households is not None:
            imputed = " (imputed)" if self.card.impute_household else ""
            facts["Households"] = f"{self.households.max() + 1:,}{imputed}"
        if self.people is not None:
            facts["People"] = f"{self.people.max() + 1:,}"
        if self.card.weight:
            unit = "households" if self.households is not None else "people"
            facts[f"Effective {'trips' if self.groups is None else unit}, weighted"] = (
                f"{self.effective_size:,.0f}"
            )
        counts = self.chosen.value_counts(sort=False)
        facts["Modes"] = ", ".join(f"{mode} ({n:,})" for mode, n in counts.head(20).items())
        facts["Modes"] += f" and {len(counts) - 20:,} more" if len(counts) > 20 else ""
        facts["Features"] = ", ".join(self.feature_names)
        facts["Attributes of alternatives"] = ", ".join(
            self.card.columns("alternatives", "attributes")
        )
        facts["Known only after the trip"] = ", ".join(self.after_the_fact_names)
        used = [*self.feature_names, *self.card.columns("origin", "destination", "distance")]
        blanks = self.situations[list(dict.fromkeys(used))].isna().sum()
        facts["Missing values"] = ", ".join(f"{name} ({n:,})" for name, n in blanks.items() if n)
        facts["Notes"] = " ".join(self.notes)
        return pd.Series({name: fact for name, fact in facts.items() if fact}, name="")

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {fact}" for name, fact in self.describe().items())

    def _repr_html_(self) -> str:
        cell = 'style="text-align:left"'
        rows = "".join(
            f"<tr><th {cell}>{name}</th><td {cell}>{escape(fact)}</td></tr>"
            for name, fact in self.describe().items()
        )
        return f'<table class="dataframe survey tex2jax_ignore mathjax_ignore">{rows}</table>'


def require_survey(trips: Survey) -> Survey:
    if not isinstance(trips, Survey):
        raise InputError(
            f"this takes a Survey, not a {type(trips).__name__}. Make one with choicebook.load."
        )
    return trips
