"""Scalpel, with its default settings, needs few passes and few edits.

The victim is a BERT whose weights are set by a formula, so it is the same on every machine. Like a
real sentiment model, it takes a mean of its pieces' polarities, and attends most to strong pieces.
"""

import itertools
import string

import numpy as np
import pytest
import torch
import transformers as hf

from subvert.attacks.scalpel import attack
from subvert.attacks.scalpel.gain_model import GainModel
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.records import Status, Target, Task
from subvert.runner.plan import AttackPlan
from subvert.runner.prepared_attack import PreparedAttack

WORDS_IN_A_TEXT = 30
STRONG_WORDS = [1] * 16 + [2]  # in each text. So many edits are needed, and enough.
MOST_PASSES, MOST_SPARE_EDITS = 10, 1  # it takes 5 to 7, and 0
LETTERS = string.ascii_lowercase


@pytest.fixture(scope="module")
def problem(tmp_path_factory):
    """The victim's folder, and texts of mild words with one strong word, or two."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list(LETTERS), 5)) for _ in range(200)]
    mild, strong = words[:160], words[160:]
    parts = [*LETTERS, *map("".join, itertools.product(LETTERS, repeat=2))]
    polarities = {
        **dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"], 0),
        **{piece: rng.normal(0, 0.1) for part in parts for piece in (part, f"##{part}")},
        **dict.fromkeys(mild, 0.12),
        **dict.fromkeys(strong, 1.0),
    }
    for part in rng.choice(parts[len(LETTERS) :], 12):  # the few pieces that can turn a text
        polarities[f"##{part}"] = -0.8
    folder = tmp_path_factory.mktemp("averager")
    averager(torch.tensor(list(polarities.values()))).save_pretrained(folder)
    vocabulary = {piece: index for index, piece in enumerate(polarities)}
    hf.BertTokenizer(vocab=vocabulary, model_max_length=128).save_pretrained(folder)

    def text(count):
        chosen = [*rng.choice(strong, count), *rng.choice(mild, WORDS_IN_A_TEXT - count)]
        return " ".join(rng.permutation(chosen))

    return str(folder), [Target(n, text(count), "positive") for n, count in enumerate(STRONG_WORDS)]


@torch.no_grad()
def averager(polarities):
    sizes = {"hidden_size": 6, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = hf.BertConfig(vocab_size=len(polarities), intermediate_size=1, **sizes)
    config.id2label = {0: "negative", 1: "positive"}
    network = hf.BertForSequenceClassification(config)
    for name, weight in network.named_parameters():
        weight.fill_(name.endswith("LayerNorm.weight"))
    # (pieces, 3): polarity, strength, and a filler. With mean 0 and variance 1, no norm moves them.
    half = torch.stack([polarities, polarities.abs(), (3 - 2 * polarities**2).sqrt()], dim=1)
    network.bert.embeddings.word_embeddings.weight[:] = torch.cat([half, -half], dim=1)
    attention = network.bert.encoder.layer[0].attention
    attention.self.query.bias[1], attention.self.key.weight[1, 1] = 4 * 6**0.5, 1
    attention.self.value.weight[0, 0] = attention.output.dense.weight[0, 0] = 1
    attention.output.dense.weight[3, 0] = -1
    network.bert.pooler.dense.weight[0, 0] = 1
    network.classifier.weight[:, 0] = torch.tensor([-5, 5])
    return network


def costs(problem, **settings):
    """The mean work on a text that one edit breaks, and the needless edits on all texts."""
    folder, targets = problem
    victim = Classifier.load(folder, Runtime.choose())
    outcomes = list(
        PreparedAttack(AttackPlan.resolve("scalpel", settings, Task.TEXT, False), victim).run(
            targets
        )
    )
    assert [o.status for o in outcomes] == [Status.SUCCESS] * len(targets)
    easy = [o.cost for o in outcomes if STRONG_WORDS[o.target.row] == 1]
    passes = np.mean(
        [cost.forward_passes + cost.backward_passes + cost.partial_passes for cost in easy]
    )
    return passes, sum(o.edit_distance for o in outcomes) - sum(STRONG_WORDS)


@pytest.mark.parametrize("use_estimates", [True, False])
def test_scalpel_breaks_every_text_in_few_passes_and_edits(problem, use_estimates):
    passes, spare = costs(problem, use_estimates=use_estimates)
    assert passes <= MOST_PASSES and spare <= MOST_SPARE_EDITS


def sites_at_random(monkeypatch, rng):
    monkeypatch.setattr(attack, "site_weights", lambda sites, *_: rng.random(len(sites)))


def no_gain_model(monkeypatch, rng):
    def predict(self, features, traits):
        return rng.random(len(features)), np.zeros(len(features))

    monkeypatch.setattr(GainModel, "predict", predict)
    return {"use_estimates": False}  # only that search learns from its queries


WEAKENINGS = {
    "sites at random": sites_at_random,
    "no gain model": no_gain_model,
    "no gradients": lambda *_: {"use_gradients": False},
    "no piece table": lambda *_: {"use_piece_table": False},
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", WEAKENINGS)
def test_a_weakened_scalpel_would_fail_that_test(problem, monkeypatch, name):
    passes, spare = costs(problem, **WEAKENINGS[name](monkeypatch, np.random.default_rng(0)) or {})
    assert passes > MOST_PASSES or spare > MOST_SPARE_EDITS
