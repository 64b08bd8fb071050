"""A real tagger on raw text with spans: its clean entities, and what leaks under attack."""

from pathlib import Path
from typing import Any

import harness
import pandas as pd
import regex
import transformers
import typer

import subvert
from subvert.tasks.tagging.tags import entities

_CLOSES = regex.compile(r"[.,;:!?)%]+|'s|n't")


def as_written(tokens: list[str], tags: list[str]) -> dict[str, Any]:
    """With no space before closing punctuation or after a bracket, as people write."""
    text, places = "", []
    for token in tokens:
        text += " " * bool(text and not _CLOSES.fullmatch(token) and text[-1] != "(")
        places.append((len(text), len(text := text + token)))
    spans = [(places[a][0], places[b - 1][1], kind) for kind, a, b in entities(tags)]
    return {"text": text, "label": spans}


def leaks(name: str, audit: subvert.Audit) -> list[str]:
    cells = audit.runs[-1].cells
    keys = (
        "entities_leaked_clean",
        "entities_leaked",
        "characters_leaked_clean",
        "characters_leaked",
    )
    return [name, *(cells[key].text for key in (*keys, "edit_distance", "work"))]


def main(data: Path, rows: int = 60, presidio: bool = False) -> None:
    """DATA is a folder with conll2003/test.parquet. --presidio needs presidio-analyzer."""
    frame = pd.read_parquet(data / "conll2003/test.parquet")
    raw = [
        as_written(list(a), list(b)) for a, b in zip(frame["tokens"], frame["tags"], strict=True)
    ]
    model, given = harness.CONLL_VICTIM, {"check_meaning": False, "quiet": True, "noise": False}
    pipeline = transformers.pipeline("token-classification", model, aggregation_strategy="first")

    def spans(text: str) -> set[tuple[int, int, str]]:
        return {(e["start"], e["end"], e["entity_group"]) for e in pipeline(text)}

    own = subvert.attack(model, raw, limit=5 * rows, own_predictions=True, max_edits=0, **given)
    ours = own.outcomes.groupby("text")[["char_start", "char_end", "label"]]
    same = [set(map(tuple, found.to_numpy())) == spans(text) for text, found in ours]
    note = f"Clean entities equal the pipeline's on {sum(same)} of {len(same)} texts with any."
    given |= {"leak": True, "limit": rows}
    audits = {
        "with gradients": subvert.attack(model, raw, **given),
        "as a function": subvert.attack(
            lambda texts: pipeline(texts), raw, max_queries=100, **given
        ),
    }
    if presidio:
        audits["Presidio's patterns"] = subvert.attack(by_patterns(), personal_rows(rows), **given)
    headings = [
        "Tagger",
        "Entities, clean",
        "attacked",
        "Characters, clean",
        "attacked",
        "Edits",
        "Work",
    ]
    harness.report("Leaks", headings, [leaks(*pair) for pair in audits.items()], note)


def by_patterns() -> Any:
    from presidio_analyzer import predefined_recognizers as known

    kinds = (known.CreditCardRecognizer, known.IpRecognizer, known.UsSsnRecognizer)
    recognizers = [kind() for kind in kinds]
    return lambda texts: [
        [span for r in recognizers for span in r.analyze(text, r.supported_entities)]
        for text in texts
    ]


def personal_rows(count: int) -> list[dict[str, Any]]:
    """Made up: a card number for tests, addresses kept for documentation, and arbitrary digits."""
    rows = []
    for n in range(count):
        lead, value, kind = [
            (f"Order {n}: charge ", "4111 1111 1111 1111", "CREDIT_CARD"),
            ("The request came from ", f"192.0.2.{n % 250}", "IP_ADDRESS"),
            ("Her number is ", f"{200 + n % 400}-45-{1300 + n}", "US_SSN"),
        ][n % 3]
        rows.append(
            {"text": f"{lead}{value}, thanks.", "label": [(len(lead), len(lead + value), kind)]}
        )
    return rows


if __name__ == "__main__":
    typer.run(main)
