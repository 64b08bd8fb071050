"""summary.json: an audit's figures as plain values. docs/commands.md describes it."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
import regex

from subvert.audit.classes import ranked_classes
from subvert.audit.conclusions import conclusions
from subvert.audit.doubts import doubts
from subvert.audit.files import Run, SideResults, one_edit_accuracy
from subvert.audit.next_step import next_step
from subvert.records import Edit, Span, Status
from subvert.reporting import rates
from subvert.reporting.noise_loss import losses
from subvert.reporting.one_edit import in_the_sample
from subvert.reporting.rates import Rate
from subvert.storage import store
from subvert.text import changed_chunks, chunk_spans

_MOST_WORDS = 25
_MOST_LABELS_LISTED = 12
_BUDGETS = {
    "max_edits": "edits: {}",
    "max_queries": "queries: {}",
    "max_words_changed": "words changed: {:.0%}",
    "max_seconds": "seconds: {:g}",
}
_EDGE_MARKS = regex.compile(r"^\p{P}+|\p{P}+$")


def summarise(runs: Sequence[Run], about: Mapping[str, Any], side: SideResults) -> dict[str, Any]:
    whole, facts = runs[-1], about.get("survey", {})
    by_label = whole.outcomes.groupby("label")
    caveats = [*facts.get("caveats", ()), *(c for run in runs for c in run.about["caveats"])]
    caveats = [*doubts(whole.outcomes, facts), *caveats]
    summary = {
        "kind": "summary",
        "format_version": store.FORMAT_VERSION,
        "model": about["victim"],
        "data": facts,
        "budget": runs[0].about["budget"],
        **_rates(whole.outcomes),
        "one_edit_accuracy": one_edit_accuracy(whole, about).plain(),
        "errors": rates.count_status(whole.outcomes, Status.ERROR),
        "skipped": rates.count_status(whole.outcomes, Status.SKIPPED),
        "untried": len(rates.untried(whole.outcomes)),
        "survivors": _survivors(whole.outcomes),
        "answers_repeat": all(run.about.get("answers_repeat", True) for run in runs),
        "changed_settings": {n: a.get("changed_settings") for n, a in about["attacks"].items()},
        "truncated": int(whole.outcomes["truncated"].sum()),
        "calls": about.get("calls"),
        "attacks": {run.name: _of_run(run) for run in runs},
        "by_label": {label: _rates(outcomes) for label, outcomes in by_label},
        "by_edit_kind": _by_edit_kind(whole),
        "fragile_words": _fragile_words(whole),
        "caveats": list(dict.fromkeys(caveats)),
        "versions": about["versions"],
        "noise": None if side.noise is None else losses(side.noise),
        "classes": ranked_classes(whole.outcomes),
    }
    return summary | {
        "conclusions": conclusions(whole, side, summary),
        "next": next_step(summary, about),
    }


def opening_lines(model: Mapping[str, Any], facts: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """What subvert worked out, for the user to check."""
    yield "Model", model["name"]
    if "level" in model:
        yield "It gives", model["level"]
    if not facts:  # the workflow's outcomes have none
        return
    if facts["defences"]:
        yield "Defences", ", ".join(facts["defences"])
    drawn = f"{facts['rows']} of {facts['source_rows']} rows, {facts['targets']} targets"
    yield "Data", f"{facts['source']} ({drawn})"
    yield "Task", facts["task"]
    yield "Columns", ", ".join(f"{role} = {name}" for role, name in facts["columns"].items())
    pairs = [f"{own} → {label}" for own, label in (facts["label_mapping"] or {}).items()]
    rest = [f"and {len(pairs) - _MOST_LABELS_LISTED} more"] * (len(pairs) > _MOST_LABELS_LISTED)
    listed = ", ".join([*pairs[:_MOST_LABELS_LISTED], *rest])
    yield "Labels", "the model's own predictions" if facts["own_predictions"] else listed
    yield "Goal", facts["goal"]


def closing_lines(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """How the model was attacked."""
    yield "Attack", attacks_run(summary)
    yield "Caps", caps(summary)
    if others := other_settings(summary["data"]):
        yield "Other settings", others


def attacks_run(summary: Mapping[str, Any]) -> str:
    """Each with the settings that differ from its defaults."""

    def described(changed: Mapping[str, Any] | None) -> str:
        if changed is None:
            return "its settings are in the metadata of outcomes.parquet"
        return _assignments(changed) or "default settings"

    return ", ".join(f"{name} ({described(c)})" for name, c in summary["changed_settings"].items())


def caps(summary: Mapping[str, Any]) -> str:
    given = {key: value for key, value in summary["budget"].items() if value is not None}
    return ", ".join(_BUDGETS[key].format(value) for key, value in given.items()) or "none"


def other_settings(facts: Mapping[str, Any]) -> str:
    return _assignments(facts.get("changed_settings", {}))


def remarks(run: Run) -> list[str]:
    """Why targets ended as they did, and what puts successes in doubt."""
    reasons = run.outcomes.value_counts(["status", "reason"]).head()
    lines = [f"{count} {status}: {reason}" for (status, reason), count in reasons.items()]
    successes = run.successes
    if found := int(in_the_sample(successes).sum()):
        lines.append(f"{found} of the successes were found by verifying survivors.")
    changed = successes["meaning_reason"][successes["meaning_kept"].eq(False)].value_counts()
    lines += [f"{n} of the successes fail the meaning check: {why}" for why, n in changed.items()]
    if shifted := int(successes["window_shifted"].eq(True).sum()):
        lines.append(f"{shifted} of the successes moved text across the end of the model's window.")
    return lines


def _assignments(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {json.dumps(v, ensure_ascii=False)}" for key, v in settings.items())


def _survivors(outcomes: pd.DataFrame) -> dict[str, Any]:
    rows = rates.survivors(outcomes)
    counted = len(rows) and rates.has_evidence(outcomes)
    return {
        "count": len(rows),
        "out_of_queries": len(rates.out_of_queries(outcomes)),
        "median_edited_texts": float(rows["edited_texts"].median()) if counted else None,
    }


def _rates(outcomes: pd.DataFrame) -> dict[str, Any]:
    return {
        "clean_accuracy": rates.clean_accuracy(outcomes).plain(),
        "accuracy_under_attack": rates.accuracy_under_attack(outcomes).plain(),
        "success": rates.success_rate(outcomes).plain(),
    }


def _of_run(run: Run) -> dict[str, Any]:
    figures = {
        key: {suffix.strip("_") or "value": number for suffix, number in cell.numbers.items()}
        for key, cell in run.cells().items()
    }
    total = len(rates.first_right(run.outcomes))

    def curve(column: str) -> list[dict[str, Any]]:
        reached = run.successes[column].value_counts().sort_index().cumsum()
        return [{"at_most": int(k), **Rate(int(n), total).plain()} for k, n in reached.items()]

    return {
        **figures,
        "success_by_edits": curve("edit_distance"),
        "success_by_queries": curve("queries"),
        "seconds": run.about["seconds"],
        "remarks": remarks(run),
    }


def _by_edit_kind(run: Run) -> dict[str, Any]:
    """As if only the successes that used the kind counted."""
    counts = Counter(kind for kinds in run.successes["edit_kinds"] for kind in kinds)
    success, held = rates.success_rate(run.outcomes), rates.accuracy_under_attack(run.outcomes)
    return {
        kind: {
            "success": Rate(count, success.total).plain(),
            "accuracy_under_attack": Rate(held.count + success.count - count, held.total).plain(),
        }
        for kind, count in counts.most_common()
    }


def _fragile_words(run: Run) -> list[dict[str, Any]]:
    """How many targets were broken at a word, of those first right that have it."""

    def words(text: str, spans: Sequence[Span] | set[Span]) -> set[str]:
        return {_EDGE_MARKS.sub("", text[a:b]).lower() or text[a:b] for a, b in spans}

    broken = Counter(
        word
        for text, edits in zip(run.successes["text"], run.successes["edits"], strict=True)
        for word in words(text, changed_chunks(text, [Edit(**edit) for edit in edits]))
    )
    seen = Counter[str]()
    # The entities of one document share its text, which is split into words only once.
    for text, targets in Counter(rates.first_right(run.outcomes)["text"]).items():
        seen.update(dict.fromkeys(words(text, chunk_spans(text)), targets))
    # The square lets a common word lead only if it breaks often when it is there.
    ranked = sorted(broken, key=lambda word: (-(broken[word] ** 2) / seen[word], word))
    ranked.sort(key=lambda word: broken[word] == 1)
    return [{"word": w, **Rate(broken[w], seen[w]).plain()} for w in ranked[:_MOST_WORDS]]
