"""A target's outcome does not hang on its batch, on the cache or on the last bits of a score."""

import random
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
import transformers as hf
from goals import goal_for

from subvert.attacks.catalogue import ATTACKS
from subvert.attacks.ties import first_highest, is_lower, lowest, lowest_first
from subvert.models.families import FAMILIES
from subvert.models.hardware.linear import FrozenLinear
from subvert.models.hardware.runtime import Runtime
from subvert.models.helper_models.similarity import SentenceEncoder
from subvert.models.victims.classifier import Classifier, Question
from subvert.records import Score, Target
from subvert.scheduling.scheduler import BatchLimits, Scheduler
from subvert.settings.run import Hardware
from subvert.tasks.goal import CERTAIN

on_onednn = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"),
    reason="elsewhere a product's rounding may depend on its count of rows",
)
CPU = Runtime.choose(Hardware(device="cpu", precision="float32"))
MUCH_PADDING = Scheduler(BatchLimits(padding=1000))
TEXTS = [
    " ".join(random.Random(n).choices(tiny.GOOD + tiny.BAD, k=1 + n % 8 * 5)) for n in range(20)
]


@on_onednn
@pytest.mark.parametrize("precision", ["float32", "auto"])
@pytest.mark.parametrize("family", FAMILIES)
def test_scores_and_gradients_are_the_same_to_the_bit_in_any_batch(family, precision):
    torch.manual_seed(0)
    words = tiny.tokenizer(family)
    config = tiny.config(family, words)
    config.initializer_range = 0.2
    model = Classifier.copy_of(
        hf.AutoModelForSequenceClassification.from_config(config),
        words,
        Runtime.choose(Hardware(device="cpu", precision=precision)),
    )
    goal = goal_for(Target(0, "a", model.labels[0]), model.labels)
    questions = [Question.about(goal, "", e) for e in model.encode(goal, TEXTS)]
    scores, slopes = (MUCH_PADDING.map(op, questions) for op in (model.score, model.saliency))
    for question, score, (_, norms, _) in zip(questions, scores, slopes, strict=True):
        assert MUCH_PADDING.map(model.score, [question]) == [score]
        assert MUCH_PADDING.map(model.saliency, [question])[0][1].tolist() == norms.tolist()


@on_onednn
def test_a_lone_row_is_multiplied_as_one_among_others():
    torch.manual_seed(0)
    layer, rows = FrozenLinear(torch.randn(768, 3072)), torch.randn(3, 1, 3072)
    assert torch.equal(layer(rows[:1]), layer(rows)[:1])


@on_onednn
def test_a_sentence_vector_is_the_same_to_the_bit_in_any_batch(zoo):
    encoder = SentenceEncoder(zoo.base("bert"), CPU)
    (together,) = MUCH_PADDING.run([encoder.vectors(TEXTS)])
    alone = [next(MUCH_PADDING.run([encoder.vectors([text])]))[0] for text in TEXTS]
    assert np.array_equal(together, alone)


def run(zoo, attack, victim, targets, **settings):
    proxy = zoo.load("bert", "text", device="cpu") if attack == "tpgd" else None
    prepared_attack = zoo.prepared_attack(attack, victim, "text", proxy, **settings)
    return {outcome.target: outcome for outcome in prepared_attack.run(targets)}


@on_onednn
def test_scalpel_gives_the_same_outcomes_cold_warm_and_resumed(zoo, tmp_path, monkeypatch):
    monkeypatch.setenv("SUBVERT_CACHE", str(tmp_path))
    victim, targets = zoo.load("bert", "text", device="cpu"), zoo.targets("text", 6)
    targets = [replace(t, text=t.text + " today" * 4 * t.row) for t in targets]
    scores = []

    def recorded(goal, texts, ask=victim.scores):
        answers = yield from ask(goal, texts)
        scores[-1].update(zip(texts, answers, strict=True))
        return answers

    monkeypatch.setattr(victim, "scores", recorded)
    outcomes = []
    for parts in ([targets], [targets], [targets[::2], targets[1::2]]):
        scores.append({})
        outcomes.append({t: o for p in parts for t, o in run(zoo, "scalpel", victim, p).items()})
    assert any(outcome.edits for outcome in outcomes[0].values())
    assert outcomes[0] == outcomes[1] == outcomes[2]
    assert scores[0] == scores[1] == scores[2]


SCORE_ATTACKS = [
    "scalpel",
    "charmer",
    "deepwordbug",
    "pwws",
    "textfooler",
    "bert-attack",
    "bae",
    "pso",
]


@pytest.mark.parametrize("attack", SCORE_ATTACKS)
def test_rounding_that_differs_between_runs_changes_no_outcome(zoo, attack, monkeypatch):
    """As on a GPU. Coarse scores make many exact ties, which the noise then parts."""
    victim, targets = zoo.load("bert", "text"), zoo.targets("text", 4)
    rng = random.Random(0)

    def noisy(goal, texts, ask=victim.scores):
        answers = yield from ask(goal, texts)
        return [Score(*(np.floor(x) + 0.5 + rng.uniform(-3e-6, 3e-6) for x in a)) for a in answers]

    monkeypatch.setattr(victim, "scores", noisy)
    first, second = (run(zoo, attack, victim, targets) for _ in range(2))
    assert any(outcome.cost.queries > 3 for outcome in first.values())
    assert first == second


@on_onednn
@pytest.mark.exhaustive
@pytest.mark.parametrize("attack", ATTACKS.ours)
def test_outcomes_in_float32_ignore_the_batching(zoo, attack):
    targets = [replace(t, text=t.text + " today" * 3 * t.row) for t in zoo.targets("text", 6)]
    together = run(zoo, attack, zoo.load("bert", "text", device="cpu"), targets)
    singly = zoo.load("bert", "text", device="cpu", searches=1, batch_tokens=1)
    assert run(zoo, attack, singly, targets) == together


@pytest.mark.parametrize("scale", [1, 1e-6, 1e6])
def test_of_near_ties_the_first_wins(scale):
    values = {"a": 2.0, "b": 1.000003, "c": 0.999998, "d": 1.001}
    values = {name: value * scale for name, value in values.items()}
    assert lowest(values, values.get) == "b"
    assert lowest_first(values, values.get) == ["b", "c", "d", "a"]
    assert first_highest(np.array([-np.inf, 5.0, 5.000004]) * scale) == 1
    assert is_lower(scale, values["d"]) and not is_lower(values["c"], values["b"])


def test_a_text_with_no_answer_does_not_widen_the_tolerance():
    assert lowest_first([CERTAIN, 1.001, 1.0], float) == [1.0, 1.001, CERTAIN]
