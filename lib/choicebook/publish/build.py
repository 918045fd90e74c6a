"""`choicebook build`: bring the chapters up to date, then render the site."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from joblib import cpu_count
from nbformat import NotebookNode

from choicebook.errors import DataUnavailableError, InputError, listing
from choicebook.paths import PACKAGE
from choicebook.progress import ProgressBar
from choicebook.publish import chapters, fingerprint, site
from choicebook.publish.execution import execute
from choicebook.publish.kernels import run_jobs
from choicebook.publish.run import add_notice, note_parameters

# While one chapter draws or waits for its last fold, another can use the idle cores.
MAX_CONCURRENT_CHAPTERS = 2


def build(named: Sequence[str], force: bool, strict: bool, preset: str | None) -> Path:
    """Execute the chapters that need it (of those named, if any), and return the front page."""
    site.require_tools()
    names = chapters.names()
    chosen = {chapters.locate(name).stem for name in named} or set(names)
    out = chapters.CHECKOUT / "_build" / (preset or "")
    notebook_directory = out / "notebooks" if preset else chapters.NOTEBOOKS
    if preset:
        parameters = {name: chapters.preset(preset, name) for name in names}
        job = partial(
            _run_preset, parameters=parameters, notebook_directory=notebook_directory, force=force
        )
        for name in set(names) - chosen:
            chapters.write(
                chapters.read(chapters.locate(name)), notebook_directory / f"{name}.ipynb"
            )
    else:
        job = partial(_refresh, force=force, strict=strict)
    # The scoreboard reads the others, so it waits, and only then can it be told if it is stale.
    for stage in (chosen - {chapters.SCOREBOARD}, chosen & {chapters.SCOREBOARD}):
        pending_names = [
            name for name in names if name in stage and (preset or force or _is_stale(name))
        ]
        if any(map(_uses_torch, pending_names)):
            import_module("choicebook.models.neural")  # a missing extra fails before any run
        jobs = [partial(_run_timed, name, job) for name in pending_names]
        run_jobs(jobs, min(MAX_CONCURRENT_CHAPTERS, cpu_count()))
    pages = {name: chapters.read(notebook_directory / f"{name}.ipynb") for name in names}
    for name in (name for name in names if not (preset and name in chosen)):
        _note_if_stale(name, pages[name], strict)
    return site.render(pages, out / "html", preset)


def _is_stale(name: str) -> bool:
    return bool(fingerprint.find_stale_reasons(chapters.read(chapters.locate(name))))


def _uses_torch(name: str) -> bool:
    cells = chapters.code_cells(chapters.read(chapters.locate(name)))
    return any("choicebook.models.neural" in cell.source for cell in cells)


def _run_timed(name: str, job: Callable[[str], str]) -> None:
    _print_line(f"Running {name}…")
    started = time.perf_counter()
    message = job(name)
    _print_line(f"{name} took {time.perf_counter() - started:.0f} s. {message}".strip())


def _print_line(text: str) -> None:
    with ProgressBar.external_write_mode():
        print(text, flush=True)


def _run_preset(
    name: str, parameters: dict[str, dict[str, Any]], notebook_directory: Path, force: bool
) -> str:
    notebook = chapters.read(chapters.locate(name))
    environment = {"CHOICEBOOK_NOTEBOOKS": str(notebook_directory)}
    execution = execute(notebook, name, parameters[name], environment, force)
    note_parameters(execution.notebook, parameters[name])
    chapters.write(execution.notebook, notebook_directory / f"{name}.ipynb")
    return execution.describe_reuse()


def _refresh(name: str, force: bool, strict: bool) -> str:
    started, path = time.time(), chapters.locate(name)
    try:
        execution = execute(chapters.read(path), name, {}, {}, force)
    except DataUnavailableError as error:
        if strict:
            raise
        return f"It keeps its stored outputs, because its data is unavailable.\n{error}\n"
    executed, inputs, _ = execution
    # A run takes minutes, and its author may have gone on writing.
    current = chapters.read(path)
    current_cells, executed_cells = chapters.code_cells(current), chapters.code_cells(executed)
    library = [file for file in map(PACKAGE.joinpath, inputs) if file.exists()]
    edited = [file.name for file in library if started < file.stat().st_mtime < time.time()]
    if [cell.source for cell in current_cells] != [cell.source for cell in executed_cells]:
        edited.append(path.name)
    if edited:
        raise InputError(f"{listing(edited)} changed while {name} was running. Build again.")
    for cell, result in zip(current_cells, executed_cells, strict=True):
        cell.update(outputs=result.outputs, execution_count=result.execution_count)
    fingerprint.stamp(current, inputs)
    chapters.write(current, path)
    return execution.describe_reuse()


def _note_if_stale(name: str, notebook: NotebookNode, strict: bool) -> None:
    if reasons := fingerprint.find_stale_reasons(notebook):
        message = f"{name} is out of date: {listing(reasons, 3)}."
        if strict:
            raise InputError(message)
        print(message)
        add_notice(
            notebook,
            "**These outputs are out of date.** They come from an earlier version of the code, "
            "and this build did not run the chapter again.",
        )
