"""A table of examples: texts before and after, with their edits marked."""

from collections.abc import Mapping, Sequence
from typing import Any

from subvert.records import Edit, Span, Status
from subvert.tables.grid import NAME_HEADINGS, Built, Job, framed, name_cells, row_names
from subvert.tables.runs import caveats, read_run
from subvert.tables.sheet import Entry, Sheet
from subvert.text import edits_between

MOST_CHARACTERS = 400  # shown of one text; the Parquet file has it whole
_LEAD = 60  # characters kept before the first edit of a text that is cut
_KEPT = (
    *("row", "token_start", "token_end", "context", "text", "adversarial_text"),
    *("label", "adversarial_prediction", "edit_distance"),
)
_LEGEND = "Examples are drawn at random from the successes. Changes are marked, and ␣ is a space."


def example_table(job: Job) -> Built:
    runs = job["runs"]
    names = row_names(runs)
    records, rows = [], []
    notes = [_LEGEND]
    for run, named in zip(runs, names, strict=True):
        outcomes = read_run(run).outcomes
        successes = outcomes[outcomes["status"] == Status.SUCCESS.value]
        if successes.empty:
            notes.append(f"{run['attack']} had no success on {run['victim']}.")
        drawn = successes.sample(min(job["examples"], len(successes)), random_state=job["seed"])
        for outcome in drawn.astype(object).where(drawn.notna(), None).to_dict("records"):
            records.append(named | {key: outcome[key] for key in _KEPT})
            lines = _lines(outcome)
            rows.append([*name_cells(named), *lines[0]])
            rows += [[*[""] * len(named), *line] for line in lines[1:]]
    headings = [NAME_HEADINGS[key] for key in (names[0] if names else ())]
    headings += ["Version", "Label", "Text"]
    notes = framed(job, notes + caveats(runs))
    sheet = Sheet(
        job["title"], headings, rows, len(headings), notes, job["label"], running_text=True
    )
    return Built(records, sheet)


def marked_texts(text: str, adversarial: str, edits: Sequence[Edit]) -> tuple[Entry, Entry]:
    """What was taken out of the one, and what was put into the other."""
    taken, put, shift = [], [], 0
    for start, end, replacement in edits:
        taken.append(Span(start, end))
        put.append(Span(start + shift, start + shift + len(replacement)))
        shift += len(replacement) - (end - start)
    return excerpt(text, taken), excerpt(adversarial, put)


def before_and_after(outcome: Mapping[Any, Any]) -> tuple[Entry, Entry]:
    text, adversarial = outcome["text"], outcome["adversarial_text"]
    edits = [Edit(**edit) for edit in outcome["edits"]] or edits_between(text, adversarial)
    return marked_texts(text, adversarial, edits)


def described_label(outcome: Mapping[Any, Any]) -> str:
    """With the entity's own words, if it is one."""
    if outcome["token_start"] is None:
        return outcome["label"]
    entity = outcome["text"].split(" ")[int(outcome["token_start"]) : int(outcome["token_end"])]
    return f"{outcome['label']} ({' '.join(entity)[:_LEAD]})"


def _lines(outcome: Mapping[Any, Any]) -> list[list[str | Entry]]:
    before, after = before_and_after(outcome)
    lines: list[list[str | Entry]] = [
        ["original", described_label(outcome), before],
        ["attacked", outcome["adversarial_prediction"], after],
    ]
    if outcome["context"] is not None:
        lines.insert(0, ["context", "", excerpt(outcome["context"], [])])
    return lines


def excerpt(text: str, marks: Sequence[Span]) -> Entry:
    start = max(0, min(marks[0].start - _LEAD, len(text) - MOST_CHARACTERS)) if marks else 0
    end = start + MOST_CHARACTERS
    shown = "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
    shift = (start > 0) - start
    return Entry(
        shown, marks=[(a + shift, min(b, end) + shift) for a, b in marks if a < min(b, end)]
    )
