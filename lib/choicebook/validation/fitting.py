"""Fitting one model on one fold."""

import time
import warnings
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from choicebook.data.codes import Codes
from choicebook.data.survey import Survey
from choicebook.errors import InputError, listing
from choicebook.models.classifier import Classifier, in_parts

RESCUE_PENALTY = 0.01


@dataclass(frozen=True)
class FoldResult:
    probabilities: pd.DataFrame
    has_probabilities: bool  # False for a model that only names a mode
    rounds: int | None  # where early stopping stopped
    setting: Any  # what a model that tunes itself chose
    seconds: float
    notes: tuple[str, ...]


def fresh_copy(model: Any, tripwise: bool) -> Any:
    """A copy that fits surveys. On trip-wise folds its own inner splits are trip-wise too."""
    model = deepcopy(model) if getattr(model, "fits_surveys", False) else Classifier(model)
    if tripwise and hasattr(model, "stop_tripwise"):
        model.stop_tripwise = True
    return model


def fit_fold(model: Any, trips: Survey, train: Codes, test: Codes, tripwise: bool) -> FoldResult:
    """Fit a copy of the model on the training trips alone, and predict the others."""
    started = time.process_time()
    model = fresh_copy(model, tripwise)
    training, held_out, notes = trips.take(train), trips.take(test), []
    if absent := [mode for mode, n in training.chosen.value_counts(sort=False).items() if n == 0]:
        notes.append(f"a training fold has no trip by {listing(absent, 20)}.")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            model, probabilities = _fit_and_predict(model, training, held_out)
        except InputError:
            if getattr(model, "penalty", None) != 0:
                raise
            if not absent:  # a rare category is the fold's bad luck; a faulty formula is not
                deepcopy(model).fit(trips)
            model.penalty = RESCUE_PENALTY
            notes.append(f"a fold took a ridge penalty of {RESCUE_PENALTY}, to stay finite.")
            model, probabilities = _fit_and_predict(model, training, held_out)
    for warning in caught:
        if issubclass(warning.category, DeprecationWarning | PendingDeprecationWarning):
            # These categories address developers, and concern the code rather than the fit.
            # A deprecated estimator parameter raises FutureWarning, which becomes a note.
            warnings.showwarning(
                warning.message, warning.category, warning.filename, warning.lineno
            )
        elif issubclass(warning.category, ConvergenceWarning):
            notes.append("the optimiser stopped before it converged.")
        else:
            notes.append(str(warning.message))
    return FoldResult(
        probabilities,
        getattr(model, "has_probabilities", True),
        getattr(model, "rounds_", None),
        getattr(model, "setting_", None),
        time.process_time() - started,
        tuple(notes),
    )


def _fit_and_predict(model: Any, training: Survey, held_out: Survey) -> tuple[Any, pd.DataFrame]:
    parts, probabilities = in_parts(model), 0.0
    while parts:
        model, share = parts.pop()
        probabilities += share * model.fit(training).predict_proba(held_out)
    return model, probabilities
