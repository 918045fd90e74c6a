"""Multinomial logistic regression with an L1 penalty, by proximal Newton steps.

It minimises the same objective as scikit-learn's `LogisticRegression(alpha=1 / C, l1_ratio=1)`,
whose saga solver needs thousands of passes when columns are as collinear as travel times.
"""

import warnings
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import validate_data

Floats = NDArray[np.float64]


class LassoLogisticRegression(ClassifierMixin, BaseEstimator):
    """Minimises C × the weighted log losses + the coefficients' absolute sum. Scale the inputs."""

    def __init__(
        self, C: float = 1.0, class_weight: Any = None, tol: float = 1e-8, max_iter: int = 50
    ) -> None:
        self.C, self.class_weight, self.tol, self.max_iter = C, class_weight, tol, max_iter

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: Floats | None = None
    ) -> LassoLogisticRegression:
        x, y = validate_data(self, X, y, dtype=float)
        self.classes_, chosen = np.unique(y, return_inverse=True)
        by_class = compute_class_weight(
            self.class_weight, classes=self.classes_, y=y, sample_weight=sample_weight
        )
        weights = by_class[chosen] * (1 if sample_weight is None else sample_weight)
        design = np.column_stack([np.ones(len(x)), x])
        penalty = np.full((len(self.classes_), design.shape[1]), 1 / (self.C * weights.sum()))
        penalty[:, 0] = 0
        beta = self._minimise(design, chosen, weights / weights.sum(), penalty)
        self.intercept_, self.coef_ = beta[:, 0], beta[:, 1:]
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        x = validate_data(self, X, dtype=float, reset=False)
        return softmax(x @ self.coef_.T + self.intercept_, axis=1)

    def predict(self, X: ArrayLike) -> NDArray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _minimise(self, x: Floats, chosen: NDArray, weights: Floats, penalty: Floats) -> Floats:
        observed = np.arange(len(penalty))[:, None] == chosen  # (classes, rows)

        def objective(beta: Floats) -> tuple[float, Floats]:
            logs = log_softmax(beta @ x.T, axis=0)
            loss = -weights @ logs[chosen, np.arange(len(x))]
            return loss + np.sum(penalty * np.abs(beta)), np.exp(logs)

        beta = np.zeros(penalty.shape)
        value, p = objective(beta)
        for _ in range(self.max_iter):
            gradient = ((p - observed) * weights) @ x
            step = _quadratic_lasso(_hessian(x, p, weights), gradient, beta, penalty) - beta
            for length in 0.5 ** np.arange(30):
                new_value, new_p = objective(beta + length * step)
                if new_value <= value:
                    break
            gain, beta, value, p = value - new_value, beta + length * step, new_value, new_p
            if gain < self.tol:
                return beta
        warnings.warn("The L1 fit reached max_iter.", ConvergenceWarning, stacklevel=3)
        return beta


def _hessian(x: Floats, p: Floats, weights: Floats) -> Floats:
    n_classes, width = len(p), x.shape[1]
    blocks = np.zeros((n_classes, width, n_classes, width))
    for j, k in combinations(range(n_classes), 2):
        # The diagonal's p_j(1 - p_j) is the sum of p_j p_k over the other classes.
        scaled = x * np.sqrt(weights * p[j] * p[k])[:, None]
        block = scaled.T @ scaled
        blocks[j, :, k] = blocks[k, :, j] = -block
        blocks[j, :, j] += block
        blocks[k, :, k] += block
    return blocks.reshape(n_classes * width, -1)


def _quadratic_lasso(hessian: Floats, gradient: Floats, beta: Floats, penalty: Floats) -> Floats:
    """Minimise the quadratic model plus the penalty, through its dual: bounded least squares."""
    # Adding one number to every class changes nothing, so the Hessian needs a little damping.
    hessian = hessian + 1e-7 * np.eye(len(hessian))
    inverse_root = solve_triangular(cholesky(hessian, lower=True), np.eye(len(hessian)), lower=True)
    target = inverse_root @ (hessian @ beta.ravel() - gradient.ravel())
    bound, held = penalty.ravel(), penalty.ravel() > 0
    dual = lsq_linear(inverse_root[:, held], target, (-bound[held], bound[held]), "bvls", 1e-14)
    solution = inverse_root.T @ (target - inverse_root[:, held] @ dual.x)
    solution[np.flatnonzero(held)[dual.active_mask == 0]] = 0
    return solution.reshape(beta.shape)
