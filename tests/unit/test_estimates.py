"""Our own loop over the layers, and the estimates made with it, against the library's network."""

from collections import namedtuple

import numpy as np
import pytest
import tiny
import torch
import transformers as hf

from subvert.models.families import FAMILIES
from subvert.models.fast_loop.splices import NO_PIECE, Group, Splices, stacked
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier, Question
from subvert.settings.run import Hardware

LAYERED = [name for name, family in FAMILIES.items() if family.layers]
KINDS = ["bert", "mpnet", "modernbert", "gpt2", "llama", "mistral"]
TASKS = ["text", "pair", "tagging"]
Splice = namedtuple("Splice", "start end pieces")


def group(trace, splices, neighbours=0):
    starts, ends, pieces = zip(*splices, strict=True)
    padded = stacked([np.array([*each, NO_PIECE]) for each in pieces], NO_PIECE)
    return Group(trace, Splices(np.array(starts), np.array(ends), padded), neighbours)


def untrained(family, task, precision="float64", change=None, **settings):
    torch.manual_seed(0)
    words = tiny.tokenizer(family)
    config = tiny.config(family, words)
    labels = {"text": tiny.LABELS, "pair": tiny.PAIR_LABELS, "tagging": tiny.TAGS}[task]
    config.update({"initializer_range": 0.3, "id2label": dict(enumerate(labels)), **settings})
    kind = "Token" if task == "tagging" else "Sequence"
    network = getattr(hf, f"AutoModelFor{kind}Classification").from_config(config)
    if change:
        change(network)
    runtime = Runtime.choose(Hardware(device="cpu", precision=precision))
    return Classifier.copy_of(network, words, runtime)


def questions(model, targets):
    goals = [model.goal(target) for target in targets]
    return [Question.about(g, g.target.text, model.window(g, g.target.text)) for g in goals]


def ask(model, operation, items):
    return model.runtime.scheduler().map(operation, items)


def margins(model, asked):
    return [score.margin for score in ask(model, model.score_exactly, asked)]


def with_pieces(question, splice):
    ids = list(question.tokens.ids)
    ids[splice.start : splice.end] = splice.pieces
    return Question(
        type(question.tokens)(ids, [*question.tokens.type_ids, *[0] * 3][: len(ids)]),
        question.clauses,
    )


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("family", LAYERED)
def test_a_full_pass_and_an_estimate_of_every_token_equal_the_librarys(zoo, family, task):
    model = untrained(family, task)
    asked = questions(model, zoo.targets(task, 5))
    assert model.layered and len(set(map(len, asked))) > 1
    ours = [score.margin for score in ask(model, model.score, asked)]
    assert ours == pytest.approx(margins(model, asked), abs=1e-5)

    rng, sets, expected = np.random.default_rng(0), [], []
    for question, found in zip(asked, ask(model, model.trace, asked), strict=True):
        size = len(question)
        splices = [Splice(0, size, rng.integers(5, 60, size).tolist()) for _ in range(3)]
        sets.append(group(found.trace, splices))
        expected += margins(model, [with_pieces(question, splice) for splice in splices])
    assert np.concatenate(ask(model, model.estimate, sets)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("family", KINDS)
def test_an_estimate_of_no_change_is_the_margin_and_costs_its_tokens(zoo, family, task):
    model = untrained(family, task)
    (question,) = questions(model, zoo.targets(task, 1)[:1])
    (found,) = ask(model, model.trace, [question])
    same = [Splice(p, p + 1, [question.tokens.ids[p]]) for p in range(1, len(question) - 1)]
    (estimates,) = ask(model, model.estimate, [splices := group(found.trace, same)])
    assert estimates == pytest.approx(found.score.margin, abs=1e-5)
    assert 1 < model.tally.partial / (splices.tokens / len(question)) < 2
    assert (model.tally.forward, model.tally.backward) == (1, 1)


@pytest.mark.parametrize("pieces", [[], [40], [40, 41, 42]])
@pytest.mark.parametrize("family", ["modernbert", "llama", "mistral", "qwen3"])
def test_with_one_layer_and_rotary_positions_a_longer_or_shorter_text_is_exact(zoo, family, pieces):
    """The tokens after the change have moved, and the one that is read must see them there."""
    one = {"num_hidden_layers": 1, "layer_types": ["full_attention"], "classifier_pooling": "cls"}
    model = untrained(family, "text", **one | {"layer_types": None} if family == "mistral" else one)
    (question,) = questions(model, zoo.targets("text", 1))
    (found,) = ask(model, model.trace, [question])
    size = len(question) - (family == "modernbert")
    splices = [Splice(start, start + 1, pieces) for start in range(1, size)]
    splices += [Splice(size, size, pieces)] * bool(pieces)
    (estimates,) = ask(model, model.estimate, [group(found.trace, splices)])
    expected = margins(model, [with_pieces(question, splice) for splice in splices])
    assert estimates == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("family", KINDS)
def test_the_effect_through_other_tokens_is_right_to_first_order(zoo, family):
    """With two layers, that is all that an estimate leaves out."""

    def with_a_twin(network):
        table = network.get_input_embeddings().weight.data
        table[4] = table[piece] + 1e-3 * torch.randn_like(table[0])

    (piece,) = tiny.tokenizer(family).encode(" is", add_special_tokens=False)
    first = {"classifier_pooling": "cls", "local_attention": 8}
    model = untrained(family, "text", change=with_a_twin, num_hidden_layers=2, **first)
    (question,) = questions(model, zoo.targets("text", 1))
    (found,) = ask(model, model.trace, [question])
    splice = Splice(at := question.tokens.ids.index(piece), at + 1, [4])
    ((estimate,),) = ask(model, model.estimate, [group(found.trace, [splice])])
    change = margins(model, [with_pieces(question, splice)])[0] - found.score.margin
    assert abs(change) > 1e-5 and estimate - found.score.margin == pytest.approx(change, rel=0.03)


@pytest.mark.parametrize("family", KINDS)
def test_with_every_token_as_a_neighbour_an_estimate_is_a_full_pass(zoo, family):
    """The change starts at the second token, so that none before it is left out."""
    model = untrained(family, "text", classifier_pooling="cls")
    (question,) = questions(model, zoo.targets("text", 1))
    (found,) = ask(model, model.trace, [question])
    splices = [Splice(1, 2, pieces) for pieces in ([], [40], [40, 41, 42])]
    (estimates,) = ask(model, model.estimate, [group(found.trace, splices, neighbours=99)])
    expected = margins(model, [with_pieces(question, splice) for splice in splices])
    assert estimates == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("task", ["text", "tagging"])
@pytest.mark.parametrize("family", KINDS)
def test_an_estimate_is_the_same_in_any_batch(zoo, family, task):
    model, rng, groups = untrained(family, task), np.random.default_rng(0), []
    asked = questions(model, zoo.targets(task, 4))
    for number, found in enumerate(ask(model, model.trace, asked)):
        starts = rng.integers(1, len(found.norms) - 1, 2 + number)
        splices = [
            Splice(at, at + rng.integers(2), rng.integers(5, 60, rng.integers(4))) for at in starts
        ]
        groups.append(group(found.trace, splices, neighbours=number % 2))
    alone = np.concatenate([model.estimate.run([each])[0] for each in groups])
    assert np.concatenate(model.estimate.run(groups)) == pytest.approx(alone, abs=1e-6)


def with_another_norm(network):
    network.bert.encoder.layer[0].output.LayerNorm = torch.nn.Identity()


def with_a_hook(network):
    network.bert.encoder.register_forward_hook(lambda module, inputs, output: output)


@pytest.mark.parametrize("change", [with_another_norm, with_a_hook])
def test_a_network_that_its_owner_has_changed_is_run_by_the_library(change):
    assert untrained("bert", "text", change=change).layered is None


def test_bfloat16_never_decides_the_sign_of_a_margin(zoo):
    """A threshold right between the two precisions' answers."""
    (target,) = zoo.targets("text", 1)

    def margin(precision, shift=0.0, operation="score"):
        def shifted(network):
            network.classifier.bias.data[tiny.LABELS.index(target.label)] -= shift

        model = untrained("bert", "text", precision, shifted)
        if operation == "score":
            return ask(model, model.score, questions(model, [target]))[0].margin
        (scores,) = model.runtime.scheduler().run([model.scores(model.goal(target), [target.text])])
        return scores[0].margin

    between = (margin("float32") + margin("bfloat16")) / 2
    assert margin("float32", between) * margin("bfloat16", between) < 0
    assert margin("float32", between) * margin("bfloat16", between, "scores") > 0
