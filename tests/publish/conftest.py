import os
import shutil
import subprocess
import sys

import nbformat
import pytest

from choicebook.publish.chapters import CHECKOUT

PARAMETERS = """\
dataset: str = "simulated_two_days"  # the survey
n_folds: int = 5  # how many; 1 = none
tune: bool = True  # whether to tune
seed: int = 0  # for the folds"""
WORK = """\
import choicebook as cb

cb.check_parameters()
trips = cb.load(dataset)
cb.say(f"{len(trips.modes)} modes, {n_folds} folds, tune is {tune!r}")"""
CLAIMS = """\
claims = cb.Claims(trips.title, "paper")
claims.add("folds", "Folds", n_folds, 5, "Table 1", 0)
claims"""


class ToyBook:
    """A copy of the project whose only chapter is a small one."""

    def __init__(self, root):
        self.root, self.chapter = root, root / "notebooks" / "toy.ipynb"
        self.processes = []
        shutil.copytree(CHECKOUT / "lib", root / "lib")
        shutil.copytree(CHECKOUT / "book" / "_static", root / "book" / "_static")
        shutil.copy(CHECKOUT / "_config.yml", root)
        (root / "_toc.yml").write_text("format: jb-book\nroot: notebooks/toy\n")
        (root / "notebooks/presets/quick").mkdir(parents=True)
        (root / "notebooks/presets/quick/toy.yml").write_text("n_folds: 2\n")
        code, prose = nbformat.v4.new_code_cell, nbformat.v4.new_markdown_cell
        cells = [
            prose("# Toy\n\nWith $x^2$."),
            code(PARAMETERS, metadata={"tags": ["parameters"]}),
            code(WORK, metadata={"tags": ["result"]}),
            prose("Only true of the default.", metadata={"tags": ["default-data"]}),
            code(CLAIMS),
        ]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(
            nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), self.chapter
        )

    def __call__(self, *arguments, module="choicebook"):
        process = self.start(*arguments, module=module)
        stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def start(self, *arguments, module="choicebook", stderr=subprocess.PIPE):
        process = subprocess.Popen(
            [sys.executable, "-m", module, *map(str, arguments)],
            cwd=self.root,
            env=os.environ | {"PYTHONPATH": str(self.root / "lib")},
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            start_new_session=True,
        )
        self.processes.append(process)
        return process

    def append_cell(self, source):
        notebook = nbformat.read(self.chapter, as_version=4)
        notebook.cells.append(nbformat.v4.new_code_cell(source))
        nbformat.write(notebook, self.chapter)

    def edit(self, path, old, new):
        text = (self.root / path).read_text(encoding="utf-8")
        assert old in text
        (self.root / path).write_text(text.replace(old, new), encoding="utf-8")


@pytest.fixture
def toy(tmp_path):
    yield (book := ToyBook(tmp_path / "a book"))
    for process in book.processes:
        process.kill()
