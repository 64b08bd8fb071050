"""A table as Markdown and LaTeX. Whatever its cells hold stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_|<>&~$#!]|\](?=[(\[:])")
_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{character: "{" + character + "}" for character in "[]*"},  # after \\ they are options
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "Δ": r"$\Delta$",
        "β": r"$\beta$",
        "λ": r"$\lambda$",
    }
)


@dataclass(frozen=True)
class Sheet:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int  # how many come before the numbers, which are set flush right
    notes: Sequence[str]


def markdown(sheet: Sheet) -> str:
    def escape(text: str) -> str:
        return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))

    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cells) + " |"

    rule = ["---" if i < sheet.text_columns else "---:" for i in range(len(sheet.headings))]
    heading, *body = (line([escape(cell) for cell in row]) for row in (sheet.headings, *sheet.rows))
    parts = [f"## {escape(sheet.title)}", "\n".join([heading, line(rule), *body])]
    return "\n\n".join([*parts, *map(escape, sheet.notes)]) + "\n"


def latex(sheet: Sheet) -> str:
    def escape(text: str) -> str:
        return " ".join(text.split()).translate(_LATEX)

    heading, *body = (
        " & ".join(map(escape, row)) + r" \\" for row in (sheet.headings, *sheet.rows)
    )
    alignment = "l" * sheet.text_columns + "r" * (len(sheet.headings) - sheet.text_columns)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}",
        rf"\caption{{{escape(sheet.title)}}}",
        r"\resizebox{\textwidth}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", heading, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
        rf"\par\smallskip{{\footnotesize {escape(' '.join(sheet.notes))}\par}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
