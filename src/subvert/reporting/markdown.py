"""Render a table as Markdown, with its cells escaped so that they stay plain text."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from subvert.reporting.sheet import Entry, Sheet

_SPECIAL = re.compile(r"[\\`*_|<>&~$#!]|\](?=[(\[:])")


class ShownAsMarkdown:
    """A base for results that a terminal or a notebook shows as the Markdown of their `sheet`."""

    if TYPE_CHECKING:

        @property
        def sheet(self) -> Sheet: ...

    @property
    def markdown(self) -> str:
        return markdown(self.sheet)

    def __repr__(self) -> str:
        return self.markdown

    def _repr_markdown_(self) -> str:
        return self.markdown


def markdown(sheet: Sheet) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cells) + " |"

    rule = ["---" if i < sheet.text_columns else "---:" for i in range(len(sheet.headings))]
    body = [line(map(_cell, row)) for row in sheet.entries]
    parts = [f"## {_escape(sheet.title)}"]
    if sheet.label:
        parts.append(f"**{_escape(sheet.label)}**")
    head = [line(map(_escape, sheet.headings)), line(rule)]
    if not sheet.group_titles:
        parts.append("\n".join([*head, *body]))
    for title, rows in zip(sheet.group_titles, sheet.blocks, strict=False):
        parts += [f"### {_escape(title)}", "\n".join([*head, *(body[n] for n in rows)])]
    return "\n\n".join([*parts, *map(_escape, sheet.notes)]) + "\n"


def _cell(entry: Entry) -> str:
    # Edits get <b>, because asterisks do not work inside a word or beside punctuation.
    escaped = ((_SPECIAL.sub(r"\\\g<0>", text), marked) for text, marked in entry.parts())
    text = "".join(f"<b>{text}</b>" if marked else text for text, marked in escaped)
    text = f"**{text}**" if entry.best else text
    detail = _escape(entry.detail).replace(", ", ",\u00a0")
    return f"{text} <sub>{detail}</sub>" if detail else text


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))
