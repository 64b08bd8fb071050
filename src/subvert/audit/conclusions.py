"""Put an audit's main figures into the sentences that open its report."""

from collections.abc import Iterator

import pandas as pd

from subvert.audit.describing import attacks_run, caps
from subvert.audit.figures import Figures
from subvert.audit.files import Run, SideResults
from subvert.audit.filter_figures import FilterFigures
from subvert.lexicon.slips import is_one_slip
from subvert.records import Status
from subvert.reporting import rates
from subvert.reporting.one_edit import Basis, OneEditAccuracy
from subvert.reporting.rates import Rate, percent
from subvert.storage.store import adversarial_text_of
from subvert.tasks.tagging.span_goals import is_entity

# The report shows these conclusions as tables, and only the terminal prints their sentences.
RECALL, FALSE_ALARMS, DISGUISES = "Recall", "False alarms", "Disguises"
WEAKEST_CLASS = "The weakest class"
SHOWN_AS_TABLES = {RECALL, FALSE_ALARMS, DISGUISES, WEAKEST_CLASS}
_NOT_VERIFIED = "The figure is an upper bound, since a stronger search may break more."
_NO_SURVIVOR = "No survivor is left to verify."


def conclusions(run: Run, side: SideResults, figures: Figures) -> dict[str, str]:
    """Write each conclusion under its heading. The first is the headline."""
    if not figures.clean_accuracy.total:
        return {"No result": "The model gave no answer to a labelled text. See the caveats."}
    unit = "entities" if is_entity(run.outcomes.iloc[0]) else "texts"
    headline = _headline(run, figures, unit)
    if figures.filter is not None:
        return {"Recall under attack": headline, **dict(_of_a_filter(figures.filter))}
    if figures.data.changed_settings.get("preset"):
        opening = {"One believable slip": headline}
    elif figures.one_edit_accuracy.rules is not None:
        opening = {"One edit": headline}
    else:
        opening = {"Under attack": headline, "One edit": _of_single_edits_met(run, figures)}
    sentences = {
        **opening,
        "Clean": _of_clean(figures, unit),
        "Everyday noise": _of_noise(figures),
        "With no cap": _of_unlimited(side.unlimited, unit),
        WEAKEST_CLASS: _of_classes(figures),
    }
    return {heading: sentence for heading, sentence in sentences.items() if sentence}


def slips_among(successes: pd.DataFrame) -> pd.Series:
    """Mark the successes that differ from their original by one believable slip."""
    marks = [
        row["edit_distance"] <= 2 and is_one_slip(row["text"], adversarial_text_of(row) or "")
        for row in successes.to_dict("records")
    ]
    return pd.Series(marks, successes.index, bool)


def _headline(run: Run, figures: Figures, unit: str) -> str:
    """State the main figure with its cap, its rules and its basis, so that it can be quoted."""
    if figures.untried and figures.untried == figures.success.total:
        return f"There is no figure, since no edit could be tried on any of the {unit}."
    figure, held = figures.one_edit_accuracy, figures.accuracy_under_attack
    labels = figures.data.changed_settings.get("from_label", ())
    if figures.filter is not None:
        labels = [figures.filter.positive]
    named = " or ".join(f"“{label}”" for label in labels)
    outcome = " ".join(filter(None, (f"of {held.total:,}", named, unit, _how_they_hold(figures))))
    if defences := figures.data.defences:
        outcome += f" behind the {' and '.join(defences)} defence{'s' if defences[1:] else ''}"
    if figure.rules is not None:
        is_bound = figure.basis == Basis.UPPER_BOUND
        share = f"at most {percent(figure.value)}" if is_bound else _share(figure)
        is_slip = figures.data.changed_settings.get("preset")
        cap, one = ("slip", "The only edit allowed") if is_slip else ("edit", "An edit")
        text = f"Under any one {cap}, {share} {outcome}. {one} is {figure.rules}. {_basis(figure)}"
    else:
        is_bound, cap = bool(figures.survivors.count), caps(figures)
        text = (
            f"Attacked by {attacks_run(figures)} with "
            f"{'no cap' if cap == 'none' else f'a cap of {cap}'}, "
            f"{'at most ' if is_bound else ''}{_share(held)} {outcome}. "
            f"{_NOT_VERIFIED if is_bound else _NO_SURVIVOR}{_edits_needed(run.attacked.outcomes)}"
        )
    if figures.untried:
        text += (
            f" The truth may be higher, since {figures.untried:,} {unit} count as broken though no "
            "edit could be tried on them."
        )
    if figures.errors:
        text += f" The figure is incomplete, since {figures.errors:,} {unit} ended in an error."
    return text


def _how_they_hold(figures: Figures) -> str:
    aim = figures.data.aim
    if figures.filter is not None:
        threshold = figures.filter.threshold
        return "stay flagged" + ("" if threshold is None else f" at the threshold {threshold:.12g}")
    if aim.to_label:
        return f"are right and cannot be moved to “{aim.to_label}”"
    if aim.first_tag:
        return "keep their first tag"
    return "keep at least one label" if aim.drop_all else _how_they_stay(figures)


def _how_they_stay(figures: Figures) -> str:
    if figures.data.aim.leak:
        return "stay hidden"
    return "keep the model's own answer" if figures.data.own_predictions else "stay right"


def _basis(figure: OneEditAccuracy) -> str:
    if figure.basis == Basis.UPPER_BOUND:
        return (
            "The figure is an upper bound, since the survivors were not all verified. With no cap "
            "on queries or calls, --verify screen verifies them."
        )
    if not figure.checked:
        return _NO_SURVIVOR
    return {
        Basis.EXACT: "The figure is exact: the model answered every edit of each survivor.",
        Basis.SCREENED: "The figure is screened: every edit of each survivor was estimated, and "
        "the model answered the doubtful ones. That can miss one, which --verify exact cannot.",
        Basis.SAMPLED: f"The figure is sampled: the search left {figure.survivors:,} survivors, a "
        f"random {figure.checked:,} of them were verified, and {figure.broken:,} of those broke. "
        "--verify screen verifies them all.",
    }[figure.basis]


def _of_a_filter(figures: FilterFigures) -> Iterator[tuple[str, str]]:
    caught = f"{_share(figures.recall)} of {figures.recall.total:,} “{figures.positive}” texts"
    yield RECALL, f"Before any edit, the filter flags {caught}."
    if harmless := figures.false_alarms.total:
        alarms = f"It flags {_share(figures.false_alarms)} of {harmless:,} other texts"
        if (slipped := figures.false_alarms_after_a_slip) is not None:
            alarms += f", and at least {_share(slipped)} if each has the worst believable slip"
        yield FALSE_ALARMS, f"{alarms}."
    if figures.disguises:
        worst, *others = sorted(figures.disguises, key=lambda each: each.recall.value or 0)
        rest = ", ".join(f"{each.kind} {percent(each.recall.value)}" for each in others)
        lowest = f"Recall is lowest under “{worst.kind}”, at {_share(worst.recall)}."
        yield DISGUISES, f"{lowest} The others leave: {rest}."


def _of_single_edits_met(run: Run, figures: Figures) -> str:
    """Give the bound that a search with more edits puts on the accuracy under one."""
    distances = run.outcomes["edit_distance"].dropna()
    if not ((distances == 1).any() and (distances > 1).any()):
        return ""
    return (
        f"Under one edit, at most {percent(figures.one_edit_accuracy.value)} "
        f"{_how_they_hold(figures)}. To verify that figure, add --max-edits 1."
    )


def _of_clean(figures: Figures, unit: str) -> str | None:
    if figures.data.own_predictions:
        return None
    does = "hides" if figures.data.aim.leak else "is right on"
    return f"Before any edit, the model {does} {_share(figures.clean_accuracy)} of these {unit}."


def _of_noise(figures: Figures) -> str | None:
    if not figures.noise:
        return None
    noise = figures.noise[0]
    if noise.loss.value is None:
        return "These texts have no word that noise could change."
    if noise.unanswered:
        return f"The loss is not known, since {noise.unanswered:,} noisy texts got no answer."
    return (
        f"With a random typo in one word in ten, {percent(noise.noisy_accuracy)} "
        f"{_how_they_stay(figures)}. That is a loss of {noise.loss} points."
    )


def _of_unlimited(outcomes: pd.DataFrame | None, unit: str) -> str | None:
    if outcomes is None or outcomes.empty:
        return None
    broken = rates.count_status(outcomes, Status.SUCCESS)
    return (
        f"With any edits allowed, the attack broke {broken} of {len(outcomes)} sampled {unit} "
        f"that no slip had broken.{_edits_needed(outcomes)}"
    )


def _of_classes(figures: Figures) -> str | None:
    if len(figures.classes.ranking) < 2:
        return None
    weakest, *others = figures.classes.ranking
    if any(other.accuracy.value == weakest.accuracy.value for other in others):
        return None
    share = f"{'at most ' if weakest.accuracy.count else ''}{_share(weakest.accuracy)}"
    text = f"Of “{weakest.label}”, {share} {_how_they_stay(figures)} {figures.classes.condition}."
    if (weakest.accuracy.high or 0) >= min(other.accuracy.low or 0 for other in others):
        text += " With so few rows, another class may be as weak."
    return text


def _edits_needed(outcomes: pd.DataFrame) -> str:
    if (distances := outcomes["edit_distance"].dropna()).empty:
        return ""
    half = int(distances.quantile(0.5, interpolation="lower"))
    needed = "one edit" if half == 1 else f"{half} edits or fewer"
    return f" At least half of the successes took {needed}."


def _share(rate: Rate | OneEditAccuracy) -> str:
    if rate.value is None or rate.low is None or rate.high is None:
        return "n/a"
    return f"{rate.value:.1%} [{100 * rate.low:.1f}, {100 * rate.high:.1f}]"
