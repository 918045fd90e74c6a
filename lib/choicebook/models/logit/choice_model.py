"""What any model of utilities can do, whichever way it turns them into probabilities."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import replace
from inspect import signature
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd

from choicebook.data.choice_sets import require_chosen_available
from choicebook.data.survey import Survey, require_survey
from choicebook.errors import InputError, listing
from choicebook.models.logit import forecasts, inference, valuation
from choicebook.models.logit.covariance import KINDS
from choicebook.models.logit.design import Design, Floats
from choicebook.models.logit.errors import EstimationError
from choicebook.models.logit.estimates import Estimates, Maximum, fit_statistics, sample_of
from choicebook.models.logit.formula import parse
from choicebook.models.logit.report import Report
from choicebook.models.logit.restrictions import ByName, Restrictions, restrict
from choicebook.models.logit.specification import Coefficient, Specification, specify
from choicebook.models.logit.summary import summarise


class ChoiceModel(ABC):
    """`errors` is "classical", "robust" or "clustered"; by default, whichever suits the data."""

    fits_surveys = True
    kind: str
    _fitted: Estimates | None = None

    def __init__(
        self,
        formula: str,
        *,
        reference: str | None = None,
        fixed: ByName | None = None,
        penalty: float | ByName = 0.0,
        prior_mean: float | ByName | None = None,
    ) -> None:
        if not isinstance(formula, str):
            raise InputError(f'a formula is text, such as "cost + time", not {formula!r}.')
        parse(formula)
        self.formula, self.reference, self.fixed = formula, reference, fixed
        # A Series would make `penalty == 0` ambiguous.
        self.penalty = penalty.to_dict() if isinstance(penalty, pd.Series) else penalty
        self.prior_mean = prior_mean

    def __repr__(self) -> str:
        settings = [repr(self.formula)]
        for key, parameter in list(signature(type(self)).parameters.items())[1:]:
            value = getattr(self, key)
            value = value.to_dict() if isinstance(value, pd.Series) else value
            if value != parameter.default:
                settings.append(f"{key}={value!r}")
        return f"{type(self).__name__}({', '.join(settings)})"

    @abstractmethod
    def _log_probabilities(self, design: Design, coefficients: Floats) -> Floats:
        """(entries,)."""

    @abstractmethod
    def _logsums(self, design: Design, coefficients: Floats) -> Floats:
        """(situations,)."""

    @property
    def coefficients_(self) -> pd.Series:
        """The estimates by name, with any that were fixed."""
        estimates = self._estimates
        values = pd.Series(estimates.values, estimates.names, name="estimate")
        return values[~estimates.restrictions.left_out]

    @property
    def log_likelihood_(self) -> float:
        """Weighted if the trips are, and without any penalty."""
        return self._estimates.fit.get("log_likelihood", np.nan)

    def covariance(self, errors: str | None = None) -> pd.DataFrame:
        """Of the coefficients that were estimated."""
        estimates = self._estimates
        names = self.summary(errors).dropna(subset="std_error").index
        table = pd.DataFrame(estimates.covariance(errors), estimates.names, estimates.names)
        return table.loc[names, names]

    def summary(self, errors: str | None = None) -> Report:
        """A data frame with a row a coefficient, which prints with the statistics of the fit."""
        return summarise(self._estimates, self.kind, errors)

    def wald_test(self, *hypotheses: str, errors: str | None = None) -> pd.Series:
        """Test jointly that terms or coefficients are zero, or equations such as `a = 2 * b`."""
        return inference.wald_test(self._estimates, hypotheses, errors)

    def likelihood_ratio_test(self, restricted: ChoiceModel, trips: Survey) -> pd.Series:
        """Against a special case of this model; refused for clustered or weighted trips."""
        if not self._generalises(restricted):
            raise InputError(inference.NOT_A_SPECIAL_CASE)
        designs = self._design(trips), restricted._design(trips)
        for model, design in zip((self, restricted), designs, strict=True):
            own = model._log_probabilities(design, model._estimates.values)[design.chosen]
            if len(own) != len(trips) or not np.isclose(own @ trips.weights, model.log_likelihood_):
                raise InputError("a likelihood-ratio test needs both models fitted to these trips.")
        return inference.likelihood_ratio_test(
            self._estimates, restricted._estimates, designs, trips.weights
        )

    def ratio(self, numerator: str, denominator: str, errors: str | None = None) -> pd.Series:
        """One coefficient over another, such as a transfer in minutes, with a 95% interval."""
        estimates = self._estimates
        positions = [estimates.position(name) for name in (numerator, denominator)]
        top, bottom = np.eye(len(estimates.values))[positions]
        found = inference.ratio(estimates, top, bottom, errors, f"'{denominator}'")
        return found.rename(f"{numerator} / {denominator}")

    def value_of_time(
        self, time: str = "time", cost: str = "cost", errors: str | None = None
    ) -> pd.Series:
        """What a traveller would pay to save time, with a 95% interval. Its name is its unit."""
        return valuation.value_of_time(self._estimates, time, cost, errors)

    def values_of_time(
        self, trips: Survey, time: str = "time", cost: str = "cost", errors: str | None = None
    ) -> pd.DataFrame:
        """A value for each mode on these trips, whatever transforms and interactions there are."""
        self._design(trips)
        return valuation.values_of_time(self._estimates, trips, time, cost, errors)

    def predict_proba(self, trips: Survey) -> pd.DataFrame:
        """A row a choice situation, a column an alternative."""
        return forecasts.mode_table(trips, np.exp(self._predict(trips)))

    def predict_long(self, trips: Survey) -> pd.Series:
        """The probability of each row of `trips.to_long()`, for alternatives with many names."""
        return pd.Series(np.exp(self._predict(trips)), name="probability")

    def shares(self, trips: Survey) -> pd.Series:
        """The weighted mean of each alternative's probability."""
        found = forecasts.shares(trips, self._predict(trips))
        return pd.Series(found, list(trips.modes), name="share")

    def elasticities(self, trips: Survey, variable: str) -> pd.DataFrame:
        """The percentage change in each column's share, for 1% more of the row's variable."""
        design = self._design(trips)
        return forecasts.elasticities(
            self._log_probabilities, self._estimates, design, trips, variable
        )

    def logsums(self, trips: Survey) -> pd.Series:
        """Each trip's expected maximum utility, up to a constant: only its changes have meaning."""
        found = self._logsums(self._design(trips), self._estimates.values)
        return pd.Series(found, trips.situations.index, name="logsum")

    def recalibrate(self, trips: Survey, shares: ByName) -> Self:
        """A copy whose constants reproduce observed shares, or counts, on these trips."""
        model = copy(self)
        model._fitted = forecasts.recalibrate(
            self._log_probabilities, self._estimates, self._design(trips), trips, shares
        )
        return model

    @property
    def _estimates(self) -> Estimates:
        if self._fitted is None:
            raise InputError("this model has not been fitted. Call .fit(trips) first.")
        return self._fitted

    def _further_coefficients(
        self, specification: Specification, trips: Survey
    ) -> tuple[Coefficient, ...]:
        """Those that the model has beside the utilities' own."""
        return ()

    def _generalises(self, other: ChoiceModel) -> bool:
        """Whether this model could give the other's probabilities, were their utilities alike."""
        return all(each.neutral is None for each in other._estimates.specification.coefficients)

    def _prepare(self, trips: Survey) -> tuple[Specification, Design, Restrictions]:
        sets = require_survey(trips).choice_sets
        require_chosen_available(sets)
        penalised = isinstance(self.penalty, Real) and float(self.penalty) > 0
        specification, design = specify(self.formula, self.reference, sets, penalised)
        further = self._further_coefficients(specification, trips)
        specification = replace(specification, coefficients=(*specification.coefficients, *further))
        present = design.present((trips.weights > 0) & (design.sizes > 1))
        present = np.append(present, np.ones(len(further), dtype=bool))
        settings = self.fixed, self.penalty, self.prior_mean
        return specification, design, restrict(specification.coefficients, present, *settings)

    def _record(
        self,
        trips: Survey,
        specification: Specification,
        design: Design,
        restrictions: Restrictions,
        maximum: Maximum,
    ) -> Estimates:
        values, sample = maximum.values, sample_of(trips)
        covariances = {
            kind: maximum.curvature.covariance(kind, maximum.clusters)[0]
            for kind in KINDS
            if sample.cluster_unit or kind != "clustered"
        }
        everyone, predicted = (
            np.zeros(len(trips), np.int64),
            self._log_probabilities(design, values),
        )
        found = fit_statistics(design, predicted, everyone, trips.weights)
        fit = {name: float(each[0]) for name, each in found.items()}
        return Estimates(
            specification, restrictions, values, covariances, fit, sample, maximum.notes
        )

    def _predict(self, trips: Survey) -> Floats:
        return self._log_probabilities(self._design(trips), self._estimates.values)

    def _design(self, trips: Survey) -> Design:
        estimates = self._estimates
        design = estimates.specification.design(require_survey(trips).choice_sets)
        unknown = estimates.restrictions.left_out[: design.n_coefficients]
        if unknown.any() and (unknown := unknown & design.present(design.sizes > 1)).any():
            names = listing(repr(estimates.names[place]) for place in np.flatnonzero(unknown))
            raise EstimationError(
                f"{trips.source.name}: {names} was always zero in the fit and has no coefficient, "
                "but is not zero here. Give it a value with `fixed`."
            )
        return design
