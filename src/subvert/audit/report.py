"""Render an audit's report.html, as one page that needs no other file."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any

import pandas as pd

from subvert.audit import charts
from subvert.audit.conclusions import SHOWN_AS_TABLES, slips_among
from subvert.audit.describing import BOUNDS, HIDDEN_IF_ZERO, closing_lines, opening_lines
from subvert.audit.files import Run
from subvert.audit.filter_figures import FilterFigures
from subvert.audit.summary import Summary
from subvert.reporting.excerpts import before_and_after, described_label, excerpt
from subvert.reporting.page import TEMPLATES
from subvert.reporting.sheet import Entry
from subvert.storage.frames import records_of
from subvert.storage.store import OUTCOME_KEY
from subvert.text import INVISIBLE

MAX_EXAMPLES = 2000
_GOOD_EXAMPLES, _CONSIDERED, _EASY_LENGTH = 5, 500, 70
# With one attack, the conclusions give these figures.
_IN_THE_CONCLUSIONS = {
    *("clean_accuracy", "accuracy_under_attack", "entities_leaked_clean", "entities_leaked")
}


def opening_html(runs: Sequence[Run], summary: Summary) -> str:
    examples = _examples(_best(runs[-1].attacked.successes))
    return TEMPLATES.get_template("notebook.html").render(_opening(summary), examples=examples)


def _opening(summary: Summary) -> dict[str, Any]:
    return {
        "summary": summary,
        "conclusions": {k: v for k, v in summary.conclusions.items() if k not in SHOWN_AS_TABLES},
        "threshold_chart": summary.filter and charts.threshold_chart(summary.filter),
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
    successes = runs[-1].successes
    best = _best(runs[-1].attacked.successes)
    rest = successes.sort_values(["edit_distance", "row"]).head(MAX_EXAMPLES)
    examples = pd.concat([best[rest.columns], rest]).drop_duplicates(OUTCOME_KEY)
    is_bound = bool(summary.survivors.count) and not summary.one_edit_accuracy.is_verified
    script = TEMPLATES.get_template("audit.js").render()
    return TEMPLATES.get_template("audit.html").render(
        _opening(summary),
        examples=_examples(examples.head(MAX_EXAMPLES)),
        success_count=len(successes),
        disguised=dict(_disguised(summary.filter)) if summary.filter else {},
        is_bound=is_bound,
        attack_rows=list(_attack_rows(runs, is_bound)),
        charts=dict(_effort_charts(summary)),
        set_up=[*opening_lines(summary.model, summary.data), *closing_lines(summary)],
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _attack_rows(
    runs: Sequence[Run], is_bound: bool
) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Give each figure's heading, and each run's value with its count and interval."""
    headings = {key: cell.heading for run in runs for key, cell in run.cells.items()}
    for key, heading in headings.items():
        cells = [run.cells.get(key) for run in runs]
        is_zero = all(cell and cell.numbers[""] == 0 for cell in cells)
        if (key in _IN_THE_CONCLUSIONS and len(runs) == 1) or (key in HIDDEN_IF_ZERO and is_zero):
            continue
        # Of several attacks, only their worst case holds all that verification has found.
        if key in BOUNDS and (is_bound or len(runs) > 1):
            heading += f", {BOUNDS[key]}"
        parts = [(cell.text if cell else "n/a").partition(" ") for cell in cells]
        details = [cell.detail if cell else "" for cell in cells]
        yield heading, [(v, rest or d) for (v, _, rest), d in zip(parts, details, strict=True)]


def _effort_charts(summary: Summary) -> Iterator[tuple[str, str | None]]:
    """Draw success against edits and against queries, unless a curve would be a single step."""
    for kind in ("edits", "queries"):
        curves = {name: getattr(run, f"success_by_{kind}") for name, run in summary.attacks.items()}
        if len({point.at_most for curve in curves.values() for point in curve}) > 1:
            yield kind, charts.success_chart(curves, kind)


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
