"""The errors that a user can mend, and the phrases that their messages share."""

from collections.abc import Iterable
from difflib import get_close_matches

INPUT_ERROR_MARK = "choicebook cannot go on:"


class InputError(ValueError):
    """A file, card or parameter is at fault. The message says where, and what to do."""

    def _render_traceback_(self) -> list[str]:
        # IPython's hook: in a notebook, the library's own frames would bury the message.
        return [INPUT_ERROR_MARK, f"{type(self).__name__}: {self}"]


class DataUnavailableError(InputError):
    """A named data set is not on this machine and could not be downloaded."""


class MissingExtraError(InputError):
    """An optional dependency is not installed."""

    def __init__(self, requirement: str, extra: str) -> None:
        super().__init__(requirement, extra)
        self.extra = extra

    def __str__(self) -> str:
        return (
            f"{self.args[0]}. Install the `{self.extra}` extra, in a clone: "
            f'python run.py install {self.extra}, or pip install ".[{self.extra}]"'
        )


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few items, for a message."""
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (", …" if len(texts) > most else "")


def suggestion(wrong: object, known: Iterable[object]) -> str:
    """A sentence that names the nearest right name, or failing that the possible ones."""
    by_lower_case = {str(name).lower(): str(name) for name in known}
    nearest = get_close_matches(str(wrong).lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    return f"Choose from: {listing(by_lower_case.values(), 30)}."
