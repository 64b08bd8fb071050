"""What `noise` reports is the cost of the noise, and of nothing else."""

from itertools import count
from random import Random

import pytest

import subvert
from subvert.noisy_text.everyday import respaced, unpunctuated

ROWS = [(f"{sign} some words {n}", label) for n in range(40) for sign, label in ("+a", "-b")]


def by_sign(text):
    """Swapping letters cannot change this."""
    return "a" if text[0] == "+" else "b"


def noise(model, rows=ROWS, **options):
    return subvert.noise(model, rows, **{"kind": "swap", "rate": 1, "quiet": True} | options)


def loss(result):
    return result.summary["losses"][0]["loss"]["value"]


def erring(truth):
    rng = Random(0)
    other = {"a": "b", "b": "a"}
    return lambda texts: [other[s] if rng.random() < 0.15 else s for s in map(truth, texts)]


def test_random_errors_are_no_loss():
    result = noise(erring(by_sign))
    assert abs(loss(result)) < 0.02
    assert result.summary["losses"][0]["clean_accuracy"] > 0.98
    assert result.summary["answers_repeat"] is False
    assert "repeat" in result.markdown


def test_a_true_loss_shows_through_random_errors():
    result = noise(erring(lambda text: by_sign(text) if "words" in text else "a"))
    assert loss(result) == pytest.approx(0.5, abs=0.03)


def failing(when, failure):
    calls = count()
    return lambda texts: [failure() if when(next(calls)) else by_sign(text) for text in texts]


@pytest.mark.parametrize("failure", [lambda: "rate limited", lambda: 1 / 0, lambda: None])
def test_a_function_that_stops_answering_ends_the_run(failure, tmp_path):
    with pytest.raises(subvert.InputError, match="stopped answering"):
        noise(failing(lambda call: call >= len(ROWS), failure), out=tmp_path)
    assert not (tmp_path / "noise.json").exists()


def test_a_text_that_met_a_short_outage_is_asked_again():
    result = noise(failing(lambda call: 100 <= call < 140, lambda: "rate limited"))
    assert loss(result) == 0
    assert result.summary["answers_repeat"] is True


def test_an_answer_that_the_data_lacks_is_a_loss_if_the_text_causes_it():
    result = noise(lambda texts: [by_sign(t) if "words" in t else "unsure" for t in texts])
    assert loss(result) == 1
    assert "'unsure'" in result.markdown


@pytest.mark.parametrize(
    "option",
    [{"attack": "cwba"}, {"max_edits": 1}, {"preset": "realistic"}, {"metric": "similarity"}],
)
def test_options_of_a_search_are_refused(option):
    with pytest.raises(subvert.InputError, match=next(iter(option))):
        noise(lambda texts: list(map(by_sign, texts)), **option)


def test_train_and_measure_refuse_options_that_they_would_ignore(tmp_path):
    with pytest.raises(subvert.InputError, match="threshold"):
        subvert.train("no-model", ROWS, out=tmp_path, threshold=0.9)
    with pytest.raises(subvert.InputError, match="max_edits"):
        subvert.measure(tmp_path, max_edits=1)


def test_the_table_names_the_threshold_the_goal_and_the_defence():
    def score(texts):
        return [0.9 if by_sign(text) == "a" else 0.1 for text in texts]

    options = {"threshold": 0.35, "from_label": "a", "defence": "unicode"}
    markdown = noise(score, labels=["b", "a"], **options).markdown
    assert all(words in markdown for words in ("0.35", "only from a", "unicode"))


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        *((same, same) for same in ("-40", ".5", "10%", "-.5", "-$5", "1e-5", "5‰", "10%-20%")),
        *(("(-40),", "-40"), ("50%.", "50%"), ("1,000.", "1,000"), ("so...5", "so5")),
        ("covid-19!", "covid19"),
    ],
)
def test_a_number_keeps_its_marks(word, expected):
    assert unpunctuated(word, Random(0)) == expected


def test_two_numbers_are_not_joined_into_another():
    assert {respaced("12 ", Random(seed)) for seed in range(5)} == {"12 "}
