"""A data frame that prints as a paper's table: in a notebook, as text, and in LaTeX."""

import math
import os
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path
from textwrap import fill
from typing import ClassVar

import pandas as pd

Lines = list[tuple[str, list[str]]]  # a label, and its cells

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "…": r"\dots{}"},
    # At the start of a row, these would be read as part of the \\ before them.
    **{"[": "{[}", "]": "{]}", "*": "{*}"},
    **{"ρ²": r"$\rho^2$", "−": "$-$"},
}


@dataclass(frozen=True)
class Sheet:
    """The text of a table."""

    title: str
    header: list[str]
    coefficients: Lines
    statistics: Lines
    notes: list[str]

    def text(self) -> str:
        head, body, foot = self._rows()
        widths = [max(map(len, column)) for column in zip(*head, *body, *foot, strict=True)]

        def lines(rows: list[list[str]]) -> str:
            cells = (
                [r[0].ljust(widths[0]), *map(str.rjust, r[1:], widths[1:], strict=True)]
                for r in rows
            )
            return "\n".join("  ".join(row).rstrip() for row in cells)

        width = sum(widths) + 2 * len(self.header)
        parts = [
            self.title,
            *map(lines, (head, body, foot)),
            fill(" ".join(self.notes), max(width, 60)),
        ]
        return f"\n{'-' * width}\n".join(parts)

    def html(self) -> str:
        def rows(lines: list[list[str]], tag: str = "td") -> str:
            return "".join(
                f'<tr><th style="text-align:left">{escape(label)}</th>'
                + "".join(
                    f'<{tag} style="text-align:right;white-space:nowrap">{escape(cell)}</{tag}>'
                    for cell in cells
                )
                + "</tr>"
                for label, *cells in lines
            )

        head, body, foot = self._rows(minus="−")
        return (
            '<div class="results tex2jax_ignore mathjax_ignore">'
            f'<p class="table-title"><strong>{escape(self.title)}</strong></p>'
            f'<table class="dataframe"><thead>{rows(head, "th")}</thead><tbody>{rows(body)}</tbody>'
            f'<tbody style="border-top:2px solid #888">{rows(foot)}</tbody></table>'
            f"<p><small>{escape(' '.join(self.notes))}</small></p></div>"
        )

    def latex(self) -> str:
        head, body, foot = (
            "".join(" & ".join(map(_for_latex, row)) + " \\\\\n" for row in rows)
            for rows in self._rows(minus="−")
        )
        return (
            f"\\begin{{table}}\n\\centering\n\\caption{{{_for_latex(self.title)}}}\n"
            f"\\begin{{tabular}}{{l{'r' * len(self.header)}}}\n"
            f"\\toprule\n{head}\\midrule\n{body}\\midrule\n{foot}\\bottomrule\n\\end{{tabular}}\n"
            f"\\par\\smallskip{{\\footnotesize {_for_latex(' '.join(self.notes))}}}\n"
            "\\end{table}\n"
        )

    def _rows(self, minus: str = "-") -> list[list[list[str]]]:
        def row(label: str, cells: list[str]) -> list[str]:
            signed = [re.sub(r"(?<!e)-", minus, cell) for cell in cells]
            return [label, *signed, *[""] * (len(self.header) - len(cells))]

        body = [[row(*line) for line in part] for part in (self.coefficients, self.statistics)]
        return [[["", *self.header]], *body]


class Report(pd.DataFrame):
    """Unrounded numbers, with `statistics` and `notes`. Any part of it is a plain data frame."""

    _metadata: ClassVar[list[str]] = ["statistics", "_sheet"]
    statistics: pd.Series | pd.DataFrame
    _sheet: Sheet

    @classmethod
    def of(cls, table: pd.DataFrame, statistics: pd.Series | pd.DataFrame, sheet: Sheet) -> Report:
        report = cls(table)
        report.statistics, report._sheet = statistics, sheet
        return report

    @property
    def notes(self) -> list[str]:
        """The remarks printed below the table."""
        return self._sheet.notes

    def __repr__(self) -> str:
        return self._sheet.text()

    def _repr_html_(self) -> str:
        return self._sheet.html()

    def to_latex(self, path: str | os.PathLike[str] | None = None) -> str:
        """The table as it prints, for the booktabs package; also written to `path` if given."""
        latex = self._sheet.latex()
        if path is not None:
            Path(path).write_text(latex, encoding="utf-8")
        return latex


def rounded(value: float, error: float) -> str:
    """To three figures of the standard error, or to four of its own if it has none."""
    if not error > 0:
        return f"{value:.4g}"
    decimals = max(2 - math.floor(math.log10(error)), 0)
    return f"{value:,.{decimals}f}" if decimals < 9 else f"{value:.2e}"


def _for_latex(text: str) -> str:
    return re.sub("|".join(map(re.escape, _LATEX)), lambda found: _LATEX[found[0]], text)
