"""Fitting any scikit-learn classifier to a `Survey`, without leaks."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_random_state, has_fit_parameter

from choicebook.data.codes import codes_of, first_rows
from choicebook.data.splits import grouped_folds, tripwise_folds
from choicebook.data.survey import Survey
from choicebook.errors import InputError, listing
from choicebook.models.encoder import encoder_for

STOPPING_FOLDS = 10  # early stopping watches one of this many parts of the training trips
MOST_TREES_AT_ONCE = 100
_VOTING_ENSEMBLES = (RandomForestClassifier, ExtraTreesClassifier, BaggingClassifier)


@dataclass
class Classifier:
    """A scikit-learn classifier or pipeline that learns from a survey and predicts modes by name.

    Categories become one column each, and a missing number becomes the training median plus a
    column that marks it. An unavailable mode gets no probability.
    """

    estimator: Any
    _: KW_ONLY
    after_the_fact: bool = False  # also use the columns known only once the mode was chosen
    resample: Callable[[Survey], Survey] | None = None  # applied to the training trips alone
    merge_duplicates: bool = False  # fit identical training rows once, with a weight
    stop_tripwise: bool = False  # let early stopping split households, to show what that does
    seed: int = 0

    fits_surveys: ClassVar[bool] = True

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def fit(self, trips: Survey) -> Classifier:
        """Learn the encoding and the model from these trips alone."""
        if not isinstance(self.estimator, BaseEstimator) or is_regressor(self.estimator):
            raise InputError(f"{self.estimator!r} is not a scikit-learn classifier.")
        if not trips.card.independent:
            _refuse_inner_splits(self.estimator)
        self.estimator_ = clone(self.estimator)
        *preparing, final = _steps(self.estimator_)
        watched = None
        if _stops_early(final):
            split = tripwise_folds if self.stop_tripwise else grouped_folds
            parts = min(STOPPING_FOLDS, max(int(trips.require_groups().max()) + 1, 2))
            trips, watched = map(trips.take, split(trips, parts, self.seed)[0])
        if self.resample:
            trips = self.resample(trips)
        features = trips.features(self.after_the_fact)
        self.modes_, self.n_trips_ = (
            trips.chosen.cat.remove_unused_categories().cat.categories,
            len(trips),
        )
        if len(self.modes_) < 2:
            raise trips.source.error("the training trips all have one mode; use more households.")
        self.encoder_ = encoder_for(features)
        y = self.modes_.get_indexer(trips.chosen)
        weights = trips.weights if trips.card.weight else None
        if self.merge_duplicates:
            same = codes_of(*(values for _, values in features.items()), y)
            kept = first_rows(same)
            features, y = features.iloc[kept], y[kept]
            weights = np.bincount(same, trips.weights).astype(float)
            if final.get_params().get("bootstrap") and final.max_samples is None:
                final.set_params(max_samples=1.0)  # draw as many rows as the weights stand for
        if weights is not None and not has_fit_parameter(final, "sample_weight"):
            raise InputError(f"{type(final).__name__} cannot take weights. Load with weight=None.")
        x = self._encoded(features)
        for step in preparing:
            x = step.fit_transform(x, y, **_weighted(step, weights))
        watching = {} if watched is None else self._watching(watched, final)
        final.fit(x, y, **_weighted(final, weights), **watching)
        stopped = "eval_set" in watching
        self.rounds_ = final.best_iteration + 1 if stopped else None
        return self

    def predict_proba(self, trips: Survey) -> pd.DataFrame:
        """A row a trip, a column a mode. A model without probabilities gives its guess a 1."""
        if not hasattr(self, "rounds_"):
            raise InputError("Fit the classifier before asking it to predict.")
        final, x = _steps(self.estimator_)[-1], self._inputs(trips)
        if self.has_probabilities:
            learnt = final.predict_proba(x).astype(float)
        else:
            learnt = np.eye(len(self.modes_))[final.predict(x)]
        # A mode that training never showed counts as half a trip, so its score stays finite.
        table = pd.DataFrame(learnt, trips.situations.index, self.modes_.astype("str"))
        table = table.reindex(columns=list(trips.modes), fill_value=0.5 / self.n_trips_)
        if trips.card.is_long or trips.card.alternatives:
            available = trips.choice_sets.available
            table = table * available
            table += available * (table.sum(axis=1) == 0).to_numpy()[:, None]
        return table.div(table.sum(axis=1), axis=0)

    def _encoded(self, features: pd.DataFrame) -> Any:
        if lacking := [
            name for name in self.encoder_[-1].feature_names_in_ if name not in features
        ]:
            raise InputError(
                f"The model was fitted with {listing(lacking)}, which these trips lack."
            )
        x = self.encoder_.transform(features)
        if isinstance(_steps(self.estimator)[0], ColumnTransformer):  # it picks columns by name
            return pd.DataFrame(x, columns=self.encoder_[-1].get_feature_names_out())
        return x

    def _inputs(self, trips: Survey) -> NDArray[np.float64]:
        x = self._encoded(trips.features(self.after_the_fact))
        for step in _steps(self.estimator_)[:-1]:
            x = step.transform(x)
        return x

    def _watching(self, trips: Survey, final: Any) -> dict[str, Any]:
        """The arguments that hand a held-out set to xgboost or to scikit-learn's boosting."""
        trips = trips.take(trips.chosen.isin(self.modes_))
        x, y = self._inputs(trips), self.modes_.get_indexer(trips.chosen)
        if has_fit_parameter(final, "X_val"):
            return {"X_val": x, "y_val": y, "sample_weight_val": trips.weights}
        return {"eval_set": [(x, y)], "sample_weight_eval_set": [trips.weights], "verbose": False}


def in_parts(model: Any) -> list[tuple[Any, float]]:
    """A large forest as several small ones and their shares of its vote; any other model whole.

    Fully grown trees take about 10 MB each on a national survey. Their votes simply add up, so
    each part can predict and be let go before the next is grown.
    """
    final = _steps(model.estimator)[-1] if isinstance(model, Classifier) else None
    if not isinstance(final, _VOTING_ENSEMBLES) or (final.n_estimators or 0) <= MOST_TREES_AT_ONCE:
        return [(model, 1.0)]
    total, parts = final.n_estimators, []
    seeds = check_random_state(final.random_state)
    for start in range(0, total, MOST_TREES_AT_ONCE):
        part, size = deepcopy(model), min(MOST_TREES_AT_ONCE, total - start)
        _steps(part.estimator)[-1].set_params(
            n_estimators=size, random_state=seeds.randint(2**31 - 1)
        )
        parts.append((part, size / total))
    return parts


def with_rounds(model: Any, rounds: int) -> Any:
    """A copy of an xgboost model that grows a set number of rounds instead of stopping early."""
    if isinstance(model, Classifier):
        return replace(model, estimator=with_rounds(model.estimator, rounds))
    model = deepcopy(model)
    _steps(model)[-1].set_params(n_estimators=rounds, early_stopping_rounds=None)
    return model


def _steps(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [estimator]
    return [step for _, step in estimator.steps if step not in (None, "passthrough")]


def _stops_early(final: Any) -> bool:
    """Whether an estimator stops early on a set that we can hand to it."""
    settings = final.get_params(deep=False)
    if has_fit_parameter(final, "X_val") and settings.get("early_stopping"):
        final.set_params(early_stopping=True)
        return True
    return bool(settings.get("early_stopping_rounds"))


def _refuse_inner_splits(estimator: Any) -> None:
    """No estimator, however deeply nested, may split trips without knowing their households."""
    nested = [estimator, *estimator.get_params(deep=True).values()]
    final = _steps(estimator)[-1]
    for each in (each for each in nested if isinstance(each, BaseEstimator)):
        settings = each.get_params(deep=False)
        stops = settings.get("early_stopping", settings.get("n_iter_no_change"))
        stops = stops and not (each is final and has_fit_parameter(final, "X_val"))
        if stops or "cv" in settings or settings.get("probability") is True:
            raise InputError(
                f"{type(each).__name__} would split the training trips itself, parting households. "
                "Turn off its early stopping or inner cross-validation, and tune with `cb.search`."
            )


def _weighted(step: Any, weights: NDArray[np.float64] | None) -> dict[str, Any]:
    takes_them = weights is not None and has_fit_parameter(step, "sample_weight")
    return {"sample_weight": weights} if takes_them else {}
