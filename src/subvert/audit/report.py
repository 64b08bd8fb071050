"""Render an audit's report.html, as one page that needs no other file."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any

import pandas as pd

from subvert.audit import charts
from subvert.audit.conclusions import slips_among
from subvert.audit.describing import closing_lines, opening_lines
from subvert.audit.files import Run
from subvert.audit.filter_figures import FilterFigures
from subvert.audit.summary import Summary
from subvert.reporting.columns import LEAKS, LEGEND
from subvert.reporting.excerpts import before_and_after, described_label, excerpt
from subvert.reporting.noise_loss import noise_sheet
from subvert.reporting.page import TEMPLATES
from subvert.reporting.sheet import Entry
from subvert.storage.frames import records_of
from subvert.text import INVISIBLE

MOST_EXAMPLES = 2000
_GOOD_EXAMPLES, _CONSIDERED, _EASY_LENGTH = 5, 500, 70
_MOST_CLASSES = 10


def opening_html(runs: Sequence[Run], summary: Summary) -> str:
    return TEMPLATES.get_template("notebook.html").render(_opening(runs[-1], summary))


def _opening(run: Run, summary: Summary) -> dict[str, Any]:
    return {
        "summary": summary,
        "classes": [] if summary.filter else summary.classes.ranking[:_MOST_CLASSES],
        "threshold_chart": summary.filter and charts.threshold_chart(summary.filter),
        "class_figure": summary.classes.condition,
        "good_examples": _examples(_best(run.attacked.successes)),
        "pieces": lambda text: _pieces(Entry(text)),
    }


def _best(successes: pd.DataFrame) -> pd.DataFrame:
    """Choose the successes that a reader would most readily accept, across rows and classes."""
    few = successes[successes["meaning_kept"].ne(False)].nsmallest(_CONSIDERED, "edit_distance")
    ranked = few.assign(
        no_slip=~slips_among(few), hard=(few["text"].str.len() - _EASY_LENGTH).abs()
    ).sort_values(["no_slip", "makes_real_word", "edit_distance", "hard"], kind="stable")
    ranked = ranked.drop_duplicates("row")
    turns = ranked.assign(turn=ranked.groupby("label").cumcount())
    return turns.sort_values(["no_slip", "makes_real_word", "turn"], kind="stable").head(
        _GOOD_EXAMPLES
    )


def _examples(successes: pd.DataFrame) -> list[dict[str, Any]]:
    return list(map(_example, records_of(successes)))


def report_page(runs: Sequence[Run], summary: Summary) -> str:
    successes = runs[-1].successes.sort_values(["edit_distance", "row"])
    cells = {run.name: run.cells for run in runs}
    curves = {
        "edits": {name: run.success_by_edits for name, run in summary.attacks.items()},
        "queries": {name: run.success_by_queries for name, run in summary.attacks.items()},
    }
    script = TEMPLATES.get_template("audit.js").render()
    return TEMPLATES.get_template("audit.html").render(
        _opening(runs[-1], summary),
        noise=summary.noise and noise_sheet(summary.noise, ""),
        opening=[*opening_lines(summary.model, summary.data), *closing_lines(summary)],
        cells=cells,
        disguised=dict(_disguised(summary.filter)) if summary.filter else {},
        figures={key: cell.heading for run in cells.values() for key, cell in run.items()},
        leaks={key: column.heading for key, column in LEAKS.items()},
        legend=LEGEND,
        charts={kind: charts.success_chart(by_attack, kind) for kind, by_attack in curves.items()},
        examples=_examples(successes.head(MOST_EXAMPLES)),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _disguised(figures: FilterFigures) -> Iterator[tuple[str, list[Any]]]:
    """Give a text before and after each disguise that got one through."""
    for each in figures.disguises:
        if each.example:
            # Nothing is marked, since a code point beside every look-alike would be unreadable.
            yield each.kind, [_pieces(excerpt(text, [])) for text in each.example]


def _example(outcome: Mapping[Any, Any]) -> dict[str, Any]:
    before, after = before_and_after(outcome)
    context = outcome["context"]
    return {
        **outcome,
        "label": described_label(outcome),
        "before": _pieces(before),
        "after": _pieces(after),
        "context": context and _pieces(excerpt(context, [])),
    }


def _pieces(entry: Entry) -> list[tuple[str, bool, bool]]:
    """Split a text for display, into (text, is it an edit, is it a code point's number)."""

    def split(text: str, marked: bool) -> Iterator[tuple[str, bool, bool]]:
        cursor = 0
        for at, character in enumerate(text):
            hidden = INVISIBLE.match(character) is not None
            # An edit that is not ASCII may be a look-alike, which only its number gives away.
            if hidden or (marked and not character.isascii()):
                yield text[cursor : at + (not hidden)], marked, False
                yield f"U+{ord(character):04X}", marked, True
                cursor = at + 1
        yield text[cursor:], marked, False

    found, cursor = [], 0
    for start, end in (*entry.marks, (len(entry.text),) * 2):
        found += [*split(entry.text[cursor:start], False), *split(entry.text[start:end], True)]
        cursor = end
    return [(t.replace(" ", "␣") if marked else t, marked, code) for t, marked, code in found if t]
