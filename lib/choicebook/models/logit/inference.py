"""Intervals for ratios of coefficients, and tests of restrictions."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.utils.constraints import LinearConstraints
from scipy.special import chdtrc, ndtri

from choicebook.errors import InputError, listing, suggestion
from choicebook.models.logit.design import Design, Floats
from choicebook.models.logit.estimates import Estimates

Z_95 = float(ndtri(0.975))
NOT_A_SPECIAL_CASE = (
    "a likelihood-ratio test needs the other model to be a special case of this one, with fewer "
    "coefficients. Compare models that are not nested by cross-validation."
)


def ratio(
    estimates: Estimates, top: Floats, bottom: Floats, errors: str | None, of: str
) -> pd.Series:
    """The ratio of two weighted sums of coefficients, with a delta-method interval."""
    covariance = _covariance(estimates, errors, top, bottom)
    denominator = bottom @ estimates.values
    if abs(denominator) <= Z_95 * np.sqrt(bottom @ covariance @ bottom):
        raise InputError(
            f"the effect of {of} ({denominator:.3g}) cannot be told from zero at the 5% level, so "
            "a ratio with it has no finite interval. It needs more data, or more variation."
        )
    estimate = top @ estimates.values / denominator
    slope = (top - estimate * bottom) / denominator
    error = np.sqrt(slope @ covariance @ slope)
    low, high = estimate - Z_95 * error, estimate + Z_95 * error
    return pd.Series({"estimate": estimate, "std_error": error, "low": low, "high": high})


def wald_test(estimates: Estimates, hypotheses: Sequence[str], errors: str | None) -> pd.Series:
    """Test that all the hypotheses hold: equations, or names of what should have no effect."""
    if estimates.restrictions.is_ridge:
        raise InputError("a ridge estimate is biased by design. Test with `penalty=0`.")
    if not hypotheses:
        raise InputError('say what to test, as in wald_test("income") or wald_test("a = b").')
    rows = [_constraints(estimates, hypothesis) for hypothesis in hypotheses]
    matrix, values = (np.concatenate(part) for part in zip(*rows, strict=True))
    spread = matrix @ _covariance(estimates, errors, *matrix) @ matrix.T
    root = np.sqrt(np.diag(spread))
    if not root.all() or np.linalg.eigvalsh(spread / np.outer(root, root))[0] < 1e-12:
        raise InputError(
            "these restrictions repeat one another, or concern only coefficients that are fixed."
        )
    gaps = (matrix @ estimates.values - values) / root
    statistic = gaps @ np.linalg.solve(spread / np.outer(root, root), gaps)
    return _chi_squared(statistic, len(matrix), f"Wald test, {estimates.errors(errors)} errors")


def likelihood_ratio_test(
    full: Estimates, restricted: Estimates, designs: tuple[Design, Design], weights: Floats
) -> pd.Series:
    """Twice the gain in log-likelihood, where that is chi-squared."""
    sample = full.sample
    obstacles = {
        f"one {sample.cluster_unit}'s trips are not independent": (
            sample.cluster_unit and sample.clusters < sample.trips
        ),
        "the trips are weighted": sample.weighted and np.ptp(weights) > 0,
        "a ridge estimate does not maximise the likelihood": (
            full.restrictions.is_ridge or restricted.restrictions.is_ridge
        ),
    }
    for obstacle, present in obstacles.items():
        if present:
            raise InputError(
                f"a likelihood-ratio test is not valid here, because {obstacle}. Use "
                "`wald_test` on the larger, unpenalised model, which allows for the design."
            )
    freed = int(full.restrictions.free.sum() - restricted.restrictions.free.sum())
    if freed < 1 or not _is_nested(full, restricted, designs):
        raise InputError(NOT_A_SPECIAL_CASE)
    gain = full.fit["log_likelihood"] - restricted.fit["log_likelihood"]
    return _chi_squared(max(2 * gain, 0), freed, "Likelihood-ratio test")


def _is_nested(full: Estimates, restricted: Estimates, designs: tuple[Design, Design]) -> bool:
    """Whether the full model can match any differences in utility that the other can make."""
    large, small = (
        np.reshape([_differences(design, each) for each in directions], (-1, len(design.slot))).T
        for design, directions in (
            (designs[0], _free_directions(full, designs[0])),
            (
                designs[1],
                [*_free_directions(restricted, designs[1]), restricted.restrictions.values],
            ),
        )
    )
    small[:, -1] -= _differences(designs[0], full.restrictions.values)
    basis = np.linalg.qr(large)[0]
    left = np.linalg.norm(small - basis @ (basis.T @ small), axis=0)
    return bool((left <= 1e-6 * np.linalg.norm(small, axis=0) + 1e-9).all())


def _free_directions(estimates: Estimates, design: Design) -> Floats:
    return np.eye(design.n_coefficients)[estimates.restrictions.free[: design.n_coefficients]]


def _differences(design: Design, coefficients: Floats) -> Floats:
    utilities = design.utilities(coefficients)
    return utilities - utilities[design.starts][design.situation]


def _constraints(estimates: Estimates, hypothesis: str) -> tuple[Floats, Floats]:
    coefficients, left_out = estimates.specification.coefficients, estimates.restrictions.left_out
    named = np.array([hypothesis in (c.name, c.column, c.term) for c in coefficients]) & ~left_out
    if named.any():
        return np.eye(len(named))[named], estimates.specification.neutral[named]
    # A coefficient's name may hold colons and brackets, which the parser would take for operators.
    shown = [name for name, out in zip(estimates.names, left_out, strict=True) if not out]
    choices = "|".join(map(re.escape, sorted(shown, key=len, reverse=True)))
    plain = re.sub(
        rf"(?<![\w:])`?({choices})`?(?![\w:])",
        lambda found: f" _{estimates.names.index(found[1])} ",
        hypothesis,
    )
    try:
        parsed = LinearConstraints.from_spec(plain, [f"_{place}" for place in range(len(named))])
    except FormulaicError, KeyError, RuntimeError, SyntaxError, ValueError:
        raise InputError(
            f'"{hypothesis}" is no term, no coefficient, and no linear equation of coefficients '
            f'such as "time = 2 * cost". {suggestion(hypothesis, shown)}'
        ) from None
    return parsed.constraint_matrix, parsed.constraint_values


def _covariance(estimates: Estimates, errors: str | None, *uses: Floats) -> Floats:
    moved = [each.is_constant for each in estimates.specification.coefficients]
    if estimates.recalibrated and np.array(uses)[:, moved].any():
        raise InputError("recalibrated constants have no standard errors.")
    covariance = estimates.covariance(errors)
    if (unknown := np.isnan(np.diag(covariance)) & np.any(uses, axis=0)).any():
        raise InputError(
            f"there is no {estimates.errors(errors)} error for "
            f"{listing(np.array(estimates.names)[unknown])}; the summary says why."
        )
    return np.nan_to_num(covariance)


def _chi_squared(statistic: float, freedom: int, name: str) -> pd.Series:
    found = {"statistic": statistic, "df": freedom, "p_value": chdtrc(freedom, statistic)}
    return pd.Series(found, name=name)
