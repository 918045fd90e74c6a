"""Rescaling skewed inputs by their ranks."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

_KNOTS = 201


class NormalScores(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Maps each column's quantiles to a normal distribution's. Two values become a centred dummy.

    Tied values share the mean of their scores. scikit-learn's `QuantileTransformer` would send a
    dummy's two values, or a fare that is often zero, five standard deviations out.
    """

    def fit(self, X: ArrayLike, y: object = None) -> NormalScores:
        """Learn each column's quantiles."""
        x = validate_data(self, X, dtype=float, order="F")
        self.curves_ = [_curve(column) for column in x.T]
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """The scores. A value beyond the training range takes that of the nearer end."""
        check_is_fitted(self)
        x = validate_data(self, X, dtype=float, order="F", reset=False)
        pairs = zip(x.T, self.curves_, strict=True)
        return np.column_stack([np.interp(column, *curve) for column, curve in pairs])


def _curve(column: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Values, and the scores to interpolate between."""
    low, high = column.min(), column.max()
    if ((column == low) | (column == high)).all():
        return np.array([low, high]), np.array([0, 1]) - np.mean(column == high)
    quantiles = np.quantile(column, np.linspace(0, 1, _KNOTS))
    values, place = np.unique(quantiles, return_inverse=True)
    scores = ndtri((np.arange(_KNOTS) + 0.5) / _KNOTS)
    return values, np.bincount(place, scores) / np.bincount(place)
