"""Of a multi-label model, only the outputs that the data speaks of are judged."""

import pandas as pd
import pytest
import tiny
from heads import outputs, with_head

import subvert

EXAMPLES = tiny.examples("text", 6, seed=3)
BAD = [example.text for example in EXAMPLES if example.label == "negative"]
GOOD = [example.text for example in EXAMPLES if example.label == "positive"]


@pytest.fixture(scope="module")
def model(zoo):
    """It calls a bad review both toxic and an insult."""
    head = {"toxic": (-1, 0), "insult": (-1, 1), "threat": (0, -5)}
    return with_head(zoo, head, "multi_label_classification")


def attack(model, rows, **options):
    usual = {"check_meaning": False, "noise": False, "quiet": True, "max_queries": 0}
    return subvert.attack(model, rows, **usual | options)


def statuses(audit):
    return list(audit.outcomes.sort_values("row")["status"])


@pytest.mark.parametrize(
    ("other", "options"),
    [
        ("harmless", {}),
        ("non-toxic", {}),
        ("", {}),
        ("praise", {"map_label": {"praise": "none"}}),
        ("praise", {"map_label": {"praise": "(none)"}}),
        ("praise", {"positive": "toxic"}),
    ],
)
def test_a_toxic_row_is_right_though_it_is_an_insult_too(model, other, options):
    audit = attack(model, [(BAD[0], "toxic"), (GOOD[0], other)], **options)
    assert (audit.clean_accuracy.count, audit.clean_accuracy.total) == (2, 2)


def test_an_unknown_label_is_not_taken_for_no_label(model):
    with pytest.raises(subvert.InputError, match="=none"):
        attack(model, [(BAD[0], "toxic"), (BAD[1], "rude")])


def test_zero_and_one_are_not_taken_for_the_numbers_of_outputs(model):
    rows = [(BAD[0], 1), (GOOD[0], 0)]
    with pytest.raises(subvert.InputError, match="--positive"):
        attack(model, rows)
    assert attack(model, rows, positive="toxic").clean_accuracy.count == 2


def test_a_function_is_judged_on_what_all_rows_mention_and_not_just_its_sample(model):
    def scores(texts):
        return outputs(model, texts).sigmoid()

    rows = [(BAD[0], "toxic")] * 20 + [(BAD[1], "insult")]
    audit = attack(scores, rows, labels=["toxic", "insult", "threat"], threshold=0.5, limit=2)
    assert set(audit.outcomes["prediction"]) == {"insult|toxic"}


@pytest.mark.parametrize("gap", [None, "", -1])
def test_a_gap_in_a_labels_column_is_not_judged_and_a_zero_is(model, gap):
    rows = [
        {"text": BAD[0], "toxic": 1, "insult": gap, "threat": 0},
        {"text": BAD[0], "toxic": 1, "insult": 0, "threat": 0},
        {"text": BAD[0], "toxic": gap, "insult": gap, "threat": gap},
    ]
    audit = attack(model, pd.DataFrame(rows).astype(str).replace({"nan": None, "None": None}))
    assert (audit.clean_accuracy.count, statuses(audit)[1]) == (1, "already_wrong")
    assert audit.outcomes.sort_values("row")["label"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize("options", [{}, {"positive": "toxic"}])
def test_columns_for_only_some_labels_are_enough(model, options):
    rows = pd.DataFrame({"text": [BAD[0], GOOD[0]], "toxic": [1, 0]})
    assert attack(model, rows, **options).clean_accuracy.count == 2


def test_a_column_of_zeros_and_a_list_of_flags_rate_their_labels(model):
    for labels in ({"toxic": [1], "insult": [0]}, {"labels": [[1, 0, 0]]}):
        assert statuses(attack(model, pd.DataFrame({"text": BAD[:1], **labels}))) == [
            "already_wrong"
        ]


def test_a_replay_judges_the_same_outputs(model, tmp_path):
    rows = [{"text": BAD[0], "toxic": 1}, {"text": BAD[1], "toxic": 1, "insult": 1}]
    assert attack(model, rows, out=tmp_path, max_queries=40).success_rate.count == 2
    replayed = subvert.replay(tmp_path, model)
    assert (replayed.still_fooled.count, replayed.already_wrong) == (2, 0)
