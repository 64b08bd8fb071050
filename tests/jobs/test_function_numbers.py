"""A function's floats may be class ids, probabilities or raw scores."""

import numpy as np
import pytest

import subvert

ROWS = [("awful", 1), ("plain", 2), ("superb", 3)]


def attack(model, rows, **options):
    usual = {"check_meaning": False, "quiet": True, "max_queries": 40}
    return subvert.attack(model, rows, **usual | options)


def stars(text):
    return 1.0 if "awful" in text else 3.0 if "superb" in text else 2.0


@pytest.mark.parametrize(
    "written",
    [
        float,
        np.float32,
        str,
        lambda value: [value],
        lambda value: {"label": np.float64(value)},
        lambda value: {each: float(each == value) for each in (1.0, 2.0, 3.0)},
    ],
)
def test_whole_floats_are_class_ids(written):
    audit = attack(lambda texts: [written(stars(text)) for text in texts], ROWS)
    assert audit.clean_accuracy.count == 3
    assert sorted(audit.examples["text"]) == ["awful", "superb"]
    assert set(audit.examples["adversarial_prediction"]) == {"2"}


def test_class_ids_with_no_labels_in_the_data_are_not_called_robust():
    audit = attack(lambda texts: list(map(stars, texts)), ["awful", "superb"])
    assert audit.success_rate.count == 2


def test_the_data_shows_that_one_is_a_class_id_when_the_sample_does_not():
    audit = attack(lambda texts: list(map(stars, texts)), ROWS, from_label=1)
    assert list(audit.examples["adversarial_prediction"]) == ["2"]


def test_zero_and_one_may_be_a_score_that_saturates():
    def share(texts):
        return [sum(word in text.split() for word in "abc") / 3 for text in texts]

    audit = attack(share, [("a b c", 1), ("x y z", 0)])
    assert audit.clean_accuracy.count == 2
    assert audit.summary["errors"] == 0
    assert max(share(audit.examples.query("row == 0")["adversarial_text"])) < 0.5


def test_a_raw_score_needs_a_threshold_in_its_own_units():
    def rating(texts):
        return [stars(text) + 0.25 for text in texts]

    rows = [("awful", 0), ("superb", 1)]
    with pytest.raises(subvert.InputError, match="--threshold"):
        attack(rating, rows)
    assert attack(rating, rows, threshold=3.25).clean_accuracy.count == 2


def test_a_threshold_needs_the_score_of_every_class():
    def best_only(texts):
        return [[{"label": str(stars(text)), "score": 0.9}] for text in texts]

    with pytest.raises(subvert.InputError, match="top_k=None"):
        attack(best_only, ROWS, positive=1, threshold=0.3)
