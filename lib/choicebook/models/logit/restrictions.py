"""What is asked of each coefficient: that it be free, held at a value, or drawn towards one."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from choicebook.errors import InputError, suggestion
from choicebook.models.logit.design import Floats, Mask
from choicebook.models.logit.specification import Coefficient

type ByName = Mapping[str, float] | pd.Series


@dataclass(frozen=True, eq=False)
class Restrictions:
    """Each array has an element for each coefficient."""

    fixed: Mask
    values: Floats  # of the fixed coefficients; zero elsewhere
    left_out: Mask  # nothing to multiply, such as the waiting time of the car
    penalty: Floats  # the objective loses penalty / 2 × (coefficient − prior_mean)²
    prior_mean: Floats

    @property
    def free(self) -> Mask:
        return ~self.fixed & ~self.left_out

    @property
    def unaided(self) -> Mask:
        """The coefficients that the data alone must determine."""
        return self.free & (self.penalty == 0)

    @property
    def is_ridge(self) -> bool:
        return bool(self.penalty.any())


def all_free(left_out: Mask) -> Restrictions:
    """Nothing fixed and nothing penalised."""
    values, penalty, prior_mean = np.zeros((3, len(left_out)))
    return Restrictions(np.zeros_like(left_out), values, left_out, penalty, prior_mean)


def restrict(
    coefficients: tuple[Coefficient, ...],
    present: Mask,
    fixed: ByName | None,
    penalty: float | ByName,
    prior_mean: float | ByName | None,
) -> Restrictions:
    """Check a model's settings against its coefficients."""
    names = [each.name for each in coefficients]
    if isinstance(fixed, Real):
        raise InputError("`fixed` takes coefficients by name, such as {'cost': -1}.")
    values, is_fixed = by_coefficient(fixed, names, "fixed")
    penalties = by_coefficient(penalty, names, "penalty")[0]
    if (penalties < 0).any():
        raise InputError("`penalty` cannot be negative.")
    if prior_mean is not None and not penalties.any():
        raise InputError("`prior_mean` has no effect without a `penalty`. Give both, or neither.")
    penalties[is_fixed] = 0
    # A term that is zero throughout is a mistake to report; one empty cell of a term is not.
    in_use = {each.term for each, found in zip(coefficients, present, strict=True) if found}
    partly = np.array([each.term in in_use or each.is_constant for each in coefficients])
    left_out = ~present & partly & ~is_fixed & (penalties == 0)
    means, given = by_coefficient(prior_mean, names, "prior_mean")
    for place, each in enumerate(coefficients):
        if each.neutral is not None and (isinstance(prior_mean, Real) or not given[place]):
            means[place] = each.neutral
    return Restrictions(is_fixed, values, left_out, penalties, means)


def by_coefficient(
    setting: float | ByName | None, names: list[str], key: str
) -> tuple[Floats, Mask]:
    """A setting's number for each coefficient, and whether it gives one."""
    given: object = {} if setting is None else setting
    if isinstance(given, Real):
        given = dict.fromkeys(names, float(given))
    if not isinstance(given, Mapping | pd.Series):
        raise InputError(f"`{key}` takes numbers by coefficient, not {setting!r}.")
    for name, value in given.items():
        if name not in names:
            raise InputError(
                f"`{key}` names '{name}', which is no coefficient. {suggestion(name, names)}"
            )
        if not isinstance(value, Real) or not np.isfinite(float(value)):
            raise InputError(f"`{key}` takes finite numbers, not {value!r}.")
    values = np.array([given.get(name, 0) for name in names], dtype=float)
    return values, np.array([name in given for name in names])
