"""Finding, reading and writing chapters and their presets."""

import os
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from ruamel.yaml import YAML

from choicebook.errors import InputError, suggestion
from choicebook.paths import PACKAGE, write_file_atomically

CHECKOUT = PACKAGE.parents[1]
IN_CHECKOUT = (CHECKOUT / "_toc.yml").exists()
NOTEBOOKS = (CHECKOUT if IN_CHECKOUT else PACKAGE) / "notebooks"
SCOREBOARD = "scoreboard"


def names(folder: Path = NOTEBOOKS) -> list[str]:
    """The chapters, with the scoreboard last, since it reads the others."""
    return sorted(
        (path.stem for path in folder.glob("*.ipynb")), key=lambda n: (n == SCOREBOARD, n)
    )


def locate(chapter: str | os.PathLike[str], folder: Path = NOTEBOOKS) -> Path:
    """The file of a chapter, given its name or the path of any notebook."""
    if str(chapter).endswith(".ipynb"):
        if not Path(chapter).is_file():
            raise InputError(f"{chapter}: there is no such notebook.")
        return Path(chapter)
    if chapter not in names(folder):
        raise InputError(f"There is no chapter '{chapter}'. {suggestion(chapter, names(folder))}")
    return folder / f"{chapter}.ipynb"


def read(path: Path) -> NotebookNode:
    try:
        return nbformat.read(path, as_version=4)
    except ValueError, AttributeError, nbformat.ValidationError:
        raise InputError(f"{path}: this is not a Jupyter notebook.") from None


def write(notebook: NotebookNode, path: Path) -> None:
    write_file_atomically(f"{nbformat.writes(notebook)}\n".encode(), path)


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def fork_record(notebook: NotebookNode) -> dict[str, Any]:
    """For a fork, the chapter that it came from and that chapter's data set; otherwise empty."""
    return notebook.metadata.get("choicebook", {}).get("fork", {})


def preset(name: str, chapter: str) -> dict[str, Any]:
    """A preset's parameters for a chapter. Where it has no file, the chapter's defaults apply."""
    presets = sorted(path.name for path in (NOTEBOOKS / "presets").iterdir() if path.is_dir())
    if name not in presets:
        raise InputError(f"There is no preset '{name}'. {suggestion(name, presets)}")
    path = NOTEBOOKS / "presets" / name / f"{chapter}.yml"
    return YAML(typ="safe").load(path) if path.exists() else {}
