"""A verdict as JUnit XML, which CI services show as a list of tests."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from subvert.gating.verdict import Decision, Verdict
from subvert.text import show_invisible

SUITE = "subvert gate"
_TAGS = {Decision.REGRESSION: "failure", Decision.INCONCLUSIVE: "error"}


def junit(verdict: Verdict) -> str:
    cases: list[tuple[Decision, str, str]] = []
    for check in verdict.checks:
        name, _, *figures = check.row()
        against = "a floor" if getattr(check, "floor", None) is not None else "the baseline"
        cases.append(
            (check.decision, f"{name}, against {against}", "; ".join(filter(None, figures)))
        )
    cases = cases or [(verdict.decision, "The gate", " ".join(verdict.notes))]
    counts = {
        f"{tag}s": str(sum(case[0] is decision for case in cases))
        for decision, tag in _TAGS.items()
    }
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", counts, name=SUITE, tests=str(len(cases)))
    for decision, name, message in cases:
        case = SubElement(suite, "testcase", classname=SUITE, name=show_invisible(name))
        if decision in _TAGS:
            SubElement(case, _TAGS[decision], type=decision.value, message=show_invisible(message))
    SubElement(suite, "system-out").text = "\n".join(map(show_invisible, verdict.notes))
    indent(root)
    return tostring(root, "unicode") + "\n"
