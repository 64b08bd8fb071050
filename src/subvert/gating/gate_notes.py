"""The sentences under a gate's table: what was run, and what its figures cannot show."""

from collections.abc import Iterator

from subvert.audit.result import Audit
from subvert.audit.summary import attacks_run, caps, other_settings
from subvert.gating.settings import GateSettings
from subvert.records import Status

TOO_FEW_ROWS = "These rows cannot settle it. Use more."
UNTRIED = (
    "The result depends on targets that were not really attacked, so it is no pass. Raise the cap "
    "that stopped their edits, or choose an attack that suits these texts."
)
UNKNOWN_ANSWERS = (
    "The result depends on answers of the baseline that may be error messages. If they are labels, "
    "name them all with `labels`."
)
NOTHING_TO_LOSE = (
    "The baseline withstood the attack on no target, so no candidate could do worse under attack. "
    "Add --min-accuracy-under-attack, or tighten the caps."
)


def gate_notes(candidate: Audit, baseline: Audit | None, rules: GateSettings) -> Iterator[str]:
    yield from _of_model("Candidate", candidate)
    summary = candidate.summary
    if baseline is not None:
        yield from _of_model("Baseline", baseline)
        if baseline.success_rate.count and not baseline.accuracy_under_attack.count:
            yield NOTHING_TO_LOSE
    others = other_settings(summary["data"])
    yield (
        f"Attacked with {attacks_run(summary)} on {summary['data']['targets']} targets of "
        f"{summary['data']['source']}. Goal: {summary['data']['goal']}. Caps: {caps(summary)}."
        + f" Other settings: {others}."
        * bool(others)
    )
    rule = (
        f" A change passes if its interval rules out a loss of more than {100 * rules.tolerance:g} "
        "points, or if no target was lost."
    )
    yield "Brackets hold 95% intervals." + rule * (baseline is not None)


def _of_model(role: str, audit: Audit) -> Iterator[str]:
    about, rows = audit.summary, audit.runs[-1].outcomes
    defences = "".join(f", behind {name}" for name in about["data"]["defences"])
    survivors = about["survivors"]
    typical = f", after a median of {survivors['median_edited_texts'] or 0:g} edited texts"
    yield (
        f"{role}: {about['model']['name']} ({about['model']['fingerprint']}){defences}. "
        f"Errors: {about['errors']}. Skipped: {about['skipped']}. "
        f"Not attacked: {about['untried']}. "
        f"Survivors: {survivors['count']}{typical * bool(survivors['count'])}."
    )
    if about["errors"]:
        reason = rows["reason"][rows["status"] == Status.ERROR.value].mode()[0]
        yield f"A run with errors cannot pass. The commonest: {reason}"
    yield from (f"{role}: {caveat}" for caveat in about["caveats"])
