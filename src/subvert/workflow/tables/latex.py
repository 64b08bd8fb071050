"""A table as LaTeX, in ASCII alone, so that any engine compiles it whatever its cells hold.

pylatexenc would not do: it writes Cyrillic look-alikes as commands that need another font encoding,
and leaves a `[` at the start of a row for TeX to read as an option.
"""

import textwrap
import unicodedata

from subvert.reporting.sheet import Entry, Sheet

_ROWS_PER_PAGE, _HEADING_WIDTH = 40, 12
_SYMBOLS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # after \\ they are options
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    **{'"': r"\texttt{\char34}", "`": r"\`{}", "␣": r"\textvisiblespace{}"},
    **{"‘": "{}`{}", "’": "'{}", "“": "{}``", "”": "''{}", "–": "--{}", "—": "---{}"},
    **{"…": r"\ldots{}", "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}"},
    **{"æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ı": r"\i{}"},
    **{"Δ": r"$\Delta$", "α": r"$\alpha$", "β": r"$\beta$", "λ": r"$\lambda$", "×": r"$\times$"},
    **{"≥": r"$\geq$", "†": r"$\dagger$"},
}
_ACCENTS = {
    **{"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u"},
    **{"\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c"},
}
# Only a document class defines \section, which tells whether the file is \input or stands alone.
_OPENING = r"""% Compiles by itself, or as \input to a document with booktabs and graphicx
\ifdefined\section\def\subvertend{}\else
\documentclass{article}\usepackage{booktabs,graphicx}\usepackage[margin=15mm]{geometry}
\def\subvertend{\end{document}}\begin{document}
\fi"""


def latex(sheet: Sheet) -> str:
    pages, lines = _pages(sheet), [_OPENING]
    for number, page in enumerate(pages):
        title = f"{sheet.title}. {sheet.label}" if sheet.label else sheet.title
        lines += [
            r"\begin{table*}\centering",
            r"\addtocounter{table}{-1}\caption[]{Continued.}"
            if number
            else rf"\caption[]{{{escape(title)}}}",
            r"\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{%",
            *_tabular(sheet, page),
        ]
        if number == len(pages) - 1 and sheet.notes:
            notes = "\n".join(map(escape, sheet.notes))
            lines.append(rf"\par\smallskip{{\footnotesize\raggedright {notes}\par}}")
        lines.append(r"\end{table*}")
    return "\n".join([*lines, r"\subvertend"]) + "\n"


def escape(text: str) -> str:
    return _escape_characters(" ".join(text.split()))


def _pages(sheet: Sheet) -> list[range]:
    """Split the rows into pages, and break a group only if it is longer than a page."""
    size = _ROWS_PER_PAGE // (3 if sheet.running_text else 1)
    parts = [rows[n : n + size] for rows in sheet.blocks for n in range(0, len(rows), size)]
    pages = [range(0)]
    for part in parts:
        joined = range(pages[-1].start, part.stop)
        fits = len(joined) + sum(n in joined for n in sheet.titles) <= size or not pages[-1]
        pages[-1:] = [joined] if fits else [pages[-1], part]
    return pages


def _tabular(sheet: Sheet, rows: range) -> list[str]:
    entries = sheet.entries
    alignment = ["l"] * sheet.text_columns + ["r"] * (len(sheet.headings) - sheet.text_columns)
    if sheet.running_text:
        alignment[-1] = r"p{0.6\textwidth}"
    first_own = len(alignment) - sheet.own_columns
    layout = "".join(("|" if n == first_own else "") + side for n, side in enumerate(alignment))
    titles = {
        n: rf"\multicolumn{{{len(alignment)}}}{{l}}{{\itshape {escape(title)}}} \\ "
        for n, title in sheet.titles.items()
    }
    return [
        rf"\begin{{tabular}}{{{layout}}}",
        *(r"\toprule", " & ".join(map(_heading, sheet.headings, alignment)) + r" \\"),
        *(
            (r"\midrule " if n in (rows[0], *sheet.groups) else "")
            + titles.get(n, "")
            + " & ".join(map(_cell, entries[n]))
            + r" \\"
            for n in rows
        ),
        *(r"\bottomrule", r"\end{tabular}}"),
    ]


def _heading(text: str, alignment: str) -> str:
    """Break a heading into short lines, which keeps the columns of figures narrow."""
    lines = r"\\ ".join(map(escape, textwrap.wrap(text, _HEADING_WIDTH, break_long_words=False)))
    side = "r" if alignment == "r" else "l"
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{lines}\end{{tabular}}"


def _cell(entry: Entry) -> str:
    escaped = ((_escape_characters(text), marked) for text, marked in entry.parts())
    text = "".join(rf"\textbf{{{t}}}" if marked or entry.best else t for t, marked in escaped)
    detail = entry.detail.strip()
    return rf"{text} {{\tiny {escape(detail)}}}" if detail else text


def _escape_characters(text: str) -> str:
    """Escape each character, and keep apart two hyphens or apostrophes that TeX would join."""
    apart = unicodedata.normalize("NFC", text)
    pairs = zip(apart, [*apart[1:], ""], strict=False)
    return "".join(
        _character(c) + ("{}" if c == after and c in "-'," else "") for c, after in pairs
    )


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if " " <= character <= "~":
        return character
    base, *accents = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return rf"\{_ACCENTS[accents[0]]}{{{base}}}"
    return rf"{{\scriptsize{{[}}U+{ord(character):04X}{{]}}}}\allowbreak{{}}"
