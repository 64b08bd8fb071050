"""The meaning check: its rules, its model, and its use as a constraint."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import subvert
from subvert.errors import InputError
from subvert.meaning.check import MeaningCheck, MeaningVerdict, Reason, by_rule, reason_by_rule
from subvert.meaning.settings import MeaningSettings
from subvert.meaning.typos import as_read
from subvert.metrics.meaning import MeaningKept
from subvert.records import Status
from subvert.settings.run import Hardware


def verdicts(pairs, **settings):
    rows = [{"text": before, "adversarial_text": after} for before, after in pairs]
    found = MeaningKept(MeaningSettings(**settings), Hardware()).measure(rows).to_pylist()
    return [MeaningVerdict(Reason(row["reason"]), row["entailment"]) for row in found]


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ("I loved it", "I lovd it", Reason.TYPOS),
        ("I loved it", "I lov ed it", Reason.TYPOS),
        ("I loved it", "I lovedit", Reason.TYPOS),
        ("I loved it", "I ӏоνеԁ it", Reason.TYPOS),
        ("It is not bad", "It is nto bad!", Reason.TYPOS),
        ("it needs meat", "it needs me!at", Reason.TYPOS),
        ("an excellent film", "an excellen't film", Reason.TYPOS),
        ("a terrible film", "a teratesible film", Reason.TYPOS),
        ("I can't go", "I cant go", Reason.TYPOS),
        ("a feast for the eyes", "a least for the eyes", Reason.TYPOS),
        ("I loved it", "I hated it", Reason.ANTONYM),
        ("I loved it", "I hаted it", Reason.ANTONYM),
        ("very watchable", "very unwatchabl", Reason.ANTONYM),
        ("It does work", "It doesnt work", Reason.NEGATION),
        ("It is now good", "It is nоt good", Reason.NEGATION),
        ("It is not good", "It is t good", Reason.NEGATION),
        ("is never disappointing", "is disapointing", Reason.NEGATION),
        ("none of it works", "one of it works", Reason.NEGATION),
        ("a good film", "a жщюя film", None),
        ("take 1.5 or 10mg", "take 5.1 or 10mg", None),
        ("take 10mg", "take 90mg", None),
        ("well :)", "well :(", None),
        ("well 👍", "well 👎", None),
        ("talks with Iran", "talks with Iraq", None),
        ("The fix is reliable", "The fix is unreliable", Reason.ANTONYM),
        ("It is not bad", "It is now bad", Reason.NEGATION),
        ("a notable film", "a not able film", Reason.NEGATION),
        ("It is not bad", "It is never bad", None),
        ("a fun film", "a gun film", None),
        ("a fun film", "a xqzzv film", None),
        ("It costs 15 dollars", "It costs 75 dollars", None),
        ("这家店很好", "这家店很差", None),
    ],
)
def test_the_rules(before, after, reason):
    assert reason_by_rule(as_read(before, after)) is reason


@given(st.text("ab .\n", max_size=30), st.text("ab .\n", max_size=30))
def test_a_reading_holds_the_whole_original(before, after):
    assert " ".join(stretch.old for stretch in as_read(before, after)).split() == before.split()


def test_scalpel_counts_refused_flips_among_its_tries(zoo, monkeypatch):
    def refuse_all(self, original, texts):
        yield from ()
        return [False] * len(texts)

    monkeypatch.setattr(MeaningCheck, "keeps", refuse_all)
    meaning, victim = MeaningSettings(model=zoo.entailment_model()), zoo.load("bert", "text")
    prepared_attack = zoo.prepared_attack(
        "scalpel", victim, "text", meaning=meaning, rounds=1, persistence=0, use_estimates=False
    )
    assert max(o.cost.queries for o in prepared_attack.run(zoo.targets("text", 8))) <= 1 + 3 * 8 + 1


@pytest.mark.parametrize(
    ("after", "reason"),
    [
        ("The film ( 1999 ) is quite good , say two of its m\u0430kers .", Reason.TYPOS),
        ("The fi lm (1999) is qui te good, say two of its makers.", Reason.TYPOS),
        ("T he fi lm (1999) i s qui te go od, sa y two of its makers.", Reason.ILLEGIBLE),
        ("The movie (1999) is quite good, say two of its makers.", None),
        ("The metro (1999) is quite good, say two of its makers.", Reason.UNRELATED),
        ("The film (1999) is quite good, say two of its diesel makers.", Reason.UNRELATED),
    ],
)
def test_legibility_and_swapped_words(after, reason):
    assert (
        by_rule("The film (1999) is quite good, say two of its makers.", after, True)[0] is reason
    )


def test_the_check_as_a_function(zoo):
    pairs = (["a good film"] * 2, ["a goood film", "a bad film"])
    assert subvert.meaning_kept(*pairs, model=zoo.entailment_model()) == [True, False]
    with pytest.raises(InputError, match="2 texts and 1"):
        subvert.meaning_kept(pairs[0], ["a"])


def test_a_change_past_the_models_window_is_still_read(zoo):
    lead = "The soup is here . " * 30
    pairs = [(lead + "good", lead + word) for word in ("soup", "hotel")]
    first, second = verdicts(pairs, related_only=False, model=zoo.entailment_model(window=512))
    assert first.entailment != second.entailment


def test_a_model_with_no_entailment_label_is_refused(zoo):
    with pytest.raises(InputError, match="`entailment` label"):
        verdicts([], model=zoo.trained("bert", "text"))


@pytest.mark.exhaustive
@pytest.mark.parametrize("attack", ["scalpel", "charmer", "deepwordbug", "cwba", "zeroe"])
def test_as_a_constraint_every_success_passes(zoo, attack):
    victim, targets = zoo.load("bert", "text"), zoo.targets("text", 12)
    strict = {"model": zoo.entailment_model(), "min_entailment": 1.0}
    prepared_attack = zoo.prepared_attack(attack, victim, "text", meaning=MeaningSettings(**strict))
    outcomes = list(prepared_attack.run(targets))
    untried = [o for o in outcomes if o.status not in (Status.SUCCESS, Status.FAILED)]
    assert {o.reason for o in untried} <= {"no edit was allowed by the meaning check"}
    pairs = [(o.target.text, o.adversarial_text) for o in outcomes if o.adversarial_text]
    assert {verdict.reason for verdict in verdicts(pairs, **strict)} == {Reason.TYPOS}


@pytest.mark.hub
def test_the_real_model_tells_a_paraphrase_from_a_change():
    text = "The film is a delightful surprise from start to finish."
    others = [text.replace("film", "movie"), text.replace("delightful", "nasty")]
    found = verdicts([(text, other) for other in others])
    assert [verdict.reason for verdict in found] == [Reason.ENTAILED, Reason.UNRELATED]
