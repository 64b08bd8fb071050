"""A verdict as JUnit XML, which CI services show as a list of tests."""

from collections import Counter
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from subvert.gating.rules import Decision
from subvert.gating.verdict import COLUMNS, Check, Verdict
from subvert.text import show_invisible

SUITE = "subvert gate"
_TAGS = {Decision.REGRESSION: "failure", Decision.INCONCLUSIVE: "error"}


class _TestCase(NamedTuple):
    name: str
    decision: Decision
    lines: list[str]


def junit(verdict: Verdict) -> str:
    cases = [_test_case(check) for check in verdict.checks]
    cases = cases or [_TestCase("The gate", verdict.decision, verdict.notes)]
    counts = Counter(case.decision for case in cases)
    totals = {f"{tag}s": str(counts[decision]) for decision, tag in _TAGS.items()}
    totals |= {"tests": str(len(cases)), "time": f"{verdict.seconds:.3f}"}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name=SUITE, skipped="0")
    share = f"{verdict.seconds / len(cases):.3f}"  # the checks share the attacks that took the time
    for name, decision, lines in cases:
        case = SubElement(suite, "testcase", classname=SUITE, name=show_invisible(name), time=share)
        shown = [show_invisible(line) for line in lines]
        # Some services show only the attribute `message`, and GitLab only the element's text.
        if decision in _TAGS:
            details = SubElement(case, _TAGS[decision], type=decision, message="; ".join(shown))
        else:
            details = SubElement(case, "system-out")
        details.text = "\n".join(shown)
    SubElement(suite, "system-out").text = "\n".join(map(show_invisible, verdict.notes))
    indent(root)
    return tostring(root, "unicode") + "\n"


def _test_case(check: Check) -> _TestCase:
    cells = zip(COLUMNS[2:], check.row()[2:], strict=True)
    lines = [f"{heading}: {cell}" for heading, cell in cells if cell]
    if check.reason:
        lines.append(check.reason)
    name = check.name
    if check.floor is not None:
        name += ", against a floor"
    elif check.baseline is not None:
        name += ", against the baseline"
    return _TestCase(name, check.decision, lines)
