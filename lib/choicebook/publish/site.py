"""Rendering the site with Jupyter Book, from a copy of the sources."""

import os
import shutil
import subprocess
import sys
from base64 import b64decode
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from nbformat import NotebookNode
from ruamel.yaml import YAML

from choicebook.errors import InputError, MissingExtraError
from choicebook.paths import PACKAGE
from choicebook.publish import chapters
from choicebook.publish.chapters import CHECKOUT
from choicebook.publish.listing import parameter_tables
from choicebook.publish.movable import add_plotly, with_movable_figures

_FINDING_TAG = "main-finding"  # marks the cell whose figure the welcome page shows
_LAUNCH_BUTTONS = {"binderhub_url": "https://mybinder.org", "notebook_interface": "jupyterlab"}


def require_tools() -> None:
    if not chapters.IN_CHECKOUT:
        raise InputError("`build` needs the book's sources. Run `python run.py book` in a clone.")
    if find_spec("jupyter_book") is None:
        raise MissingExtraError("`build` needs Jupyter Book", "book")


def render(pages: dict[str, NotebookNode], html: Path, preset: str | None) -> Path:
    """Render into `html`, which is replaced only if Sphinx finishes without a warning."""
    print("Rendering the site…", flush=True)
    html.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="source-", dir=html.parent) as folder:
        source = Path(folder)
        _stage(pages, source, preset)
        command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
        options = ["build", folder, "-W", "-n", "--keep-going", "-q"]
        plain = os.environ | {"NO_COLOR": "1"}
        done = subprocess.run(command + options, env=plain, capture_output=True, text=True)
        if done.returncode:
            complaints = done.stderr.partition("Traceback")[0] or done.stderr
            raise InputError(f"Sphinx refused the book:\n{complaints.replace(folder, '.')}")
        shutil.rmtree(html, ignore_errors=True)
        (source / "_build" / "html").rename(html)
    return html / "index.html"


def _stage(pages: dict[str, NotebookNode], source: Path, preset: str | None) -> None:
    for folder in ("book", "benchmarks/results"):
        if (CHECKOUT / folder).exists():
            shutil.copytree(CHECKOUT / folder, source / folder)
    shutil.copy(CHECKOUT / "_toc.yml", source)
    shutil.copytree(
        PACKAGE / "data" / "cards", source / "book" / "cards"
    )  # the data pages quote them
    shutil.copy(Path(__file__).with_name("outputs.css"), source / "book" / "_static")
    (source / "book" / "parameters.inc").write_text(parameter_tables(pages), encoding="utf-8")
    add_plotly(source / "book" / "_static")
    (source / "notebooks").mkdir()
    config = YAML().load(CHECKOUT / "_config.yml")
    for name, notebook in pages.items():
        chapters.write(with_movable_figures(notebook), source / "notebooks" / f"{name}.ipynb")
        for cell in chapters.code_cells(notebook):
            for output in cell.outputs if chapters.has_tag(cell, _FINDING_TAG) else ():
                if png := output.get("data", {}).get("image/png"):
                    (source / "book" / "finding.png").write_bytes(b64decode(png))
    if config.get("repository", {}).get("url"):
        config["html"]["use_repository_button"] = True
        config["launch_buttons"] = _LAUNCH_BUTTONS
    else:
        config.pop("repository", None)
    config["copyright"] = str(date.today().year)
    if preset:
        config["html"]["announcement"] = (
            f"Built with the '{preset}' preset. Each chapter says which data it used; "
            "the welcome page's text describes the default run."
        )
    YAML().dump(config, source / "_config.yml")
