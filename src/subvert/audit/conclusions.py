"""An audit's figures as sentences: what the model's owner asks first."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from subvert.audit.files import Run, SideResults
from subvert.lexicon.slips import is_one_slip
from subvert.records import Status
from subvert.reporting import rates
from subvert.reporting.noise_loss import percent
from subvert.reporting.one_edit import Basis, OneEditAccuracy
from subvert.reporting.rates import Rate
from subvert.tasks.tagging.matching import LEFT_OUT

REALISTIC = "--preset realistic"


def conclusions(run: Run, side: SideResults, summary: Mapping[str, Any]) -> dict[str, str]:
    """By heading."""
    facts, clean = summary["data"], summary["clean_accuracy"]
    unit = "entities" if run.outcomes["token_start"].notna().any() else "texts"
    if not clean["total"]:
        return {"No result": "The model gave no answer to a labelled text. See the caveats."}
    if facts.get("own_predictions"):
        first = (
            f"These {clean['total']:,} {unit} have no labels, so each figure is the share of the "
            "model's own answers that stay."
        )
    else:
        does = "hides all of" if facts.get("aim", {}).get("leak") else "is right on"
        first = f"The model {does} {_share(clean)} of {clean['total']:,} {unit}."
    aim = facts.get("aim", {})
    stay = "keep at least one label" if aim.get("drop_all") else "stay right"
    stay = "stay hidden" if aim.get("leak") else stay
    stay = f"are right and cannot be moved to “{aim['to_label']}”" if aim.get("to_label") else stay
    one_edit = _of_one_edit(OneEditAccuracy(**summary["one_edit_accuracy"]), stay)
    usual = {"Clean": first, "Everyday noise": _of_noise(summary["noise"])}
    if is_realistic(summary):
        found = {"One believable slip": one_edit, **usual}
        found["The worst case"] = _of_unlimited(side.unlimited, unit)
    else:
        found = {"One edit": one_edit, **usual, "One believable slip": _of_slips_met(run, unit)}
        if summary["one_edit_accuracy"]["rules"] is None:
            found["The worst case"] = _of_the_search(run, summary, stay)
    if weakest := _of_classes(summary["classes"]):
        found["The weakest class"] = weakest
    if doubts := list(_doubts(summary, unit)):
        found["In doubt"] = " ".join(doubts)
    return found


def is_realistic(summary: Mapping[str, Any]) -> bool:
    return bool(summary["data"].get("changed_settings", {}).get("preset"))


def slips_among(successes: pd.DataFrame) -> pd.Series:
    pairs = zip(
        successes["text"], successes["adversarial_text"], successes["edit_distance"], strict=True
    )
    return pd.Series([n <= 2 and is_one_slip(a, b) for a, b, n in pairs], successes.index, bool)


def _share(rate: Mapping[str, Any]) -> str:
    return f"{rate['value']:.1%} ({100 * rate['low']:.0f} to {100 * rate['high']:.0f})"


def _of_one_edit(figure: OneEditAccuracy, stay: str) -> str:
    if figure.rules is None and figure.basis == Basis.UPPER_BOUND:
        return f"At most {figure.value:.1%} {stay}. For the true figure, add --max-edits 1."
    edits = f" An edit is {figure.rules}." if figure.rules else ""
    if figure.basis == Basis.UPPER_BOUND:
        return (
            f"At most {figure.value:.1%} {stay}, since not all the survivors could be checked. "
            f"With no cap on queries or calls, --verify screen checks them all.{edits}"
        )
    how = {
        Basis.EXACT: "The model answered every edit of each.",
        Basis.SCREENED: "Every edit of each was estimated, and the doubtful ones were tried.",
        Basis.SAMPLED: f"That is an estimate: the search left {figure.survivors:,}, and of a "
        f"random {figure.checked:,} of those, {figure.broken:,} broke when every edit was checked. "
        "--verify screen checks them all.",
    }[figure.basis]
    if not figure.checked:
        how = "The search left no survivor to check."
    return f"{_share(figure.plain())} {stay} whatever the edit. {how}{edits}"


def _of_the_search(run: Run, summary: Mapping[str, Any], stay: str) -> str:
    is_capped = any(value is not None for value in summary["budget"].values())
    held = _share(summary["accuracy_under_attack"])
    if summary["survivors"]["count"]:  # a stronger search may break more
        held = f"at most {held}"
    attack = "this capped attack" if is_capped else "the attack"
    return f"Under {attack}, {held} {stay}.{_edits_needed(run.outcomes)}"


def _of_noise(figures: list[dict[str, Any]] | None) -> str:
    if not figures:
        return "Not measured. subvert noise measures it."
    loss = (own := figures[0])["loss"]
    if loss["value"] is None:
        return "Not measured: these texts have no word that noise could change."
    if own["unanswered"]:
        return f"Not known: {own['unanswered']:,} noisy texts met an error or got no answer."
    value, low, high = (100 * loss[key] for key in ("value", "low", "high"))
    return (
        f"With a random typo in one word in ten, {percent(own['noisy_accuracy'])} are right: a "
        f"loss of {value:.1f} points ({low:.1f} to {high:.1f})."
    )


def _of_slips_met(run: Run, unit: str) -> str:
    count = int(slips_among(run.successes).sum())
    return (
        f"Not searched for; add {REALISTIC}. Of the {unit} that broke, {count:,} happened to break "
        "by one."
    )


def _of_unlimited(outcomes: pd.DataFrame | None, unit: str) -> str:
    if outcomes is None:
        return f"Not measured. Without {REALISTIC}, the attack may make any edits."
    if outcomes.empty:
        return "One slip was enough for all."
    broken = Rate(rates.count_status(outcomes, Status.SUCCESS), len(outcomes))
    return (
        f"With any edits allowed, the attack broke {broken.count} of {broken.total} sampled {unit} "
        f"that no slip had broken.{_edits_needed(outcomes)}"
    )


def _edits_needed(outcomes: pd.DataFrame) -> str:
    if (distances := outcomes["edit_distance"].dropna()).empty:
        return ""
    half = int(distances.quantile(0.5, interpolation="lower"))
    changed = "one character" if half == 1 else f"at most {half} characters"
    return f" At least half of its successes change {changed}."


def _of_classes(classes: Mapping[str, Any]) -> str | None:
    if len(classes["ranking"]) < 2:
        return None
    weakest, *others = classes["ranking"]
    is_clear = all(weakest["accuracy"]["high"] < other["accuracy"]["low"] for other in others)
    taker = weakest["errors_go_to"]
    return (
        f"“{weakest['label']}” keeps at most {_share(weakest['accuracy'])} {class_figure(classes)}."
        + f" Its errors go most often to “{taker}”." * (taker is not None)
        + " With so few rows, another class may be as weak." * (not is_clear)
    )


def class_figure(classes: Mapping[str, Any]) -> str:
    edits = classes["within_edits"]
    if edits is None:
        return "under attack"
    return "under one edit" if edits == 1 else f"under {edits} edits"


def _doubts(summary: Mapping[str, Any], unit: str) -> Iterator[str]:
    if summary["errors"]:
        yield f"{summary['errors']:,} {unit} ended in an error, so these figures are incomplete."
    if summary["untried"]:
        yield f"No edit could be tried on {summary['untried']:,} {unit}, which count as broken."
    if spent := summary["survivors"]["out_of_queries"]:
        yield f"{spent:,} of the {unit} that stay right merely ran out of queries."
    yield from (caveat for caveat in summary["caveats"] if LEFT_OUT in caveat)
    if not summary["answers_repeat"]:
        yield "The model gave two answers to the same text."
