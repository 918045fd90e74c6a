"""The chapters, their state and their parameters, for `choicebook list` and for the manual."""

from collections.abc import Mapping

from nbformat import NotebookNode

from choicebook.errors import listing
from choicebook.publish import chapters, fingerprint
from choicebook.publish.parameters import parameters_of


def parameter_tables(pages: Mapping[str, NotebookNode]) -> str:
    """The manual's page of parameters, in Markdown, from each chapter's own first cell."""
    lines = []
    for name, notebook in pages.items():
        quick = chapters.preset("quick", name)
        lines += [f"## `{name}`", "", f"[Read the chapter](../../notebooks/{name}.ipynb).", ""]
        lines += ["| parameter | default | `quick` | meaning |", "|---|---|---|---|"]
        for key, each in parameters_of(notebook).items():
            changed = f"`{quick[key]!r}`" if key in quick else ""
            cells = (f"`{key}`", f"`{each.default!r}`", changed, each.comment)
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
        lines.append("")
    return "\n".join(lines)


def list_chapters(chapter: str | None) -> None:
    """Print every chapter in brief, or one with each parameter explained."""
    for name in [chapter] if chapter else chapters.names():
        notebook = chapters.read(chapters.locate(name))
        reasons = fingerprint.find_stale_reasons(notebook)
        state = f"out of date: {listing(reasons, 3)}" if reasons else "up to date"
        print(f"{name:<22} {'a fork' if chapters.fork_record(notebook) else state}")
        parameters = parameters_of(notebook)
        if chapter:
            for key, each in parameters.items():
                print(f"    {f'{key}: {each.kind} = {each.default!r}':<34} {each.comment}")
        else:
            print(f"    parameters: {', '.join(parameters)}")
