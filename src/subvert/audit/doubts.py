"""Find the signs in an audit's outcomes that its rates should not be taken at face value."""

import pandas as pd

from subvert.attacks.catalogue import DEFAULT_FOR_LABELS
from subvert.audit.metadata import Survey
from subvert.errors import listing
from subvert.records import NOT_VERIFIED, Status
from subvert.reporting import rates
from subvert.reporting.rates import UNCOUNTED


def unknown_answers(outcomes: pd.DataFrame, survey: Survey) -> pd.Series:
    """Give each outcome's adversarial answer if it is not a known label, and null otherwise."""
    answers, known = outcomes["adversarial_prediction"], survey.known_labels
    return answers.where(answers.notna() & ~answers.isin(known or ()) & (known is not None))


def doubts(outcomes: pd.DataFrame, attacked: pd.DataFrame, survey: Survey) -> list[str]:
    """Write a caveat for each sign that is present. `attacked` omits a filter's harmless rows."""
    caveats = []
    if not rates.has_evidence(outcomes):
        caveats.append(UNCOUNTED)
    if len(untried := rates.untried(attacked)):
        caveats.append(
            f"No edit could be tried on {len(untried)} of the {len(rates.first_right(attacked))} "
            "targets that the model got right. They do not count as robust, and they lower the "
            f"success rate. The commonest reason: {untried['reason'].mode()[0]}."
        )
    if cut_short := len(rates.out_of_queries(attacked)):
        caveats.append(
            f"{cut_short} of the {rates.count_status(attacked, Status.FAILED)} survivors merely "
            "ran out of queries. A larger --max-queries may break them."
        )
    reasons = rates.survivors(outcomes)["reason"].dropna().astype(str)
    if len(stopped := reasons[reasons.str.startswith(NOT_VERIFIED)]):
        caveats.append(
            f"{len(stopped)} of the survivors are not verified, because an edited text met an "
            f"error. The commonest: {stopped.mode()[0].removeprefix(NOT_VERIFIED)}"
        )
    diagnostics = rates.survivors(outcomes).get("diagnostics", ())
    if partly_tried := sum("words_left_out" in dict(pairs or ()) for pairs in diagnostics):
        caveats.append(
            f"{partly_tried} of the survivors are so long that the attack left some of their words "
            f"untried. Split long texts, or add {DEFAULT_FOR_LABELS}, which "
            "edits all of a text."
        )
    if len(unknown := unknown_answers(outcomes, survey).dropna()):
        caveats.append(
            f"{len(unknown)} of the successes rest on an answer that is not a label of the data: "
            f"{listing(unknown.unique(), 3)}. If that is an error message, they are not real. "
            "Name the true labels with `labels`, and any other answer becomes an error."
        )
    unanswered = (outcomes["status"] == Status.ERROR.value) & outcomes["prediction"].isna()
    if len(errors := outcomes["reason"][unanswered]):
        effect = "They count as wrong" if rates.labelled_count(outcomes) else "There is no accuracy"
        caveats.append(
            f"The model gave no answer for {len(errors)} of {len(outcomes)} clean texts. {effect}. "
            f"The commonest error: {errors.mode()[0]}"
        )
    return caveats
