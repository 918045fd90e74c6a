"""`choicebook run`: one chapter with other parameters, as a notebook and a report."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from choicebook.publish import chapters
from choicebook.publish.claims import MIME
from choicebook.publish.execution import execute
from choicebook.publish.fork import own_data
from choicebook.publish.kernels import run_jobs
from choicebook.publish.parameters import checked, parameters_of
from choicebook.publish.run_output import reserve_output


def run(
    chapter: str, given: Mapping[str, Any], preset: str | None, out: Path | None, force: bool
) -> None:
    """Execute a chapter or a notebook, write its two files, and print its main results."""
    path = chapters.locate(chapter)
    name, notebook = path.stem, chapters.read(path)
    original = chapters.fork_record(notebook).get("chapter", name)
    from_preset = chapters.preset(preset, original) if preset else {}
    values = checked({**from_preset, **own_data(notebook, path), **given}, parameters_of(notebook))
    with reserve_output(out, path) as run_output:
        [execution] = run_jobs([partial(execute, notebook, name, values, {}, force)])
        note_parameters(executed := execution.notebook, values)
        notebook_path, report_path = run_output.save(executed)
    for cell in chapters.code_cells(executed):
        for data in (output.get("data", {}) for output in cell.outputs):
            if "text/html" in data and (chapters.has_tag(cell, "result") or MIME in data):
                print(data["text/plain"], end="\n\n")
    if reuse := execution.describe_reuse():
        print(reuse)
    print(f"Report:   {report_path}\nNotebook: {notebook_path}")


def note_parameters(notebook: NotebookNode, values: Mapping[str, Any]) -> None:
    """Say under the title what was changed, since the prose was written for the default run."""
    declared = parameters_of(notebook)
    changed = {name: value for name, value in values.items() if value != declared[name].default}
    if changed:
        settings = "\n".join(
            f">     {name} = {json.dumps(v, ensure_ascii=False)}" for name, v in changed.items()
        )
        add_notice(notebook, f"This is not the book's default run. It was run with:\n>\n{settings}")


def add_notice(notebook: NotebookNode, markdown: str) -> None:
    """Put a quoted notice just below the notebook's title."""
    first = notebook.cells[0]
    if first.cell_type == "markdown":
        title, _, rest = first.source.partition("\n")
        first.source = f"{title}\n\n> {markdown}\n{rest}"
    else:
        notebook.cells.insert(0, nbformat.v4.new_markdown_cell(f"> {markdown}"))
