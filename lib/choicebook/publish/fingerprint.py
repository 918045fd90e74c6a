"""Whether a notebook's stored outputs still follow from its code, the library and the data."""

import sys
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from choicebook.data import files
from choicebook.data.card import read_card_keys
from choicebook.paths import PACKAGE
from choicebook.publish import chapters, claims
from choicebook.publish.source_digest import digest, digest_source

FORMAT = 2  # format 1 counts annotations and the text of errors
MIN_MESSAGE_LENGTH = 12  # a shorter fragment of an error message could be in any output
_BOOK_CLAIMS = "claims of the other chapters"
# These modules run and publish a chapter, and decide nothing in its outputs.
_IGNORED_MODULES = (
    *("__init__.py", "__main__.py", "cli.py", "paths.py", "progress.py", "publish/"),
    *("validation/task_keys.py", "validation/tasks.py", "validation/workers.py"),
)
_VERDICT_MODULE = "publish/claims.py"


def list_used_inputs() -> list[str]:
    """Called in a kernel, after a chapter: the library modules and data files that it used."""
    modules = [module for name, module in sys.modules.items() if name.startswith("choicebook.")]
    paths = [Path(module.__file__ or "").relative_to(PACKAGE).as_posix() for module in modules]
    used = [path for path in paths if not path.startswith(_IGNORED_MODULES)]
    used += [_VERDICT_MODULE, *(f"data/{name}" for name in files.used)]
    return sorted(used) + [_BOOK_CLAIMS] * bool(claims.read_the_book)


def stamp(notebook: NotebookNode, inputs: list[str]) -> None:
    hasher = _Hasher(notebook, FORMAT)
    notebook.metadata["choicebook"] = {
        "format": FORMAT,
        "code": hasher.digest_code(),
        "outputs": digest(hasher.outputs),
        "inputs": {name: hasher.digest_input(name) for name in inputs},
    }


def find_stale_reasons(notebook: NotebookNode) -> list[str]:
    """Why a notebook is out of date; empty if it is not. Needs none of the downloaded data."""
    stored = notebook.metadata.get("choicebook", {})
    if "code" not in stored:
        return ["it has no stored run"]
    if stored.get("format") not in range(1, FORMAT + 1):
        return ["a later choicebook stored it"]
    hasher = _Hasher(notebook, stored["format"])
    is_changed = {
        "its code cells": stored["code"] != hasher.digest_code(),
        "its outputs": stored["outputs"] != digest(hasher.outputs),
        **{name: old != hasher.digest_input(name) for name, old in stored["inputs"].items()},
    }
    return [f"{name} changed" for name in is_changed if is_changed[name]]


class _Hasher:
    """Digests a notebook and its inputs by the rules of one format."""

    def __init__(self, notebook: NotebookNode, format_version: int) -> None:
        self._cells, self._ignore_text = chapters.code_cells(notebook), format_version > 1
        # In JupyterLab, a finished progress bar is an output with no data.
        self.outputs = [
            [o.get("data") or o.get("text") for o in cell.outputs if o.get("data") != {}]
            for cell in self._cells
        ]
        self._output_text = "\n".join(_get_plain_text(o) for cell in self.outputs for o in cell)

    def digest_code(self) -> str:
        # A parameter's annotation is its type, which converts its value.
        return digest(
            [
                self._digest_source(cell.source, not chapters.has_tag(cell, "parameters"))
                for cell in self._cells
            ]
        )

    def digest_input(self, name: str) -> str | None:
        if name == _BOOK_CLAIMS:
            return digest(claims.of_book(chapters.NOTEBOOKS))
        if pinned := files.registry().get(name.removeprefix("data/")):
            return pinned[0][:16]
        path = PACKAGE / name
        if not path.exists():
            return None
        if path.suffix == ".py":
            return self._digest_source(path.read_text(encoding="utf-8"))
        if path.suffix == ".yml":
            return digest(ascii(read_card_keys(path)))
        return files.checksum(path)[:16]

    def _digest_source(self, source: str, ignore_text: bool = True) -> str:
        """An error's text counts only where the chapter caught the error and displayed it."""
        code, messages = digest_source(source, ignore_text and self._ignore_text)
        displayed = [
            message
            for fragment, message in messages
            if len(fragment) >= MIN_MESSAGE_LENGTH and fragment in self._output_text
        ]
        return digest([code, displayed]) if displayed else code


def _get_plain_text(output: dict[str, Any] | str | None) -> str:
    return output.get("text/plain", "") if isinstance(output, dict) else output or ""
