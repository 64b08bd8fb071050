"""The figures of an audit as typed records, and how each is computed from the outcomes."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import regex

from subvert.audit.classes import RankedClasses, ranked_classes
from subvert.audit.doubts import doubts
from subvert.audit.files import Run, SideResults, one_edit_accuracy
from subvert.audit.filter_figures import FilterFigures, filter_figures
from subvert.audit.metadata import AuditMetadata, Survey
from subvert.records import Span, Status
from subvert.reporting import rates
from subvert.reporting.noise_loss import NoiseLoss, losses
from subvert.reporting.one_edit import OneEditAccuracy, in_the_sample
from subvert.reporting.rates import Rate
from subvert.settings.run import Budget
from subvert.storage.frames import records_of
from subvert.storage.metadata import ModelRecord
from subvert.storage.store import edits_of
from subvert.text import changed_chunks, chunk_spans

_MAX_WORDS = 25
_ENDINGS = {Status.FAILED.value: "survived", Status.ERROR.value: "ended in an error"}
_EDGE_PUNCTUATION = regex.compile(r"^\p{P}+|\p{P}+$")


@dataclass(frozen=True)
class Survivors:
    count: int
    out_of_queries: int
    median_edited_texts: float | None


@dataclass(frozen=True)
class LabelRates:
    clean_accuracy: Rate
    accuracy_under_attack: Rate
    success: Rate


@dataclass(frozen=True)
class EditKindRates:
    """The rates that would hold if only the successes that used one kind of edit counted."""

    success: Rate
    accuracy_under_attack: Rate


@dataclass(frozen=True)
class CurvePoint(Rate):
    """The success rate within `at_most` edits or queries."""

    at_most: int

    def plain(self) -> dict[str, Any]:
        return {"at_most": self.at_most, **super().plain()}


@dataclass(frozen=True)
class FragileWord(Rate):
    """The share of the correctly answered targets with this word that an edit to it broke."""

    word: str

    def plain(self) -> dict[str, Any]:
        return {"word": self.word, **super().plain()}


@dataclass(frozen=True)
class RunFigures:
    """The figures of one attack, or of the worst case over several."""

    # By column of the terminal's table: `value`, and any of `low`, `high`, `count` and `total`.
    # Plug-in metrics add columns, so these cannot be fields.
    columns: Mapping[str, Mapping[str, float | None]]
    success_by_edits: Sequence[CurvePoint]
    success_by_queries: Sequence[CurvePoint]
    seconds: float
    remarks: Sequence[str]

    def plain(self) -> dict[str, Any]:
        return {**self.columns, **{k: v for k, v in vars(self).items() if k != "columns"}}


@dataclass(frozen=True)
class Figures:
    """All that an audit measured. With several attacks, the rates are of their worst case."""

    model: ModelRecord
    data: Survey
    budget: Budget
    clean_accuracy: Rate
    accuracy_under_attack: Rate
    success: Rate
    one_edit_accuracy: OneEditAccuracy
    errors: int
    skipped: int
    untried: int
    survivors: Survivors
    answers_repeat: bool
    changed_settings: Mapping[str, Mapping[str, Any] | None]  # by attack
    truncated: int
    calls: int | None
    attacks: Mapping[str, RunFigures]
    by_label: Mapping[str, LabelRates]
    by_edit_kind: Mapping[str, EditKindRates]
    fragile_words: Sequence[FragileWord]
    caveats: Sequence[str]
    versions: Mapping[str, str]
    noise: Sequence[NoiseLoss] | None
    classes: RankedClasses
    filter: FilterFigures | None


def audit_figures(
    runs: Sequence[Run], metadata: AuditMetadata, side: SideResults, caveats: Sequence[str] = ()
) -> Figures:
    """Compute the figures. `caveats` are listed after those that the audit itself stores."""
    whole, outcomes, survey = runs[-1], runs[-1].outcomes, metadata.survey
    attacked = whole.attacked.outcomes
    of_attacks = [caveat for run in runs for caveat in run.record.caveats]
    caveats = [*doubts(outcomes, attacked, survey), *survey.caveats, *of_attacks, *caveats]
    return Figures(
        model=metadata.victim,
        data=survey,
        budget=runs[0].record.budget,
        clean_accuracy=rates.clean_accuracy(outcomes),
        accuracy_under_attack=rates.accuracy_under_attack(attacked),
        success=rates.success_rate(attacked),
        one_edit_accuracy=one_edit_accuracy(whole, metadata),
        errors=rates.count_status(outcomes, Status.ERROR),
        skipped=rates.count_status(attacked, Status.SKIPPED),
        untried=len(rates.untried(attacked)),
        survivors=_survivors(attacked),
        answers_repeat=all(run.record.answers_repeat for run in runs),
        changed_settings={name: a.changed_settings for name, a in metadata.attacks.items()},
        truncated=int(outcomes["truncated"].sum()),
        calls=metadata.calls,
        attacks={run.name: _run_figures(run) for run in runs},
        by_label={str(label): _label_rates(rows) for label, rows in attacked.groupby("label")},
        by_edit_kind=_by_edit_kind(whole.attacked),
        fragile_words=_fragile_words(whole.attacked),
        caveats=list(dict.fromkeys(caveats)),
        versions=metadata.versions,
        noise=None if side.noise is None else losses(side.noise),
        classes=ranked_classes(attacked),
        filter=filter_figures(whole, metadata, side),
    )


def _survivors(outcomes: pd.DataFrame) -> Survivors:
    rows = rates.survivors(outcomes)
    is_counted = len(rows) and rates.has_evidence(outcomes)
    median = float(rows["edited_texts"].median()) if is_counted else None
    return Survivors(len(rows), len(rates.out_of_queries(outcomes)), median)


def _label_rates(outcomes: pd.DataFrame) -> LabelRates:
    return LabelRates(
        clean_accuracy=rates.clean_accuracy(outcomes),
        accuracy_under_attack=rates.accuracy_under_attack(outcomes),
        success=rates.success_rate(outcomes),
    )


def _run_figures(run: Run) -> RunFigures:
    columns = {
        key: {suffix.strip("_") or "value": number for suffix, number in cell.numbers.items()}
        for key, cell in run.cells.items()
    }
    attacked = run.attacked
    total = len(rates.first_right(attacked.outcomes))

    def curve(column: str) -> list[CurvePoint]:
        reached = attacked.successes[column].value_counts().sort_index().cumsum()
        return [CurvePoint(int(count), total, int(limit)) for limit, count in reached.items()]

    return RunFigures(
        columns, curve("edit_distance"), curve("queries"), run.record.seconds, _remarks(attacked)
    )


def _remarks(run: Run) -> list[str]:
    """Say why targets ended as they did, and what puts some successes in doubt."""
    reasons = run.outcomes.value_counts(["status", "reason"]).head()
    lines = [
        f"{count} {_ENDINGS.get(status, status)}: {reason}"
        for (status, reason), count in reasons.items()
    ]
    successes = run.successes
    if by_verification := int(in_the_sample(successes).sum()):
        lines.append(f"{by_verification} of the successes were found by verifying survivors.")
    changed = successes["meaning_reason"][successes["meaning_kept"].eq(False)].value_counts()
    lines += [f"{n} of the successes fail the meaning check: {why}" for why, n in changed.items()]
    if shifted := int(successes["window_shifted"].eq(True).sum()):
        lines.append(f"{shifted} of the successes moved text across the end of the model's window.")
    return lines


def _by_edit_kind(run: Run) -> dict[str, EditKindRates]:
    counts = Counter(kind for kinds in run.successes["edit_kinds"] for kind in kinds)
    success, held = rates.success_rate(run.outcomes), rates.accuracy_under_attack(run.outcomes)
    return {
        kind: EditKindRates(
            success=Rate(count, success.total),
            accuracy_under_attack=Rate(held.count + success.count - count, held.total),
        )
        for kind, count in counts.most_common()
    }


def _fragile_words(run: Run) -> list[FragileWord]:
    """Rank the words at which edits most often broke a target."""

    def words(text: str, spans: Collection[Span]) -> set[str]:
        return {_EDGE_PUNCTUATION.sub("", text[a:b]).lower() or text[a:b] for a, b in spans}

    broken = Counter(
        word
        for row in records_of(run.successes[["text", "edits"]])
        for word in words(row["text"], changed_chunks(row["text"], edits_of(row)))
    )
    seen = Counter[str]()
    # The entities of one document share its text, which is split into words only once.
    for text, targets in Counter(rates.first_right(run.outcomes)["text"]).items():
        seen.update(dict.fromkeys(words(text, chunk_spans(text)), targets))
    # Rank by count times share, so that a common word leads only if it often breaks when present.
    ranked = sorted(broken, key=lambda word: (-(broken[word] ** 2) / seen[word], word))
    ranked.sort(key=lambda word: broken[word] == 1)
    return [FragileWord(broken[word], seen[word], word) for word in ranked[:_MAX_WORDS]]
