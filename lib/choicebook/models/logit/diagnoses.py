"""Why a model cannot be estimated, in terms of its coefficients."""

from dataclasses import dataclass

import numpy as np

from choicebook.data.choice_sets import ChoiceSets
from choicebook.data.codes import Codes
from choicebook.errors import listing
from choicebook.models.logit.design import Design, Floats, Mask
from choicebook.models.logit.errors import EstimationError
from choicebook.models.logit.newton import MOST_STEPS, Ascent, steadied
from choicebook.models.logit.restrictions import Restrictions
from choicebook.models.logit.specification import Coefficient, Specification
from choicebook.models.logit.variables import ALTERNATIVE

NO_VARIATION, COLLINEAR = "no variation", "collinear"
SEPARATION, NO_CONVERGENCE = "separation", "no convergence"

_ROUNDING = 1e-13  # of a difference, relative to the values
_COLLINEAR = 1e-9  # an eigenvalue of the terms' correlations within choice sets
_COLLAPSED = 1e-12  # the same at the estimate, relative to the information at zero


@dataclass(frozen=True)
class Fault:
    kind: str
    positions: tuple[int, ...] = ()  # of the coefficients at fault

    def status(self, names: list[str]) -> str:
        culprits = ", ".join(names[position] for position in self.positions)
        return f"{self.kind}: {culprits}" if culprits else self.kind


def unidentified(
    design: Design, group: Codes, weights: Floats, information: Floats, back: Floats, unaided: Mask
) -> dict[int, Fault]:
    """The groups whose `information`, at equal probabilities, leaves some coefficient open."""
    positions = np.flatnonzero(unaided)
    information = information[:, positions[:, None], positions]
    spread = np.diagonal(information, axis1=1, axis2=2)
    noise = (_ROUNDING * design.magnitudes()[positions]) ** 2 * np.bincount(group, weights)[:, None]
    flat = spread <= noise
    spread = np.where(flat, 1, spread)
    values, vectors = np.linalg.eigh(_scaled(information, np.where(flat, np.inf, spread)))
    if not (singular := (values < _COLLINEAR).any(axis=1)).any():
        return {}
    root = np.sqrt(spread)[:, :, None]
    vectors = back[np.ix_(positions, positions)] @ (vectors / root) * root
    tied = np.einsum("gkv,gv->gk", vectors**2, values < _COLLINEAR) > 1e-6
    # Centring can make a term that never varies look collinear with the constants instead.
    same = ~varying(design, group, weights)[:, positions]
    flat = np.where(same.any(axis=1, keepdims=True), same, flat)
    return {
        each: Fault(NO_VARIATION, tuple(positions[flat[each]]))
        if flat[each].any()
        else Fault(COLLINEAR, tuple(positions[tied[each]]))
        for each in np.flatnonzero(singular).tolist()
    }


def varying(design: Design, group: Codes, weights: Floats) -> Mask:
    """(groups, coefficients): false for an attribute that is the same within every choice set."""
    found = np.ones((group.max() + 1, design.n_coefficients), dtype=bool)
    counted = (weights > 0)[design.situation]
    for place, values in enumerate(design.x):
        differs = np.abs(values - values[design.starts][design.situation])
        situations = design.situation[counted & (differs > _ROUNDING * np.abs(values))]
        found[:, place] = np.bincount(group[situations], minlength=len(found)) > 0
    return found


def unbounded(
    ascent: Ascent, at_zero: Floats, back: Floats, restrictions: Restrictions, tried: Mask
) -> dict[int, Fault]:
    """The groups whose ascent ended without a maximum.

    At a maximum the last, tiny step leaves the curvature as it was. Under separation the
    likelihood flattens for ever, and each step loses most of the curvature along its direction.
    """
    faults = {
        each: Fault(NO_CONVERGENCE) for each in np.flatnonzero(tried & ~ascent.stopped).tolist()
    }
    groups = np.flatnonzero(tried & ascent.stopped)
    own = np.flatnonzero(restrictions.unaided[restrictions.free])
    if not len(own):
        return faults
    at_zero, after, before = (
        each[np.ix_(groups, own, own)]
        for each in (at_zero, ascent.information, ascent.information_before)
    )
    scale = np.diagonal(at_zero, axis1=1, axis2=2)
    after, before = steadied(after, scale), steadied(before, scale)
    lost = np.abs(np.linalg.slogdet(after)[1] - np.linalg.slogdet(before)[1]) > 0.05
    lost |= np.linalg.eigvalsh(_scaled(after, scale))[:, 0] < _COLLAPSED
    if not lost.any():
        return faults
    back = back[np.ix_(own, own)]
    first, final = (
        np.abs(np.einsum("ka,gab,kb->gk", back, np.linalg.inv(each[lost]), back, optimize=True))
        for each in (at_zero, after)
    )
    positions = np.flatnonzero(restrictions.unaided)
    for each, growth in zip(groups[lost], final / first, strict=True):
        faults[each] = Fault(SEPARATION, tuple(positions[growth >= min(1e5, growth.max())]))
    return faults


def require_chosen(
    specification: Specification,
    restrictions: Restrictions,
    design: Design,
    sets: ChoiceSets,
    weights: Floats,
) -> None:
    """An alternative needs to be chosen, now and then, for its constant to be finite."""
    constants = design.constant_positions
    if not restrictions.unaided[constants].any():
        return
    counted = ((weights > 0) & (design.sizes > 1))[design.situation]
    offered, chosen = (
        np.bincount(design.slot[entries], minlength=design.n_slots + 1) > 0
        for entries in (counted, counted & design.chosen)
    )
    floating = (restrictions.unaided | restrictions.left_out)[constants].all()
    never = offered & ~chosen & np.append(restrictions.unaided[constants], floating)
    modes = np.array([*specification.others, specification.reference], dtype=object)
    if floating and offered.any() and not offered[-1]:
        raise EstimationError(
            f"{sets.source.name}: the reference '{modes[-1]}' is never on offer, so the constants "
            f"have nothing to be measured from. Choose another: reference='{modes[offered][0]}'."
        )
    if never.any():
        raise EstimationError(
            f"{sets.source.name}: no finite estimate exists, because "
            f"{listing(map(repr, modes[never]))} is never chosen: the lower its constant, the "
            "better the fit, without end. Remove or merge that alternative, leave out the "
            'constants with "| 0", or give a `penalty`.'
        )


def resting_on_prior(
    specification: Specification,
    restrictions: Restrictions,
    design: Design,
    sets: ChoiceSets,
    weights: Floats,
) -> tuple[str, ...]:
    """A note on the penalised coefficients of which the data say nothing."""
    if not restrictions.is_ridge:
        return ()
    flat = ~varying(design, np.zeros(len(weights), dtype=np.int64), weights)[0]
    flat |= ~design.present((weights > 0) & (design.sizes > 1))
    silent = np.flatnonzero(flat & (restrictions.penalty > 0))
    for position in silent[silent < len(design.x)].tolist():
        # A chooser's variable in the first part is a slip in the formula, which no prior mends.
        if _describes_chooser(specification.coefficients[position], sets):
            raise explain(Fault(NO_VARIATION, (position,)), specification, design, sets, weights)
    names = listing((specification.names[position] for position in silent), 20)
    return (f"Resting on the prior alone, for lack of variation: {names}.",) if names else ()


def explain(
    fault: Fault, specification: Specification, design: Design, sets: ChoiceSets, weights: Floats
) -> EstimationError:
    """The error for a single fit, which says what to do."""
    names = listing((repr(specification.names[place]) for place in fault.positions), 12)
    if fault.kind == NO_VARIATION:
        message = _without_variation(fault, specification, design, sets, weights)
    elif fault.kind == COLLINEAR:
        message = (
            f"{names} are collinear: within choice sets, one is a combination of the others, so "
            "their effects cannot be told apart. Take one out, or hold it with `fixed`."
        )
    elif fault.kind == SEPARATION:
        why = _sole_separator(fault, specification, design, weights) or (
            f"some choices are predicted without error by {names}"
        )
        message = (
            f"no finite estimate exists, because {why}. The likelihood keeps rising as the "
            "coefficients grow (separation). Look for a rare category, a wild value or a variable "
            "that tells the choice; take the term out, merge categories, or give a `penalty`."
        )
    else:
        message = (
            f"the estimates did not converge in {MOST_STEPS} steps. Look for wild values, such as "
            "a code for no answer, and for `fixed` values in the wrong units."
        )
    return EstimationError(f"{sets.source.name}: {message}")


def _without_variation(
    fault: Fault, specification: Specification, design: Design, sets: ChoiceSets, weights: Floats
) -> str:
    position = fault.positions[0]
    culprit = specification.coefficients[position]
    if not ((weights > 0) & (design.sizes > 1)).any():
        return "no trip has more than one alternative, so there is no choice to learn from."
    if varying(design, np.zeros(len(weights), dtype=np.int64), weights)[0, position]:
        return (
            f"'{culprit.name}' has the same effect on every trip, so it cannot be told from a "
            "constant. Take it out of the formula."
        )
    remedy = "Check its values and the spelling of any name in it, or take it out."
    if _describes_chooser(culprit, sets):
        remedy = (
            f'Put it in the formula\'s second part, as in "… | {culprit.term}", or let it scale '
            f'an attribute, as in "cost:{culprit.term}".'
        )
    return (
        f"'{culprit.name}' does not vary within any choice set, and only differences between "
        f"alternatives bear on a choice. {remedy}"
    )


def _describes_chooser(coefficient: Coefficient, sets: ChoiceSets) -> bool:
    """Whether a term of the first part reads nothing that belongs to an alternative."""
    of_alternatives = {ALTERNATIVE, *sets.attributes}
    return coefficient.mode is None and of_alternatives.isdisjoint(coefficient.variables)


def _sole_separator(
    fault: Fault, specification: Specification, design: Design, weights: Floats
) -> str | None:
    counted = (weights > 0)[design.situation]
    for position in (place for place in fault.positions if place < len(design.x)):
        values = design.x[position]
        gaps = (values - values[design.chosen][design.situation])[counted]
        if gaps.min() >= 0 or gaps.max() <= 0:
            extreme = "lowest" if gaps.min() >= 0 else "highest"
            name = specification.names[position]
            return f"the chosen alternative always has the {extreme} '{name}'"
    return None


def _scaled(information: Floats, diagonal: Floats) -> Floats:
    root = np.sqrt(diagonal)
    return information / root[:, :, None] / root[:, None]
