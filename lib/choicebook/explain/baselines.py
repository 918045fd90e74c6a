"""The point from which integrated gradients measure."""

from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from choicebook.data.survey import Survey
from choicebook.errors import InputError, listing, suggestion
from choicebook.models.neural.model import NeuralChoice

type Baseline = pd.Series | Survey
_QUANTILES = {"minimum": 0.0, "median": 0.5, "maximum": 1.0}


def baseline_at(model: NeuralChoice, trips: Survey, where: str | float) -> pd.Series:
    """Each input's "minimum", "median", "mean" or "maximum" in these trips, a quantile, or "zero".

    The result is in the survey's own units. Only available alternatives count. The marks of
    categories and of missing values have no order, so they always stand at their means.
    """
    names = ["zero", "mean", *_QUANTILES]
    if isinstance(where, str) and where not in names:
        raise InputError(f"There is no baseline '{where}'. {suggestion(where, names)}")
    if not isinstance(where, str) and not (isinstance(where, Real) and 0 <= float(where) <= 1):
        raise InputError(f"A baseline's quantile must be from 0 to 1, not {where!r}.")
    values, point = model.encoding_.values(trips), {}
    for each in model.encoding_.inputs:
        counted = values[each.name].notna().to_numpy() & (trips.weights > 0)
        column, weights = values[each.name].to_numpy()[counted], trips.weights[counted]
        if not counted.any():
            point[each.name] = each.mean
        elif where == "mean" or not each.is_quantity:
            point[each.name] = float(np.average(column, weights=weights))
        elif where == "zero":
            point[each.name] = 0.0
        else:
            share = _QUANTILES[where] if isinstance(where, str) else where
            point[each.name] = np.quantile(column, share, weights=weights, method="inverted_cdf")
    return pd.Series(point, name=where, dtype=float)


def starting_points(model: NeuralChoice, trips: Survey, baseline: Baseline) -> NDArray[np.float64]:
    """(trips, inputs), standardised. An unavailable alternative's attributes do not move."""
    encoding = model.encoding_
    if isinstance(baseline, Survey):
        if not baseline.situations.index.equals(trips.situations.index) or not np.array_equal(
            baseline.choice_sets.available, trips.choice_sets.available
        ):
            raise InputError(
                "A survey as the baseline must hold the same trips with the same alternatives "
                "available, since no path leads gradually from absent to present."
            )
        return encoding.standardise(encoding.values(baseline))
    if not isinstance(baseline, pd.Series):
        raise InputError(
            'Give the baseline as a Series, such as baseline_at(model, training_trips, "minimum"), '
            "or as the same trips before a scenario."
        )
    point = pd.to_numeric(baseline, errors="coerce").reindex(encoding.names).astype(float)
    if wrong := [*point.index[~np.isfinite(point)], *baseline.index.difference(encoding.names)]:
        raise InputError(
            f"The baseline needs one number for each of {listing(encoding.names, 30)}. "
            f"Check {listing(wrong)}."
        )
    return encoding.standardise(np.where(encoding.values(trips).isna(), np.nan, point))
