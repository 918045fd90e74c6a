"""Climbing a likelihood that need not be concave, and judging where the climb ends."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize

from choicebook.errors import listing
from choicebook.models.logit.covariance import Curvature
from choicebook.models.logit.design import Floats
from choicebook.models.logit.errors import EstimationError
from choicebook.models.logit.restrictions import Restrictions

MOST_STEPS = 100
_LEVEL = 1e-7  # of the slope, for each trip and in the units of the metric
_FLAT = 1e-6  # of the curvature, likewise
_NEGLIGIBLE_GAIN = 1e-4


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The log-likelihood and its exact derivatives at some values of all the coefficients."""

    values: Floats
    log_likelihood: float
    scores: Floats  # (independent terms, coefficients), weighted; they add up to the gradient
    information: Floats  # the Hessian with its sign changed


# None where the values are out of bounds.
Likelihood = Callable[[Floats], Evaluation | None]


@dataclass(frozen=True, eq=False)
class Climb:
    """Steps are measured by `metric`, so that they do not depend on units or offsets."""

    names: list[str]
    restrictions: Restrictions
    metric: Floats  # (coefficients, coefficients) the usual information of one trip
    n_trips: int
    source: str

    def run(self, likelihood: Likelihood, start: Floats) -> Evaluation:
        """Newton steps inside a trust region, which also lead away from a saddle."""
        axes, free = self._axes(), self.restrictions.free

        @lru_cache(maxsize=2)
        def at(*point: float) -> tuple[Evaluation | None, float, Floats, Floats]:
            values = start.copy()
            values[free] += axes @ point
            with np.errstate(all="ignore"):
                found = likelihood(values)
            if found is None or not np.isfinite(found.information.sum() + found.log_likelihood):
                return None, np.inf, np.ones(len(point)), np.eye(len(point))
            return found, *self._loss(found, axes)

        point = np.zeros(free.sum())
        if at(*point)[0] is not None and free.any():
            with warnings.catch_warnings():
                # trust-exact takes the Hessian's infinity norm with scipy.linalg.norm, which in
                # scipy 1.18 calls the deprecated numpy.isfortran for any memory layout.
                warnings.filterwarnings(
                    "ignore", r"numpy\.isfortran is deprecated", DeprecationWarning, r"scipy\."
                )
                point = minimize(
                    lambda point: at(*point)[1:3],
                    point,
                    jac=True,
                    hess=lambda point: at(*point)[3],
                    method="trust-exact",
                    options={"gtol": _LEVEL, "maxiter": MOST_STEPS},
                ).x
        if (found := at(*point)[0]) is None:
            raise EstimationError(
                f"{self.source}: the likelihood cannot be worked out at the values of `fixed` and "
                "`start`. Check their units."
            )
        return found

    def curvature(self, end: Evaluation, advice: str) -> Curvature:
        """The curvature at a maximum. Anywhere else, an error that names the coefficients."""
        axes, free = self._axes(), self.restrictions.free
        _, slope, bend = self._loss(end, axes)
        bends, directions = np.linalg.eigh(bend)
        if (bends < _FLAT).any():
            sizes = np.abs(axes @ directions[:, 0]) * np.sqrt(np.diag(self.metric)[free])
            names = np.array(self.names)[free][sizes > 0.1 * sizes.max()].tolist()
            raise EstimationError(
                f"{self.source}: the data do not determine {listing(map(repr, names), 12)}: the "
                f"likelihood is flat there, or rises without end. {advice}"
            )
        if self.n_trips * (slope @ directions) ** 2 @ (1 / bends) > _NEGLIGIBLE_GAIN:
            raise EstimationError(
                f"{self.source}: the estimates did not converge in {MOST_STEPS} steps. {advice}"
            )
        penalty = self.restrictions.penalty[free]
        information = end.information[np.ix_(free, free)] + np.diag(penalty)
        everyone = np.zeros(len(end.scores), np.int64)
        return Curvature(
            information[None], end.scores[:, free], penalty, np.eye(len(axes)), everyone
        )

    def _axes(self) -> Floats:
        """(free, free) columns in whose coordinates the metric is the identity."""
        free = self.restrictions.free
        metric = self.metric[np.ix_(free, free)]
        root = np.sqrt(np.diag(metric))
        sizes, directions = np.linalg.eigh(metric / np.outer(root, root))
        return directions / root[:, None] / np.sqrt(np.maximum(sizes, 1e-15))

    def _loss(self, at: Evaluation, axes: Floats) -> tuple[float, Floats, Floats]:
        """The penalised log-likelihood of a trip with its sign changed, and two derivatives."""
        free, penalty = self.restrictions.free, self.restrictions.penalty
        gaps = at.values - self.restrictions.prior_mean
        slope = (penalty * gaps - at.scores.sum(axis=0))[free]
        bend = (at.information + np.diag(penalty))[np.ix_(free, free)]
        return (
            float(penalty @ gaps**2 / 2 - at.log_likelihood) / self.n_trips,
            slope @ axes / self.n_trips,
            axes.T @ bend @ axes / self.n_trips,
        )
