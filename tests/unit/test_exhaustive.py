"""The exhaustive check, against a list of neighbours that is made without any of subvert's code."""

import pytest
from heads import counting

import subvert
from subvert.records import Status

ALPHABET = "aeo -"


def neighbours(text):
    places = [(at, at + size) for at in range(len(text) + 1) for size in (0, 1)]
    return {text[:a] + symbol + text[b:] for a, b in places for symbol in (*ALPHABET, "")} - {text}


@pytest.mark.parametrize("task", ["text", "pair", "tagging"])
@pytest.mark.parametrize(
    "family",
    [
        "bert",
        pytest.param("roberta", marks=pytest.mark.exhaustive),
        pytest.param("xlnet", marks=pytest.mark.exhaustive),
    ],
)
def test_a_target_survives_only_if_no_neighbour_breaks_it(zoo, family, task):
    victim = zoo.load(family, task)
    attack = zoo.prepared_attack("exhaustive", victim, task, alphabet=ALPHABET)
    for outcome in attack.run(zoo.targets(task, 5)):
        target, goal = outcome.target, victim.goal(outcome.target)
        (start, end), whole = goal.focus, target.text
        texts = [whole[:start] + part + whole[end:] for part in neighbours(whole[start:end])]
        texts = list(filter(goal.admits_text, texts))
        broken = any(map(goal.is_broken, victim.predictions([target] * len(texts), texts)))
        assert outcome.status is (Status.SUCCESS if broken else Status.FAILED)
        assert outcome.edit_distance == (1 if broken else None)


def test_a_survivor_has_met_the_pieces_of_every_neighbour_once(zoo, monkeypatch):
    victim, (target,), met = zoo.load("bert", "text"), zoo.targets("text", 1), []

    def holding(goal, texts, ask=victim.scores):
        met.extend(texts)
        return [score._replace(margin=1.0) for score in (yield from ask(goal, texts))]

    def pieces(texts):
        return sorted(map(tuple, victim.subwords.bare_ids(list(texts))))

    monkeypatch.setattr(victim, "scores", holding)
    (outcome,) = zoo.prepared_attack("exhaustive", victim, "text", alphabet=ALPHABET).run([target])
    assert pieces(met) == sorted(set(pieces(neighbours(target.text))) - set(pieces([target.text])))
    assert (outcome.status, outcome.edited_texts) == (Status.FAILED, len(met))


def test_a_function_is_sent_every_neighbour_but_those_of_protected_words():
    def sent(**settings):
        model, settings = (
            counting(lambda texts: ["good"] * len(texts)),
            {"alphabet": ALPHABET, **settings},
        )
        subvert.attack(
            model,
            ["so it is"],
            attack="exhaustive",
            settings={"exhaustive": settings},
            check_meaning=False,
        )
        return {text for batch in model.batches for text in batch} - {"so it is"}

    assert sent() == neighbours("so it is")
    assert sent(swaps=True) - sent() == {"os it is", "so ti is", "so it si"}
    assert all(text.endswith("is") for text in sent(protect_words="is"))
