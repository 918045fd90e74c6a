"""Putting a draft together, and saying what loading makes of it."""

import sys
from pathlib import Path
from typing import Any

from choicebook.data.card import UNDECIDED, is_undecided
from choicebook.data.loading import load
from choicebook.data.survey import Survey
from choicebook.drafting.columns import guess_give_aways, guess_kinds, guess_missing
from choicebook.drafting.entries import Entry, as_yaml, keys_of
from choicebook.drafting.long_layout import guess_long
from choicebook.drafting.roles import guess_choice, guess_ids, guess_others
from choicebook.drafting.table import Table, read_survey_file
from choicebook.drafting.wide_layout import guess_alternatives
from choicebook.errors import InputError, MissingExtraError
from choicebook.paths import get_portable_path

_INTRODUCTION = (
    'A draft: read each line. The manual\'s page "The card" lists every key. '
    "Every column without a role is a feature."
)


def card(path: Path, out: Path | None, encoding: str | None, sheet: str | None) -> None:
    """Draft a card for a survey file or, given a card, show what it loads."""
    if path.suffix.lower() in (".yml", ".yaml"):
        if out or encoding or sheet:
            raise InputError(f"{path} is a card already. Those options are for a survey file.")
        print(trips := load(path))
        _check_features(trips)
        return
    if out and out.suffix.lower() not in (".yml", ".yaml"):
        raise InputError(f"{out}: a card's name must end in .yml.")
    if out and out.exists():
        raise InputError(f"{out} exists, and is left as it is. Give --out another name.")
    try:
        table = read_survey_file(path, encoding, sheet)
    except MissingExtraError:
        raise
    except InputError as error:
        keys = [key for key in ("encoding", "sheet") if f"`{key}`" in str(error)]
        raise InputError(str(error) + "".join(f" For a draft, use --{k}." for k in keys)) from None
    entries = draft(table)
    file = Entry("file", get_portable_path(out.parent if out else Path(), path), _INTRODUCTION)
    how = [Entry(key, text) for key, text in {"sheet": sheet, "encoding": encoding}.items() if text]
    text = as_yaml([file, *how, *entries])
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8") as written:
            written.write(text)
    print(text, flush=True)
    print(_next_step(table, keys_of(entries), out), file=sys.stderr)


def draft(table: Table) -> list[Entry]:
    if not (entries := guess_long(table)):
        choice = guess_choice(table)
        entries = [choice, *guess_alternatives(table, choice.value)]
    situation = keys_of(entries).get("situation", [])  # a person's id may be part of it
    shared = situation if isinstance(situation, list) else [situation]
    entries += guess_ids(table, _named_in(entries) - set(shared))
    entries += guess_others(table, _named_in(entries))
    measured = list(_named_in([e for e in entries if e.key in ("attributes", "distance")]))
    features = [column for column in table.frame if column not in _named_in(entries)]
    entries += guess_missing(table, features + measured)
    unsure = {e.value for e in entries if e.key in ("person", "weight") and not e.applies}
    entries += guess_kinds(table, features, unsure)
    decided = {key: value for key, value in keys_of(entries).items() if not is_undecided(value)}
    if not {"household", "person"} & set(decided):
        decided["independent"] = True  # for the screen alone
    features = [column for column in features if column not in decided.get("ignore", [])]
    return [*entries, guess_give_aways(table, decided, features)]


def _check_features(trips: Survey) -> None:
    """Features are typed only when a model asks for them. Better to hear of a fault now."""
    if trips.feature_names:
        trips.features()


def _named_in(entries: list[Entry]) -> set[str]:
    def texts(value: Any) -> list[str]:
        if isinstance(value, dict | list):
            parts = value.values() if isinstance(value, dict) else value
            return [text for part in parts for text in texts(part)]
        return [value]

    return set(texts(keys_of(entries)))


def _next_step(table: Table, keys: dict[str, Any], out: Path | None) -> str:
    saved = f"Wrote {out}." if out else "Save this card with --out my_survey.yml."
    check = f'choicebook card "{out or "my_survey.yml"}"'
    if is_undecided(keys):
        return f"{saved} Replace each {UNDECIDED}, then check it with: {check}"
    try:
        _check_features(trips := table.survey(keys))
    except InputError as error:
        return f"{saved} It cannot be used yet.\n{error}\nMend that, then check it with: {check}"
    return f"{trips}\n\n{saved} Read its comments before you trust a result."
