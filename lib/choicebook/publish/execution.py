"""Executing a notebook through papermill, in memory."""

import logging
import re
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import nbformat
import papermill
from nbformat import NotebookNode

from choicebook.errors import (
    INPUT_ERROR_MARK,
    DataUnavailableError,
    InputError,
    MissingExtraError,
)
from choicebook.publish.chapters import fork_record, has_tag
from choicebook.publish.kernels import ENGINE_NAME
from choicebook.publish.parameters import checked, parameters_of

# The last cell of every run. It reads the counts without importing a module that was not in use.
_PROBE = """\
import sys
from IPython.display import JSON
from choicebook.publish.fingerprint import list_used_inputs
_tasks = sys.modules.get("choicebook.validation.tasks")
JSON([list_used_inputs(), _tasks.task_counts if _tasks else {}])"""


class Execution(NamedTuple):
    """A finished run of a notebook."""

    notebook: NotebookNode
    inputs: list[str]  # the library modules and data files that it used
    task_counts: dict[str, int]  # "reused" from the cache, and "computed"

    def describe_reuse(self) -> str:
        """Return a sentence on the cached tasks that the run skipped, if there were any."""
        if not (reused := self.task_counts.get("reused")):
            return ""
        return f"Reused {reused:,} of {sum(self.task_counts.values()):,} tasks from the cache."


class ChapterError(InputError):
    """A notebook's own code failed. The message holds its traceback."""


def execute(
    notebook: NotebookNode,
    name: str,
    parameters: Mapping[str, Any],
    environment: Mapping[str, str],
    force: bool = False,
) -> Execution:
    """Execute a copy of the notebook. `force` ignores the task cache."""
    declared = parameters_of(notebook)
    values = checked(parameters, declared)
    working = deepcopy(notebook)
    if "dataset" in declared:
        leave_out_other_data(working, values.get("dataset", declared["dataset"].default))
    # An earlier run's values would otherwise override the defaults unseen.
    working.cells = [cell for cell in working.cells if not has_tag(cell, "injected-parameters")]
    working.cells.append(nbformat.v4.new_code_cell(_PROBE))
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        executed = papermill.execute_notebook(
            working,
            None,
            values,
            engine_name=ENGINE_NAME,
            kernel_name="python3",
            progress_bar=False,
            request_save_on_cell_execute=False,
            name=name,
            environment={**environment, **({"CHOICEBOOK_RECOMPUTE": "1"} if force else {})},
        )
    except papermill.PapermillExecutionError as error:
        raise _as_local_error(error, name) from None
    *cells, probe = executed.cells
    if not probe.outputs:  # papermill returns quietly from Ctrl-C and from sys.exit
        raise KeyboardInterrupt
    executed.cells = [_tidied(cell) for cell in cells]
    executed.metadata = deepcopy(notebook.metadata)
    executed.metadata["choicebook"] = {"fork": record} if (record := fork_record(notebook)) else {}
    return Execution(executed, *probe.outputs[-1].data["application/json"])


def leave_out_other_data(notebook: NotebookNode, dataset: str) -> None:
    """Drop the cells that discuss the book's data, unless that is the data in use."""
    # A fork's own default may have been edited since, so it remembers the book's.
    books = fork_record(notebook).get("dataset") or parameters_of(notebook)["dataset"].default
    if dataset != books:
        notebook.cells = [cell for cell in notebook.cells if not has_tag(cell, "default-data")]


def _as_local_error(error: papermill.PapermillExecutionError, name: str) -> Exception:
    if error.ename == DataUnavailableError.__name__:
        return DataUnavailableError(error.evalue)
    if error.ename == MissingExtraError.__name__:
        requirement, _, advice = error.evalue.rpartition(". Install the `")
        return MissingExtraError(requirement, advice.partition("`")[0])
    if match := re.fullmatch(r"No module named '(torch|captum)'", error.evalue):
        return MissingExtraError(f"{name} needs {match[1]}", "neural")
    if error.traceback[:1] == [INPUT_ERROR_MARK]:
        return InputError(error.evalue)
    if error.ename == "KeyboardInterrupt":
        raise KeyboardInterrupt
    traceback = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))
    return ChapterError(f"{name} failed in this cell:\n\n{error.source}\n\n{traceback}")


def _tidied(cell: NotebookNode) -> NotebookNode:
    """Without the times and bookkeeping that would differ between two equal runs."""
    for key in ("papermill", "execution"):
        cell.metadata.pop(key, None)
    if not cell.metadata.get("tags"):
        cell.metadata.pop("tags", None)
    outputs: list[NotebookNode] = []
    for output in cell.get("outputs", []):
        if outputs and output.output_type == "stream" and outputs[-1].get("name") == output.name:
            outputs[-1].text += output.text
        else:
            outputs.append(output)
    if outputs:
        cell.outputs = outputs
    return cell
