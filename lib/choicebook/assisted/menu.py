"""Which variables a utility may use, and which of them must never raise it."""

from collections.abc import Iterable
from dataclasses import dataclass

from choicebook.assisted.terms import Columns, Factor
from choicebook.data.preparation import derived_from, made_from
from choicebook.data.survey import Survey, require_survey
from choicebook.errors import InputError, listing, suggestion
from choicebook.models.logit.formula import parse, variables_of
from choicebook.models.logit.variables import ALTERNATIVE

MOST_MODES = 30
TIME_AND_COST = ("time", "cost")
_RESERVED = {ALTERNATIVE, "I", "log", "np"}


@dataclass(frozen=True)
class Menu:
    """The variables on offer. Make one with `menu_of`."""

    features: tuple[str, ...]  # of the chooser or the trip; open to every utility
    attributes: dict[str, tuple[str, ...]]  # each with the modes that have it
    burdens: tuple[str, ...]  # the attributes of which more is never better
    amounts: tuple[str, ...]  # the burdens and the distance, if never negative; they may be logged
    linear: tuple[str, ...]  # time or cost, held to one coefficient for all modes and people
    notes: tuple[str, ...]  # what was left out, and why

    def of(self, mode: str) -> list[str]:
        """What this mode's utility may read: never another mode's attributes."""
        return [*(name for name, modes in self.attributes.items() if mode in modes), *self.features]


def menu_of(
    trips: Survey,
    burdens: Iterable[str] = (),
    without: Iterable[str] = (),
    linear: Iterable[str] = (),
) -> Menu:
    """The card's features and attributes, less those named in `without`.

    `time`, `cost` and the attributes that the card adds up to make them are always burdens.
    `linear` may name `time` or `cost`, which then gets no shape and no interaction.
    """
    sets, card = require_survey(trips).choice_sets, trips.card
    if not sets.attributes:
        raise trips.source.error(
            "the card gives no attributes of alternatives, such as time and cost, and utilities "
            "are built from those. List them under `alternatives` (wide data) or `attributes` "
            "(long data)."
        )
    if len(sets.modes) > MOST_MODES:
        raise trips.source.error(
            f"each alternative gets trees and terms of its own, and {len(sets.modes):,} are over "
            f"the limit of {MOST_MODES}. Merge them under `labels`, or number them within each "
            "situation."
        )
    burdens = _known(burdens, sets.attributes, "burdens")
    without = _known(without, [*sets.attributes, *trips.feature_names], "without")
    linear = _known(linear, [name for name in TIME_AND_COST if name in sets.attributes], "linear")
    trips.features()  # refuses an attribute that tells the choice

    held = {
        name: set(filter(None, sets.columns_of(name)))
        for name in (*sets.attributes, *trips.feature_names)
    }
    priced = set().union(*(held[name] for name in sets.attributes if name in TIME_AND_COST))
    parts = set().union(*(made_from(column, card) for column in priced))
    burdens = [name for name in sets.attributes if name in burdens or held[name] & parts]
    borne = set().union(*(held[name] for name in burdens))
    withheld = derived_from(set(card.after_the_fact), card) | set(card.ignore)
    # A burden would otherwise come in by a second door, where no rule watches its sign.
    echoes = derived_from(borne, card)

    left_out: dict[str, list[str]] = {}
    usable = []
    for name in (name for name in held if name not in without and not held[name] & withheld):
        if name not in burdens and held[name] & echoes:
            fault = "made from a time, cost or other burden"
        elif not _can_be_written(name):
            fault = "a formula cannot spell the name"
        elif name not in sets.attributes and trips.frame[name].isna().any():
            fault = "a logit cannot take missing values"
        else:
            usable.append(name)
            continue
        left_out.setdefault(fault, []).append(name)

    attributes = {
        name: tuple(m for m, own in zip(sets.modes, sets.columns_of(name), strict=True) if own)
        for name in usable
        if name in sets.attributes
    }
    burdens = [name for name in burdens if name in attributes]
    columns = Columns(sets)
    sized = {name: columns.variable(name) for name in usable if name in (*burdens, card.distance)}
    if categories := [name for name in burdens if sized[name].dtype == "category"]:
        raise trips.source.error(f"'{categories[0]}' is a category, so it has no sign to keep.")
    return Menu(
        tuple(name for name in usable if name not in attributes),
        attributes,
        tuple(burdens),
        tuple(name for name, x in sized.items() if x.dtype != "category" and x.min() >= 0),
        tuple(linear),
        tuple(f"Left out ({why}): {listing(names, 20)}." for why, names in left_out.items()),
    )


def _known(names: Iterable[str], known: Iterable[str], key: str) -> list[str]:
    names, known = [names] if isinstance(names, str) else list(names), list(known)
    for name in names:
        if name not in known:
            raise InputError(f"`{key}` cannot name '{name}'. {suggestion(name, known)}")
    return names


def _can_be_written(name: str) -> bool:
    if name in _RESERVED or "`" in name:
        return False
    try:
        return variables_of(*parse(str(Factor(name, ">=", 0))).generic) == [name]
    except InputError, SyntaxError:
        return False
