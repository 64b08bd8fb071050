"""A gate passes only on evidence: about every clean row and class, and about enough targets."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest
import tiny
import yaml
from commands import ROOT
from heads import counting, outputs, with_head

import subvert as api
from subvert import InputError


def gate(model, rows, **options):
    return api.gate(model, rows, quiet=True, **options)


def classed(**sizes):
    """Make rows whose length gives their class away, so that a model can withstand any edit."""
    classes = enumerate(sizes.items())
    return [
        (f"q{chr(97 + n // 26)}{chr(97 + n % 26)}" + "x" * 4 * k, label)
        for k, (label, size) in classes
        for n in range(size)
    ]


def by_length(rows, mistakes=()):
    """Make a function of scores that is right but for the (text, answer) pairs of `mistakes`."""
    labels, wrong = list(dict.fromkeys(label for _, label in rows)), dict(mistakes)

    def model(texts):
        said = (
            wrong.get(text) or labels[max(0, len(text) - 2) // 4 % len(labels)] for text in texts
        )
        return [{label: float(label == answer) for label in labels} for answer in said]

    return model


def calling(rows, label, answer, count=None):
    """Make a model that gives this answer to the first rows of a label."""
    return by_length(rows, [(text, answer) for text, own in rows if own == label][:count])


def always(answer, labels=("ham", "spam")):
    return lambda texts: [{label: float(label == answer) for label in labels} for _ in texts]


def failed(verdict):
    return {(c.figure, c.label) for c in verdict.checks if c.decision != "pass"}


def regressions(verdict):
    return {(c.figure, c.label) for c in verdict.checks if c.decision == "regression"}


QUICK = {"settings": {"scalpel": {"alphabet": "x", "first_tries": 1}}}
CHEAP = {"attack": "deepwordbug"}  # for many rows, none of which is verified
MAIL = classed(ham=60, spam=60)


@pytest.mark.parametrize("goal", [{"from_label": "spam"}, {"to_label": "ham"}])
@pytest.mark.parametrize("alarms", [60, 16])
def test_a_goal_does_not_hide_false_alarms(goal, alarms):
    baseline = calling(MAIL, "ham", "spam", 1)
    verdict = gate(calling(MAIL, "ham", "spam", alarms), MAIL, baseline=baseline, **goal, **QUICK)
    assert verdict.decision == "regression" and verdict.checks[0].candidate.total == 120
    assert verdict.checks[1].change.value == 0 and ("clean_precision", "spam") in regressions(
        verdict
    )


@pytest.mark.parametrize("floor", ["min_clean_accuracy", "min_accuracy_under_attack"])
def test_a_filter_that_flags_everything_clears_no_floor(floor):
    rows, options = classed(ham=12, spam=60), {"from_label": "spam", floor: 0.6, **QUICK}
    assert gate(always("spam"), rows, **options).decision == "regression"
    assert gate(by_length(rows), rows, **options)


def test_a_saved_gate_keeps_the_rows_that_its_goal_left_out(tmp_path):
    options = {"from_label": "spam", **QUICK}
    assert gate(by_length(MAIL), MAIL, min_clean_accuracy=0.9, out=tmp_path, **options)
    assert gate(always("spam"), MAIL, baseline=tmp_path, **options).decision == "regression"
    with pytest.raises(InputError, match="clean answers"):
        gate(by_length(MAIL), [("new", "ham"), *MAIL[1:]], baseline=tmp_path, **options)


def test_a_narrowed_audit_is_no_baseline_and_a_whole_one_is(tmp_path):
    options = {"max_edits": 1, "check_meaning": False, "quiet": True, **QUICK}
    api.attack(by_length(MAIL), MAIL, from_label="spam", out=tmp_path / "spam", **options)
    with pytest.raises(InputError, match="clean answers"):
        gate(always("spam"), MAIL, baseline=tmp_path / "spam", from_label="spam", **QUICK)
    function = counting(by_length(MAIL))
    audit = api.attack(function, MAIL, limit=60, out=tmp_path / "all", **options)
    assert sum(map(len, function.batches)) == audit.summary["calls"]
    assert gate(by_length(MAIL), MAIL, baseline=tmp_path / "all", limit=60, **QUICK)


def test_pairs_are_checked_on_all_rows_too():
    rows = [{"premise": "p", "hypothesis": text, "label": label} for text, label in MAIL]
    old, new = (
        lambda pairs, model=model: model([second for _, second in pairs])
        for model in (by_length(MAIL), always("spam"))
    )
    assert gate(new, rows, baseline=old, from_label="spam", **QUICK).decision == "regression"


RARE = classed(ok=240, threat=4)


@pytest.mark.parametrize("against", [{"baseline": by_length(RARE)}, {"min_clean_accuracy": 0.8}])
def test_a_lost_class_never_passes_even_if_the_sample_misses_it(against):
    options = {"limit": 60, "seed": 3, **against, **QUICK}
    verdict = gate(always("ok", ("ok", "threat")), RARE, **options)
    assert set(verdict.candidate.outcomes["label"]) == {"ok"}
    assert not verdict and ("clean_accuracy", "threat") in failed(verdict)
    assert gate(by_length(RARE), RARE, **options)


def test_a_lost_class_never_passes_on_all_rows():
    assert not gate(
        always("ok", ("ok", "threat")), RARE, baseline=by_length(RARE), max_edits=2, **CHEAP
    )


def test_a_dead_model_does_not_pass_against_itself():
    assert not gate(always("spam"), MAIL, baseline=always("spam"), limit=60, **QUICK)


def test_false_alarms_within_the_tolerance_can_still_ruin_a_rare_class():
    candidate, options = calling(RARE, "ok", "threat", 8), {"tolerance": 0.1, **CHEAP}
    verdict = gate(candidate, RARE, baseline=by_length(RARE), **options)
    assert regressions(verdict) == {("clean_precision", "threat")}


def test_a_multi_label_model_is_checked_on_the_labels_that_are_not_attacked():
    rows = classed(**{"rude": 60, "rude|threat": 10, "spam": 10})

    def model(threat):
        def scores(text):
            kind = (len(text) - 2) // 4
            return {
                "rude": 0.9 * (kind < 2),
                "threat": threat * (kind == 1),
                "spam": 0.7 * (kind == 2),
            }

        return lambda texts: list(map(scores, texts))

    options = {"baseline": model(0.8), "threshold": 0.5, "from_label": "rude", **QUICK}
    verdict = gate(model(0.1), rows, **options)
    assert verdict.decision == "regression" and ("clean_accuracy", "threat") in failed(verdict)
    assert gate(model(0.8), rows, **options)


NAMED = [
    {"text": f"Annabel saw {n} red boats", "spans": [{"start": 0, "end": 7, "label": "PER"}]}
    for n in range(60)
]


def tagging(count):
    """Make a tagger that calls so many of a text's first words PER."""

    def spans(text):
        words = list(re.finditer(r"\S+", text))[:count]
        return [{"start": word.start(), "end": word.end(), "label": "PER"} for word in words]

    return lambda texts: list(map(spans, texts))


@pytest.mark.parametrize("leak", [False, True])
@pytest.mark.parametrize(
    "against",
    [{"baseline": tagging(1)}, {"min_clean_accuracy": 0.8}, {"min_accuracy_under_attack": 0.2}],
    ids=["baseline", "clean floor", "attack floor"],
)
def test_a_tagger_that_tags_every_word_is_a_regression(against, leak):
    verdict = gate(tagging(99), NAMED, leak=leak, **against, **QUICK)
    assert regressions(verdict) == {("clean_precision", None)}
    (check,) = (check for check in verdict.checks if check.figure == "clean_precision")
    assert (check.candidate.count, check.candidate.total) == (60, 300)


def test_a_taggers_audit_serves_as_a_baseline_for_precision(tmp_path):
    api.attack(tagging(1), NAMED, max_edits=1, check_meaning=False, out=tmp_path, **QUICK)
    assert gate(tagging(1), NAMED, baseline=tmp_path, **QUICK)
    assert gate(tagging(2), NAMED, baseline=tmp_path, **QUICK).decision == "regression"


def test_the_entities_of_one_row_are_not_independent_evidence():
    spans = [{"start": 4 * n, "end": 4 * n + 3, "label": "PER"} for n in range(60)]
    rows, options = [{"text": "Ann " * 60, "spans": spans}], {"leak": True, **QUICK}
    verdict = gate(tagging(99), rows, baseline=tagging(99), min_clean_accuracy=0.5, **options)
    assert {check.decision for check in verdict.checks} == {"inconclusive"}


@pytest.mark.parametrize(
    ("count", "against"),
    [
        (1, {"baseline": always("ham")}),
        (30, {"baseline": always("ham")}),
        (1, {"min_clean_accuracy": 0.2}),
    ],
)
def test_too_few_rows_are_inconclusive(count, against):
    verdict = gate(always("ham"), MAIL[:count], **against, **QUICK)
    assert verdict.decision == "inconclusive" and "too few rows" in verdict.notes[0]


def test_nothing_against_nothing_is_inconclusive_and_something_against_nothing_passes():
    rows = [(text * 2, label) for text, label in MAIL[:60]]  # no edit makes one into another

    def brittle(texts):
        return [{"ham": float(text in dict(rows)), "spam": 0.5} for text in texts]

    verdict = gate(brittle, rows, baseline=brittle, **QUICK)
    assert (verdict.decision, verdict.checks[1].candidate.count) == ("inconclusive", 0)
    assert gate(always("ham"), rows, baseline=brittle, **QUICK)


@pytest.mark.parametrize(
    "against", [{"baseline": always("ham")}, {"min_accuracy_under_attack": 0.5}]
)
def test_survivors_that_ran_out_of_queries_are_no_evidence(against):
    verdict = gate(always("ham"), MAIL[:60], attack="zeroe", max_queries=2, **against)
    assert verdict.candidate.summary["survivors"]["out_of_queries"] == 60
    assert verdict.decision == "inconclusive" and "--max-queries" in verdict.notes[0]


def test_an_error_on_a_row_that_is_not_attacked_bars_a_pass():
    def flaky(texts):
        return 1 / 0 if MAIL[0][0] in texts else by_length(MAIL)(texts)

    verdict = gate(by_length(MAIL), MAIL, baseline=flaky, from_label="spam", **QUICK)
    assert verdict.decision == "inconclusive" and not verdict.baseline.summary["errors"]


SKEWED = classed(ham=35, spam=5)
ON_LABELS = {"attack": "zeroe", "settings": {"zeroe": {"tries": 1}}}


def saying(model):
    return lambda texts: [max(scores, key=scores.get) for scores in model(texts)]


@pytest.mark.parametrize("form", [saying, lambda model: model], ids=["labels", "scores"])
@pytest.mark.parametrize("alarms", [35, 30])
@pytest.mark.parametrize("has_baseline", [True, False])
def test_a_model_that_favours_one_answer_is_not_taken_for_a_mix_up(form, alarms, has_baseline):
    against = {"baseline": form(by_length(SKEWED))} if has_baseline else {"min_clean_accuracy": 0.6}
    verdict = gate(form(calling(SKEWED, "ham", "spam", alarms)), SKEWED, **against, **ON_LABELS)
    assert verdict.decision == "regression" and "map-label" not in verdict.markdown


def test_a_model_that_swaps_two_names_is_wrong_and_gets_no_advice_to_swap_them_back():
    swapped = by_length(classed(spam=1, ham=1))
    verdict = gate(swapped, SKEWED, min_clean_accuracy=0.6, **QUICK)
    assert verdict.decision == "regression" and "map-label" not in verdict.markdown


@pytest.mark.parametrize("mapping", [{"ham": "spam", "spam": "ham"}, {"ham": "spam"}])
def test_a_mapping_that_ruins_the_baseline_is_refused(mapping):
    with pytest.raises(InputError, match="baseline is mostly wrong"):
        gate(always("spam"), SKEWED, baseline=by_length(SKEWED), map_label=mapping, **QUICK)


def test_a_mapping_that_suits_the_baseline_is_taken():
    model, mapping = by_length(classed(no=1, yes=1)), {"ham": "no", "spam": "yes"}
    assert gate(model, MAIL, baseline=model, map_label=mapping, limit=60, **QUICK)


def test_no_mapping_is_advised_from_answers_that_show_none():
    with pytest.raises(InputError, match="show no mapping"):
        api.attack(always("yes", ("no", "yes")), SKEWED, quiet=True)


def test_a_network_and_a_function_of_its_scores_meet_the_same_search(zoo, tmp_path):
    network = with_head(zoo, {"negative": (0, 0), "positive": (1, 0)})
    rows = [(example.text, example.label) for example in tiny.examples("text", 3)]

    def function(texts):
        scores = outputs(network, texts).softmax(-1).tolist()
        return [dict(zip(("negative", "positive"), own, strict=True)) for own in scores]

    options = {"max_queries": 10, "precision": "float32", "verify": "none"}
    verdict = gate(function, rows, baseline=network, **options)
    assert [a.runs[0].record.access for a in (verdict.candidate, verdict.baseline)] == [
        "scores"
    ] * 2
    gate(network, rows, min_clean_accuracy=0, out=tmp_path, **options)
    saved = tmp_path / "candidate"
    assert gate(network, rows, baseline=saved, **options).checks
    with pytest.raises(InputError, match="had its gradients"):
        gate(function, rows, baseline=saved, **options)
    with pytest.raises(InputError, match="differs in precision"):
        gate(network, rows, baseline=saved, max_queries=10, precision="bfloat16")


def test_a_baseline_that_another_release_saved_is_refused(tmp_path):
    stored = shutil.copytree(ROOT / "tests/stored/92f727e", tmp_path / "stored")
    model = always("positive", ("negative", "positive"))
    with pytest.raises(InputError, match="another version of subvert"):
        gate(model, stored / "rows.csv", baseline=stored / "gate")


def test_junit_has_times_and_the_figures_as_text(tmp_path):
    verdict = gate(always("spam"), SKEWED, baseline=by_length(SKEWED), out=tmp_path, **QUICK)
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    cases = root.findall("*/testcase")
    assert all(float(element.get("time")) > 0 for element in (root, root[0], *cases))
    assert "12.5% (5/40)" in cases[0].find("failure").text
    stored = json.loads((tmp_path / "gate.json").read_text())["checks"]
    assert len({case.get("name") for case in cases}) == len(stored) == len(verdict.checks)


def test_the_github_workflow_always_has_a_baseline_that_no_candidate_replaces():
    job = yaml.safe_load((ROOT / "docs/github-gate.yml").read_text())["jobs"]["gate"]
    (step,) = (step for step in job["steps"] if "subvert gate" in step.get("run", ""))
    assert "--baseline old/model" in step["run"] and "if" not in step
    assert not any("gate/candidate" in step.get("run", "") for step in job["steps"])
    assert any(
        each["ref"].startswith("refs/tags/") for each in job["strategy"]["matrix"]["include"]
    )
