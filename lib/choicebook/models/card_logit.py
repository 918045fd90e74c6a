"""A logit specified by the card, which sees what a classifier sees and needs no formula."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from choicebook.data.card import Card
from choicebook.data.survey import Survey
from choicebook.errors import InputError
from choicebook.models.encoder import encoder_for
from choicebook.models.logit.multinomial import Logit


@dataclass
class CardLogit:
    """Each utility is linear in the alternative's own attributes and the traveller's features.

    An attribute has one shared coefficient, plus a deviation for each alternative. Inputs are
    filled, encoded and standardised from the training trips, and take a ridge `penalty`.
    """

    penalty: float = 1.0

    fits_surveys: ClassVar[bool] = True

    def fit(self, trips: Survey) -> CardLogit:
        """Learn the encoding from these trips, and estimate the logit."""
        if not self.penalty > 0:
            raise InputError(f"A `CardLogit` needs a penalty above 0, not {self.penalty}.")
        tables = _inputs(trips)
        if "own" not in tables:
            raise trips.source.error(
                "a logit needs each alternative's attributes, such as time and cost, and the card "
                "gives none under `alternatives`."
            )
        self.encoders_ = {part: _standardiser(table) for part, table in tables.items()}
        encoded = self._encoded(trips, tables)
        own, chooser = (
            " + ".join(name for name in encoded.frame if name.startswith(part)) or "1"
            for part in ("own", "chooser")
        )
        self.logit_ = Logit(f"{own} | {chooser} | {own}", penalty=self.penalty).fit(encoded)
        return self

    def predict_proba(self, trips: Survey) -> pd.DataFrame:
        """A row a choice situation, a column an alternative."""
        if not hasattr(self, "logit_"):
            raise InputError("Fit the model before asking it to predict.")
        found = self.logit_.predict_proba(self._encoded(trips, _inputs(trips)))
        return found.set_axis(trips.situations.index)

    def _encoded(self, trips: Survey, tables: dict[str, pd.DataFrame]) -> Survey:
        """Long data under names of our own, so that no name from a file enters a formula."""
        sets = trips.choice_sets
        columns = {
            "trip": sets.situation,
            "mode": pd.Categorical.from_codes(sets.alternative, trips.modes),
            "chosen": sets.chosen,
            "weight": trips.weights[sets.situation],
        }
        for part, encoder in self.encoders_.items():
            rows = sets.situation if part == "chooser" else slice(None)
            values = encoder.transform(tables[part]).T
            columns |= {f"{part}{place}": each[rows] for place, each in enumerate(values)}
        frame = pd.DataFrame(columns, copy=False)
        own = tuple(name for name in frame if name.startswith("own"))
        card = Card(
            situation=("trip",),
            attributes=own,
            choice="chosen",
            alternative="mode",
            weight="weight",
        )
        return Survey(frame, card, trips.source, trips.modes, (), (), frame[[]])


def _inputs(trips: Survey) -> dict[str, pd.DataFrame]:
    """The attributes, a row an available alternative, and the features, a row a trip."""
    features, sets, own = trips.features(), trips.choice_sets, {}
    cells = sets.alternative * len(trips) + sets.situation
    for attribute in sets.attributes:
        names = sets.columns_of(attribute)
        if trips.card.is_long:
            names = [f"{attribute}:{mode}" for mode in trips.modes]
        if given := [features[name] for name in names if name in features]:
            is_category = any(values.dtype == "category" for values in given)
            lacking = pd.Series(np.nan if is_category else 0.0, features.index)
            stacked = pd.concat([features.get(name, lacking) for name in names]).iloc[cells]
            own[attribute] = stacked.astype("category" if is_category else float).array
    tables = {"own": pd.DataFrame(own), "chooser": features[list(trips.feature_names)]}
    return {part: table for part, table in tables.items() if table.shape[1]}


def _standardiser(table: pd.DataFrame) -> Pipeline:
    encoder = encoder_for(table)
    return make_pipeline(encoder, StandardScaler().fit(encoder.transform(table)))
