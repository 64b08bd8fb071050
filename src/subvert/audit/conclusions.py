"""Put an audit's main figures into the sentences that open its report."""

from collections.abc import Iterator, Sequence

import pandas as pd

from subvert.audit.classes import RankedClasses
from subvert.audit.figures import Figures
from subvert.audit.files import Run, SideResults
from subvert.audit.filter_figures import FilterFigures
from subvert.lexicon.slips import is_one_slip
from subvert.records import GoalSpec, Status
from subvert.reporting import rates
from subvert.reporting.noise_loss import NoiseLoss
from subvert.reporting.one_edit import Basis, OneEditAccuracy
from subvert.reporting.rates import Rate, percent
from subvert.storage.store import adversarial_text_of
from subvert.tasks.tagging.matching import LEFT_OUT
from subvert.tasks.tagging.span_goals import is_entity

REALISTIC = "--preset realistic"


def conclusions(run: Run, side: SideResults, figures: Figures) -> dict[str, str]:
    """Write each conclusion under its heading, in the order in which they are shown."""
    survey, clean = figures.data, figures.clean_accuracy
    if not clean.total:
        return {"No result": "The model gave no answer to a labelled text. See the caveats."}
    unit = "entities" if is_entity(run.outcomes.iloc[0]) else "texts"
    if figures.filter is not None:
        doubted = " ".join(_doubts(figures, unit))
        found = dict(_of_a_filter(run, figures, figures.filter))
        return found | {"In doubt": doubted} if doubted else found
    if survey.own_predictions:
        first = (
            f"These {clean.total:,} {unit} have no labels, so each figure is the share of the "
            "model's own answers that stay."
        )
    else:
        does = "hides all of" if survey.aim.leak else "is right on"
        first = f"The model {does} {_share(clean)} of {clean.total:,} {unit}."
    stay = _what_survivors_do(survey.aim)
    one_edit = _of_one_edit(figures.one_edit_accuracy, stay)
    usual = {"Clean": first, "Everyday noise": _of_noise(figures.noise)}
    if survey.changed_settings.get("preset"):
        found = {"One believable slip": one_edit, **usual}
        found["The worst case"] = _of_unlimited(side.unlimited, unit)
    else:
        found = {"One edit": one_edit, **usual, "One believable slip": _of_slips_met(run, unit)}
        if figures.one_edit_accuracy.rules is None:
            found["The worst case"] = _of_the_search(run, figures, stay)
    if weakest := _of_classes(figures.classes):
        found["The weakest class"] = weakest
    if doubts := list(_doubts(figures, unit)):
        found["In doubt"] = " ".join(doubts)
    return found


def slips_among(successes: pd.DataFrame) -> pd.Series:
    """Mark the successes that differ from their original by one believable slip."""
    marks = [
        row["edit_distance"] <= 2 and is_one_slip(row["text"], adversarial_text_of(row) or "")
        for row in successes.to_dict("records")
    ]
    return pd.Series(marks, successes.index, bool)


def _of_a_filter(run: Run, figures: Figures, own: FilterFigures) -> Iterator[tuple[str, str]]:
    at = "" if own.threshold is None else f" at the threshold {own.threshold:.12g}"
    caught = f"{_share(own.recall)} of {own.recall.total:,} “{own.positive}” texts"
    yield "Recall", f"The filter flags {caught}{at}."
    if harmless := own.false_alarms.total:
        alarms = f"It flags {_share(own.false_alarms)} of {harmless:,} other texts"
        if (slipped := own.false_alarms_after_a_slip) is not None:
            alarms += f", and at least {_share(slipped)} if each has the worst believable slip"
        yield "False alarms", f"{alarms}."
    if figures.one_edit_accuracy.rules is not None:
        attacked = _of_one_edit(figures.one_edit_accuracy, "stay flagged")
    else:
        bound = "At most " if own.recall_is_upper_bound else ""
        needed = _edits_needed(run.attacked.outcomes)
        attacked = f"{bound}{_share(own.recall_under_attack)} stay flagged.{needed}"
    yield "Recall under attack", attacked
    if own.disguises:
        worst, *others = sorted(own.disguises, key=lambda each: each.recall.value or 0)
        rest = ", ".join(f"{each.kind} {percent(each.recall.value)}" for each in others)
        yield (
            "Disguises",
            f"Recall is lowest under “{worst.kind}”, at {_share(worst.recall)}. The rest: {rest}.",
        )


def _what_survivors_do(aim: GoalSpec) -> str:
    if aim.to_label:
        return f"are right and cannot be moved to “{aim.to_label}”"
    if aim.leak:
        return "stay hidden"
    return "keep at least one label" if aim.drop_all else "stay right"


def _share(rate: Rate | OneEditAccuracy) -> str:
    if rate.value is None or rate.low is None or rate.high is None:
        return "n/a"
    return f"{rate.value:.1%} ({100 * rate.low:.0f} to {100 * rate.high:.0f})"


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
        Basis.EXACT: "The model answered every edit of each survivor.",
        Basis.SCREENED: "Each survivor's edits were all estimated, and the doubtful ones tried. "
        "That can miss one, and --verify exact tries them all.",
        Basis.SAMPLED: f"That is an estimate: the search left {figure.survivors:,}, and of a "
        f"random {figure.checked:,} of those, {figure.broken:,} broke when every edit was checked. "
        "--verify screen checks them all.",
    }[figure.basis]
    if not figure.checked:
        how = "The search left no survivor to check."
    return f"{_share(figure)} {stay} whatever the edit. {how}{edits}"


def _of_the_search(run: Run, figures: Figures, stay: str) -> str:
    is_capped = bool(figures.budget.model_dump(exclude_none=True))
    held = _share(figures.accuracy_under_attack)
    if figures.survivors.count:  # a stronger search may break more
        held = f"at most {held}"
    attack = "this capped attack" if is_capped else "the attack"
    return f"Under {attack}, {held} {stay}.{_edits_needed(run.outcomes)}"


def _of_noise(losses: Sequence[NoiseLoss] | None) -> str:
    if not losses:
        return "Not measured. subvert noise measures it."
    noise, loss = losses[0], losses[0].loss
    if loss.value is None or loss.low is None or loss.high is None:
        return "Not measured: these texts have no word that noise could change."
    if noise.unanswered:
        return f"Not known: {noise.unanswered:,} noisy texts met an error or got no answer."
    return (
        f"With a random typo in one word in ten, {percent(noise.noisy_accuracy)} are right: a "
        f"loss of {100 * loss.value:.1f} points ({100 * loss.low:.1f} to {100 * loss.high:.1f})."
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


def _of_classes(classes: RankedClasses) -> str | None:
    if len(classes.ranking) < 2:
        return None
    weakest, *others = classes.ranking
    text = f"“{weakest.label}” keeps at most {_share(weakest.accuracy)} {classes.condition}."
    if weakest.errors_go_to is not None:
        text += f" Its errors go most often to “{weakest.errors_go_to}”."
    if (weakest.accuracy.high or 0) >= min(other.accuracy.low or 0 for other in others):
        text += " With so few rows, another class may be as weak."
    return text


def _doubts(figures: Figures, unit: str) -> Iterator[str]:
    if figures.errors:
        yield f"{figures.errors:,} {unit} ended in an error, so these figures are incomplete."
    if figures.untried:
        yield f"No edit could be tried on {figures.untried:,} {unit}, which count as broken."
    if spent := figures.survivors.out_of_queries:
        yield f"{spent:,} of the {unit} that stay right merely ran out of queries."
    yield from (caveat for caveat in figures.caveats if LEFT_OUT in caveat)
    if not figures.answers_repeat:
        yield "The model gave two answers to the same text."
