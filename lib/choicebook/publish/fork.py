"""`choicebook fork`: an editable copy of a chapter, outside the book."""

import json
import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from choicebook.errors import InputError
from choicebook.paths import get_portable_path
from choicebook.publish import chapters
from choicebook.publish.execution import leave_out_other_data
from choicebook.publish.parameters import parameters_of

FORMAT = 1
_LINK_WITHIN_THE_BOOK = re.compile(
    r"\[([^\]\n]+)\]\((?!\w+://)[^)\s]*\.(?:md|ipynb)(?:#[^)\s]*)?\)"
)


def fork(chapter: str, folder: Path, data: str | None) -> None:
    """Write FOLDER/CHAPTER.ipynb, without outputs, set to run on `data` if that is given."""
    source = chapters.locate(chapter)
    notebook, target = chapters.read(source), folder / source.name
    if target.exists():
        raise InputError(f"{target} exists, and is left as it is. Fork into another folder.")
    declared = parameters_of(notebook).get("dataset")
    record = {"format": FORMAT, "chapter": source.stem, "dataset": declared and declared.default}
    data = data or own_data(notebook, source).get("dataset")  # in a fork of a fork
    notebook.metadata["choicebook"] = {"fork": chapters.fork_record(notebook) or record}
    if data is not None:
        if declared is None:
            raise InputError(f"{chapter} has no `dataset` parameter, so it takes no --data.")
        _set_dataset(notebook, _checked(data, folder))
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
        else:
            cell.source = _LINK_WITHIN_THE_BOOK.sub(r"\1", cell.source)
    folder.mkdir(parents=True, exist_ok=True)
    with target.open("x", encoding="utf-8") as file:
        nbformat.write(notebook, file)
    print(f'Wrote {target}. Open it in JupyterLab, or run it with: choicebook run "{target}"')


def own_data(notebook: NotebookNode, path: Path) -> dict[str, str]:
    """A fork's own survey, which no preset may replace. Its path starts from the fork's folder."""
    record, declared = chapters.fork_record(notebook), parameters_of(notebook).get("dataset")
    if not record or declared is None or declared.default == record.get("dataset"):
        return {}
    beside = path.parent / declared.default
    return {"dataset": beside.as_posix() if beside.is_file() else declared.default}


def _checked(data: str, folder: Path) -> str:
    """The data set's name, or the path from the fork to a card that loads."""
    from choicebook.data import datasets, loading

    if data in datasets.names():
        return data
    loading.load(data)
    return get_portable_path(folder, Path(data).expanduser())


def _set_dataset(notebook: NotebookNode, dataset: str) -> None:
    leave_out_other_data(notebook, dataset)
    cell = next(cell for cell in notebook.cells if chapters.has_tag(cell, "parameters"))
    line = f"dataset: str = {json.dumps(dataset, ensure_ascii=False)}  # a data set or a card"
    cell.source = re.sub(r"(?m)^dataset\b.*$", lambda _: line, cell.source)
