from pathlib import Path

import nbformat
import pytest

from choicebook.publish import chapters, fingerprint
from choicebook.publish.source_digest import digest_source

SOURCE = """\
from dataclasses import dataclass
LIMIT = 3
@dataclass
class Point:
    x: int = 0
def check(value, name):
    if value > LIMIT:
        raise ValueError("The value is too large.", "too_large")
    return f"{name} is valid"
"""


def stamp_notebook(source, output_text="", tags=()):
    output = nbformat.v4.new_output("stream", name="stdout", text=output_text)
    cell = nbformat.v4.new_code_cell(source, outputs=[output], metadata={"tags": list(tags)})
    fingerprint.stamp(notebook := nbformat.v4.new_notebook(cells=[cell]), [])
    return notebook


def is_stale_after_edit(notebook, old, new):
    assert old in notebook.cells[-1].source and fingerprint.find_stale_reasons(notebook) == []
    notebook.cells[-1].source = notebook.cells[-1].source.replace(old, new)
    return fingerprint.find_stale_reasons(notebook) == ["its code cells changed"]


def test_a_source_digest_ignores_all_but_the_code():
    plain = 'def f(x):\n    return f"{x:>{0}}" + "a"\n'
    reformatted = "def f( x ):\r\n  '''Doc.'''\r\n  return (f'{x:>{0}}'  # why\r\n + 'a')\r\n"
    # Pinned, so that a Python which parses differently fails here and not in every notebook.
    assert digest_source(plain) == digest_source(reformatted) == ("40009f260289c635", ())
    assert digest_source(plain.replace("0", "0.0")) != digest_source(plain)


@pytest.mark.parametrize(
    ("old", "new", "is_stale"),
    [
        ("check(value, name):", "check[T](value: T, name: str) -> str:", False),
        ("LIMIT = 3", "from typing import Final\nLIMIT: Final = 3", False),
        ("LIMIT = 3", "type Number = int\nLIMIT = 3", False),
        (
            "LIMIT = 3",
            "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import torch\nLIMIT = 3",
            False,
        ),
        ("x: int", "x: float | None", False),
        ('"The value is too large."', 'f"`value` must be at most {LIMIT}; got {value}."', False),
        ("x: int", "x: ClassVar[int]", True),
        ("x: int = 0", "x = 0", True),
        ("x: int = 0", "x: int = 1", True),
        ("ValueError", "KeyError", True),
        ("too_large", "too_small", True),
        ("> LIMIT", ">= LIMIT", True),
        ("is valid", "is fine", True),
    ],
)
def test_annotations_and_error_text_do_not_count_but_behaviour_does(old, new, is_stale):
    assert is_stale_after_edit(stamp_notebook(SOURCE), old, new) == is_stale


@pytest.mark.parametrize(("old", "new"), [("too large", "too big"), ("{share:", "{1 - share:")])
def test_the_text_of_an_error_counts_where_an_output_shows_it(old, new):
    source = """raise ValueError(f'The "share" is too large: {share:.0%}')"""
    assert not is_stale_after_edit(stamp_notebook(source), old, new)
    assert is_stale_after_edit(stamp_notebook(source, 'The "share" is too large: 90%'), old, new)


def test_the_type_of_a_parameter_counts():
    assert is_stale_after_edit(stamp_notebook("n: int = 1", tags=["parameters"]), "int", "float")


def test_a_finished_progress_bar_is_no_output():
    notebook = stamp_notebook(SOURCE)
    notebook.cells[0].outputs.append(nbformat.v4.new_output("display_data", data={}))
    assert fingerprint.find_stale_reasons(notebook) == []


def test_a_fingerprint_of_format_1_is_checked_by_its_own_rules():
    notebook = chapters.read(Path(__file__).with_name("fingerprint_format_1.json"))  # by 0.2.0
    assert notebook.metadata.choicebook.format == 1
    assert is_stale_after_edit(notebook, "x: float", "x: int")
    notebook.metadata.choicebook.format = fingerprint.FORMAT + 1
    assert fingerprint.find_stale_reasons(notebook) == ["a later choicebook stored it"]
