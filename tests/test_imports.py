"""Imports run one way, in the order in which the manual lists the packages."""

import inspect
import re

import choicebook as cb
from choicebook.paths import PACKAGE
from choicebook.publish.chapters import CHECKOUT


def test_a_package_imports_only_from_those_listed_before_it():
    manual = (CHECKOUT / "book" / "reference" / "contributing.md").read_text("utf-8")
    order = re.findall(r"^\| `lib/choicebook/(\w+)/`", manual, re.MULTILINE)
    assert set(order) == {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    for place, package in enumerate(order):
        for path in (PACKAGE / package).rglob("*.py"):
            used = set(re.findall(r"(?:from|import) choicebook\.(\w+)", path.read_text("utf-8")))
            assert not used & set(order[place + 1 :]), path


def test_every_public_signature_can_be_inspected():
    """Annotations are evaluated on demand, so a name that only mypy sees would fail here."""
    callables = [value for name in cb.__all__ if callable(value := getattr(cb, name))]
    signatures = [inspect.signature(f) for f in callables if inspect.isfunction(f)]
    assert any("ChoiceModel" in str(signature) for signature in signatures)
