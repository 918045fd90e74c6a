"""Where `choicebook run` writes its two files, without replacing anything but its own."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

from nbformat import NotebookNode

from choicebook.errors import InputError
from choicebook.paths import write_file_atomically
from choicebook.publish import chapters
from choicebook.publish.report import as_html
from choicebook.publish.source_digest import digest

FORMAT = 1
_SIGNED_REPORT = re.compile(rb"(.*)\n<!-- choicebook sha256 (\w+) -->\n", re.DOTALL)


@dataclass(frozen=True)
class RunOutput:
    """A run's directory, and what its two files held before the run."""

    directory: Path
    name: str
    initial_contents: list[bytes | None]

    def save(self, notebook: NotebookNode) -> tuple[Path, Path]:
        """Write the notebook and the report, and return their paths."""
        paths = _get_paths(self.directory, self.name)
        if not self._claim_paths():
            paths = _get_paths(_create_numbered_directory(self.directory, self.name), self.name)
            print(
                f"{self.directory / self.name}.ipynb or .html was saved during the run, and is "
                f"kept. This run's files are in {paths[0].parent}.",
                file=sys.stderr,
            )
        notebook.metadata["choicebook"]["run"] = {
            "format": FORMAT,
            "cells": _digest_cells(notebook),
        }
        chapters.write(notebook, paths[0])
        html = as_html(notebook, self.name)
        checksum = hashlib.sha256(html.encode()).hexdigest()
        write_file_atomically(f"{html}\n<!-- choicebook sha256 {checksum} -->\n".encode(), paths[1])
        return paths

    def _claim_paths(self) -> bool:
        """Return whether both files are as they were, and reserve a new notebook's path."""
        paths = _get_paths(self.directory, self.name)
        if list(map(_read_if_exists, paths)) != self.initial_contents:
            return False
        self.directory.mkdir(parents=True, exist_ok=True)
        try:
            paths[0].touch(exist_ok=self.initial_contents[0] is not None)
        except FileExistsError:  # another run finished at the same moment
            return False
        return True


@contextmanager
def reserve_output(directory: Path | None, source: Path) -> Iterator[RunOutput]:
    """Create and check the output directory for the notebook `source`, before it runs.

    The default is a new directory under runs/. New directories are removed if they stay empty.
    """
    parent = directory or Path("runs")
    created = [path for path in (parent, *parent.parents) if not os.path.exists(path)]
    try:
        try:
            if directory is None:
                directory = _create_numbered_directory(parent, source.stem)
                created.insert(0, directory)
            directory.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=directory).close()
            contents = list(map(_read_if_exists, _get_paths(directory, source.stem)))
        except OSError as error:
            raise InputError(
                f"Cannot write the run's files in {parent}: {error.strerror}. "
                "Give --out a writable directory."
            ) from None
        _require_replaceable(directory, source, contents)
        yield RunOutput(directory, source.stem, contents)
    finally:
        for path in created:
            with suppress(OSError):
                path.rmdir()


def _create_numbered_directory(parent: Path, name: str) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    numbers = count(1)
    while True:
        with suppress(FileExistsError):  # mkdir is atomic, so two runs cannot both succeed
            (directory := parent / f"{name}-{next(numbers)}").mkdir(parents=True)
            return directory


def _require_replaceable(directory: Path, source: Path, contents: list[bytes | None]) -> None:
    """Only an earlier run's own files, unedited, may be replaced."""
    notebook_path, report_path = _get_paths(directory, source.stem)
    is_replaceable = {}
    if contents[0] is not None:
        notebook = chapters.read(notebook_path)
        stored = notebook.metadata.get("choicebook", {}).get("run", {}).get("cells")
        is_source = notebook_path.samefile(source)
        is_replaceable[notebook_path] = stored == _digest_cells(notebook) and not is_source
    if contents[1] is not None:
        match = _SIGNED_REPORT.fullmatch(contents[1])
        checksum = match and hashlib.sha256(match[1]).hexdigest()
        is_replaceable[report_path] = match is not None and match[2].decode() == checksum
    for path in (path for path in is_replaceable if not is_replaceable[path]):
        raise InputError(
            f"{path} exists, and is not the untouched result of an earlier run. "
            "Move it, or give --out another directory."
        )


def _get_paths(directory: Path, name: str) -> tuple[Path, Path]:
    return directory / f"{name}.ipynb", directory / f"{name}.html"


def _read_if_exists(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _digest_cells(notebook: NotebookNode) -> str:
    return digest([cell.source for cell in notebook.cells])
