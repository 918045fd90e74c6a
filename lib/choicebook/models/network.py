"""scikit-learn's neural network, stopped early on trips that it is handed."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neural_network import MLPClassifier

MOST_EPOCHS, PATIENCE = 100, 5
NEWEST_SHARE = 0.2  # of the running average of the weights
STEPS_AN_EPOCH, SMALLEST_BATCH, LARGEST_BATCH = 40, 32, 512


class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """An `MLPClassifier` with averaged weights, which keeps the epoch that did best on `X_val`.

    scikit-learn's own early stopping draws single rows, and so parts households. `Classifier`
    hands this one whole households. The penalty `alpha` is ½·alpha·Σw² for each 1,000 trips.
    """

    def __init__(
        self,
        hidden_layer_sizes: tuple[int, ...] = (64,),
        alpha: float = 2.0,
        learning_rate: float = 0.01,
        early_stopping: bool = True,
        random_state: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.alpha = alpha
        self.learning_rate = learning_rate
        self.early_stopping = early_stopping
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> NetworkClassifier:
        """Train until `X_val` stops improving or, without it, for every epoch."""
        x, self.classes_ = np.asarray(X, np.float32), np.unique(y)
        batch = min(int(np.clip(len(x) // STEPS_AN_EPOCH, SMALLEST_BATCH, LARGEST_BATCH)), len(x))
        network = MLPClassifier(
            self.hidden_layer_sizes,
            alpha=self.alpha * batch / 1000,  # scikit-learn divides it by the batch's size
            batch_size=batch,
            learning_rate_init=self.learning_rate,
            random_state=np.random.RandomState(self.random_state),  # a new order each epoch
        )
        averaged, best, stale = None, np.inf, 0
        for epoch in range(MOST_EPOCHS):
            network.partial_fit(x, y, sample_weight=sample_weight, classes=self.classes_)
            averaged = _blend(averaged or network, network, max(NEWEST_SHARE, 2 / (epoch + 2)))
            loss = -epoch if X_val is None else _loss(averaged, X_val, y_val, sample_weight_val)
            stale = 0 if loss < best else stale + 1
            if not stale:
                self.network_, best = averaged, loss
            elif stale == PATIENCE:
                break
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A row a trip, a column for each of `classes_`."""
        return self.network_.predict_proba(np.asarray(X, np.float32))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def _blend(earlier: MLPClassifier, newest: MLPClassifier, share: float) -> MLPClassifier:
    """Averaging the weights over epochs takes out the noise of the last few steps."""
    blended = copy(newest)
    for part in ("coefs_", "intercepts_"):
        pairs = zip(getattr(earlier, part), getattr(newest, part), strict=True)
        setattr(blended, part, [old + share * (new - old) for old, new in pairs])
    return blended


def _loss(network: MLPClassifier, x: Any, y: Any, weights: Any) -> float:
    probabilities = network.predict_proba(np.asarray(x, np.float32))
    own = probabilities[np.arange(len(y)), np.searchsorted(network.classes_, y)]
    return float(np.average(-np.log(np.maximum(own, 1e-15)), weights=weights))
