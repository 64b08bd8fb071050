"""One step of training."""

import torch

from subvert.models.hardware.runtime import Runtime
from subvert.models.inputs.subwords import Subwords
from subvert.operations.opening import recognise
from subvert.operations.options import AttackOptions
from subvert.records import Example
from subvert.training.learner import Learner


def test_one_long_text_does_not_pad_the_others_or_change_their_answers(zoo):
    options, sizes = AttackOptions(device="cpu", precision="float32"), []
    card, network, tokenizer = recognise(zoo.trained("bert", "text")).checkpoint(options.rule)
    network.train = lambda mode=True: network  # so that no dropout blurs the comparison
    network.get_input_embeddings().register_forward_hook(lambda _, i, o: sizes.append(i[0].numel()))
    learner = Learner(network, card, Subwords(tokenizer, 32), Runtime.choose(options))
    texts = ["good " * (1 + n % 3) + "bad " * (n % 2) for n in range(40)]
    texts[7] = "bad " * 30
    rows = [Example(n, text, card.labels[n % 2]) for n, text in enumerate(texts)]

    together = learner.answer(rows, 0, with_states=True)
    assert sum(sizes) < 32 * len(rows) / 3
    alone = [learner.answer([row], 0, with_states=True) for row in rows]
    for name in ("log_chances", "wanted", "states"):
        expected = torch.cat([getattr(each, name) for each in alone])
        torch.testing.assert_close(getattr(together, name), expected, atol=1e-4, rtol=1e-4)


def test_the_embedding_rate_scales_the_steps_of_the_embeddings_alone(zoo):
    options, moved = AttackOptions(device="cpu", precision="float32"), {}
    for factor in (1, 10):
        card, network, tokenizer = recognise(zoo.trained("bert", "text")).checkpoint(options.rule)
        before = {name: weight.clone() for name, weight in network.named_parameters()}
        learner = Learner(network, card, Subwords(tokenizer, 32), Runtime.choose(options), factor)
        learner.step(
            [Example(0, "good", card.labels[0]), Example(1, "good", card.labels[1])], 1e-3, 0
        )
        moved[factor] = {name: weight - before[name] for name, weight in network.named_parameters()}
    for name, step in moved[1].items():
        factor = 10 if "word_embeddings" in name else 1
        torch.testing.assert_close(moved[10][name], factor * step, atol=1e-6, rtol=1e-3)
    assert moved[1]["bert.embeddings.word_embeddings.weight"].abs().max() > 5e-4
