"""An executed notebook as one HTML file that needs no network and no script."""

from html import escape
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

_STYLES = [Path(__file__).with_name(name) for name in ("report.css", "outputs.css")]


def as_html(notebook: NotebookNode, title: str) -> str:
    """nbconvert's pages fetch MathJax from the web, so this one writes its maths as MathML."""
    markdown = MarkdownIt("commonmark", {"highlight": lambda code, *_: _coloured(code)})
    markdown.enable("table").use(dollarmath_plugin, renderer=_mathml, allow_labels=False)
    markdown.add_render_rule("link_open", _link_open)
    parts = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            parts.append(markdown.render(cell.source))
        elif cell.cell_type == "code":
            code = f'<pre class="code">{_coloured(cell.source)}</pre>'
            parts.append(f'<details class="source"><summary>Code</summary>{code}</details>')
            parts += [f'<div class="output">{_output(o, markdown)}</div>' for o in cell.outputs]
    style = "".join(path.read_text(encoding="utf-8") for path in _STYLES)
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{style}{HtmlFormatter().get_style_defs('pre')}"
        f"</style></head><body>{''.join(parts)}</body></html>"
    )


def still_picture(output: NotebookNode) -> str:
    alt = escape(output.metadata.get("image/png", {}).get("alt", "Figure"))
    return f'<img alt="{alt}" src="data:image/png;base64,{output.data["image/png"].strip()}">'


def _output(output: NotebookNode, markdown: MarkdownIt) -> str:
    data = output.get("data", {})
    if "image/png" in data:
        return still_picture(output)
    if "text/html" in data:
        return data["text/html"]
    if "text/markdown" in data:
        return markdown.render(data["text/markdown"])
    return f"<pre>{escape(data.get('text/plain', output.get('text', '')))}</pre>"


def _coloured(code: str) -> str:
    return highlight(code, PythonLexer(), HtmlFormatter(nowrap=True))


def _mathml(latex: str, options: dict[str, Any]) -> str:
    return convert(latex, display="block" if options["display_mode"] else "inline")


def _link_open(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    if "://" not in tokens[index].attrs["href"]:
        return "<a>"  # the book's other pages are not beside a report
    return renderer.renderToken(tokens, index, options, env)
