"""A model that tunes itself on its training trips, so that cross-validating it is nested."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import pandas as pd

from choicebook.data.splits import grouped_folds, tripwise_folds
from choicebook.data.survey import Survey
from choicebook.errors import InputError
from choicebook.validation.fitting import fit_fold, fresh_copy
from choicebook.validation.scores import score

TUNING_FOLDS = 4  # the candidates are compared on one of this many parts


@dataclass
class BestOf:
    """Compare named candidates on a quarter of the training households, and refit the best."""

    candidates: Mapping[Any, Any]
    _: KW_ONLY
    stop_tripwise: bool = False  # let the comparison split households, to show what that does
    seed: int = 0

    fits_surveys: ClassVar[bool] = True

    @property
    def has_probabilities(self) -> bool:
        copies = (fresh_copy(each, False) for each in self.candidates.values())
        return all(getattr(each, "has_probabilities", True) for each in copies)

    def fit(self, trips: Survey) -> BestOf:
        if not isinstance(self.candidates, Mapping) or not self.candidates:
            raise InputError("Give the candidates by name, as in {depth: model, …}.")
        losses = self._losses(trips) if len(self.candidates) > 1 else [0.0]
        self.setting_ = list(self.candidates)[losses.index(min(losses))]
        self.model_ = fresh_copy(self.candidates[self.setting_], self.stop_tripwise).fit(trips)
        return self

    def predict_proba(self, trips: Survey) -> pd.DataFrame:
        if not hasattr(self, "model_"):
            raise InputError("Fit the model before asking it to predict.")
        return self.model_.predict_proba(trips)

    def _losses(self, trips: Survey) -> list[float]:
        """Cross-entropy or, for models that only name a mode, the share of misses."""
        split = tripwise_folds if self.stop_tripwise else grouped_folds
        train, test = split(trips, TUNING_FOLDS, self.seed)[0]
        scores = [
            score(trips, fit_fold(each, trips, train, test, self.stop_tripwise).probabilities)
            for each in self.candidates.values()
        ]
        if self.has_probabilities:
            return [each.estimate["cross_entropy"] for each in scores]
        return [1 - each.estimate["accuracy"] for each in scores]
