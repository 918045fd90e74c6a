"""The table of one model, and of several side by side."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtr

from choicebook.errors import InputError, listing
from choicebook.models.logit.estimates import Estimates
from choicebook.models.logit.inference import Z_95
from choicebook.models.logit.report import Report, Sheet, rounded
lazy from choicebook.models.logit.choice_model import ChoiceModel  # it imports this module

FEW_CLUSTERS = 50
_COLUMNS = pd.Index(["estimate", "std_error", "low", "high", "z", "p_value"])
_STATISTICS = {
    "trips": ("Trips", ",.0f"),
    "coefficients": ("Coefficients estimated", ",.0f"),
    "null_log_likelihood": ("Null log-likelihood", ",.3f"),
    "log_likelihood": ("Log-likelihood", ",.3f"),
    "rho_squared": ("ρ²", ".4f"),
    "adjusted_rho_squared": ("Adjusted ρ²", ".4f"),
    "aic": ("AIC", ",.1f"),
    "bic": ("BIC", ",.1f"),
    "hit_rate": ("Hit rate", ".1%"),
}


def summarise(estimates: Estimates, kind: str, errors: str | None) -> Report:
    """A row a coefficient. What was not estimated has no error; a ridge estimate, no p-value."""
    restrictions, shown = estimates.restrictions, ~estimates.restrictions.left_out
    moved = [estimates.recalibrated and c.is_constant for c in estimates.specification.coefficients]
    estimated = restrictions.free & ~np.array(moved)
    value = estimates.values
    error = np.where(estimated, np.sqrt(np.diag(estimates.covariance(errors))), np.nan)
    z = (value - estimates.specification.neutral) / (np.nan if restrictions.is_ridge else error)
    columns = [value, error, value - Z_95 * error, value + Z_95 * error, z, 2 * ndtr(-np.abs(z))]
    numbers = np.column_stack(columns)[shown]
    names = [name for name, kept in zip(estimates.names, shown, strict=True) if kept]
    statistics = _statistics(estimates)
    sheet = Sheet(
        f"{kind}{', ridge estimate' * restrictions.is_ridge}: {estimates.sample.title}",
        ["Estimate", "Std. error", "95% interval", "z", "p"],
        [(name, _cells(*row)) for name, row in zip(names, numbers.tolist(), strict=True)],
        [(_STATISTICS[key][0], [_statistic(key, each)]) for key, each in statistics.items()],
        _notes(estimates, estimates.errors(errors)),
    )
    return Report.of(pd.DataFrame(numbers, names, _COLUMNS), pd.Series(statistics), sheet)


def compare_models(models: Mapping[str, ChoiceModel], errors: str | None = None) -> Report:
    """Fitted models side by side: each estimate with its standard error, then the fit."""
    if not isinstance(models, Mapping) or not models:
        raise InputError('give the models by name, as in {"Plain": first, "With income": second}.')
    summaries = {str(name): model.summary(errors) for name, model in models.items()}
    parts = {name: each[["estimate", "std_error"]] for name, each in summaries.items()}
    table = pd.concat(parts, axis=1, sort=False)
    statistics = pd.DataFrame({name: each.statistics for name, each in summaries.items()})
    statistics = statistics.reindex([key for key in _STATISTICS if key in statistics.index])
    owners: dict[str, list[str]] = {}
    for name, each in summaries.items():
        for note in each.notes:
            owners.setdefault(note, []).append(name)
    notes = [n if len(by) == len(models) else f"{', '.join(by)}: {n}" for n, by in owners.items()]
    of_sample = statistics.loc[statistics.index.isin(["trips", "null_log_likelihood"])]
    if (of_sample.round(6).nunique(axis=1) > 1).any():
        notes.append("The models were fitted to different trips, so their fit is not comparable.")
    sheet = Sheet(
        "Estimates, with standard errors in brackets",
        list(summaries),
        [
            (name, [_bracketed(*row[model]) for model in summaries])
            for name, row in table.iterrows()
        ],
        [
            (_STATISTICS[k][0], [_statistic(k, each) for each in row])
            for k, row in statistics.iterrows()
        ],
        notes,
    )
    return Report.of(table, statistics, sheet)


def _statistics(estimates: Estimates) -> dict[str, float]:
    size, trips = int(estimates.restrictions.free.sum()), estimates.sample.trips
    found = {"trips": trips, "coefficients": size, **estimates.fit}
    # A penalised coefficient is less than a whole degree of freedom.
    if estimates.fit and not estimates.restrictions.is_ridge:
        final, null = found["log_likelihood"], found["null_log_likelihood"]
        found["adjusted_rho_squared"] = 1 - (final - size) / null if null else np.nan
        found |= {"aic": 2 * size - 2 * final, "bic": size * np.log(trips) - 2 * final}
    return {key: found[key] for key in _STATISTICS if key in found}


def _notes(estimates: Estimates, errors: str) -> list[str]:
    sample, restrictions = estimates.sample, estimates.restrictions
    clusters = {"person": "people", "household": "households"}.get(sample.cluster_unit or "")
    names, specification = np.array(estimates.names), estimates.specification
    notes = [f"Standard errors are {errors}."]
    if errors == "clustered":
        by = f"{sample.cluster_unit} ({sample.clusters:,} {clusters})"
        notes = [f"Standard errors are clustered by {by}."]
        if min(sample.clusters, sample.effective_size or np.inf) < FEW_CLUSTERS:
            notes.append(f"With so few {clusters}, they tend to be too small.")
    elif clusters and sample.clusters < (sample.panels or sample.trips):
        notes.append(f"They ignore that one {sample.cluster_unit} makes several choices.")
    if sample.weighted:
        notes.append(
            f"Trips are weighted: effectively {sample.effective_size:,.0f} {clusters or 'trips'}."
        )
    if specification.others:
        notes.append(f"The reference is {specification.reference}.")
    if restrictions.is_ridge:
        low, high = (f"{f(restrictions.penalty[restrictions.penalty > 0]):g}" for f in (min, max))
        has_prior = (restrictions.prior_mean != specification.neutral).any()
        notes.append(
            f"This is a ridge estimate, with a penalty of {low}{f' to {high}' * (low != high)}: it "
            f"is drawn towards {'the prior mean' if has_prior else 'zero'}, "
            "and its intervals take that prior on trust."
        )
    if (lone := np.isnan(np.diag(estimates.covariance(errors)))).any():
        unit = sample.cluster_unit if errors == "clustered" else "trip"
        notes.append(f"Resting on a single {unit}, so with no error: {listing(names[lone], 20)}.")
    if restrictions.fixed.any():
        notes.append(f"Fixed, not estimated: {listing(names[restrictions.fixed], 20)}.")
    if restrictions.left_out.any():
        notes.append(f"Left out, being always zero: {listing(names[restrictions.left_out], 20)}.")
    return [*notes, *estimates.notes]


def _cells(value: float, error: float, low: float, high: float, z: float, p: float) -> list[str]:
    if np.isnan(error):
        return [rounded(value, error), "", "", "", ""]
    interval = f"{rounded(low, error)} to {rounded(high, error)}"
    test = ["", ""] if np.isnan(z) else [f"{z:.1f}", "<0.001" if p < 0.001 else f"{p:.3f}"]
    return [rounded(value, error), rounded(error, error), interval, *test]


def _bracketed(value: float, error: float) -> str:
    if np.isnan(value):
        return ""
    return rounded(value, error) + ("" if np.isnan(error) else f" ({rounded(error, error)})")


def _statistic(key: str, value: float) -> str:
    return "" if np.isnan(value) else format(value, _STATISTICS[key][1])
