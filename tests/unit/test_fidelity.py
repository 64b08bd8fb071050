"""The points on which the papers' presets follow their authors' code."""

import numpy as np
import pytest
import tiny
import torch
from torch.nn.functional import one_hot

from subvert.attacks.cwba.attack import Cwba
from subvert.attacks.cwba.optimiser import SlotOptimiser
from subvert.attacks.tpgd import losses
from subvert.attacks.tpgd.ascent import Ascent
from subvert.attacks.tpgd.decoding import PROTECTED, Decoder
from subvert.attacks.tpgd.description import TpgdSettings
from subvert.attacks.tpgd.head import load_head
from subvert.models.inputs.subwords import Subwords
from subvert.records import Status, Task


def cwba(zoo, task, rows=6, **settings):
    attack = zoo.prepared_attack("cwba", zoo.load("bert", task), task, preset="paper", **settings)
    outcomes = [o for o in attack.run(zoo.targets(task, rows)) if o.prediction == o.target.label]
    assert outcomes and Status.ERROR not in {o.status for o in outcomes}
    return outcomes


def test_random_words_are_any_of_the_sentence_and_not_the_entitys_first(zoo, monkeypatch):
    inside, search_slots = [], Cwba._search_slots

    def recording(attack, case, encoding, words, *rest, **named):
        inside.append(case.focus.start <= words[0].span.start < case.focus.end)
        return search_slots(attack, case, encoding, words, *rest, **named)

    monkeypatch.setattr(Cwba, "_search_slots", recording)

    def shares_inside(selection):
        settings = {"word_selection": selection, "word_counts": [1], "steps": 1}
        attack = zoo.prepared_attack("cwba", zoo.load("bert", "tagging"), "tagging", **settings)
        inside.clear()
        list(attack.run(zoo.targets("tagging", 12)))
        return np.mean(inside)

    assert shares_inside("random") < 0.6 and shares_inside("gradient") == 1


def test_each_sample_of_a_step_goes_through_the_victim_soft_and_hard(zoo, monkeypatch):
    monkeypatch.setattr(SlotOptimiser, "_repeats", lambda optimiser, states: None)
    outcomes = cwba(zoo, "tagging", rows=2, word_counts=[1], steps=3)
    assert {o.cost.backward_passes for o in outcomes} == {1 + 3 * 10 * 2}
    assert all(0 < o.cost.queries <= 10 for o in outcomes)


@pytest.mark.parametrize(("reduction", "combine"), [("sum", torch.sum), ("mixed", torch.mean)])
def test_cwbas_search_is_the_papers_equations_run_plainly(zoo, monkeypatch, reduction, combine):
    victim, states = zoo.load("bert", "text", precision="float64"), []
    (target,), advance = zoo.targets("text", 1), SlotOptimiser._advance

    def recording(optimiser, started):
        steps = advance(optimiser, started)
        states.append((optimiser, started[0], steps[0].state))
        return steps

    monkeypatch.setattr(SlotOptimiser, "_advance", recording)
    settings = {"preset": "paper", "word_counts": [2], "steps": 50, "learning_rate": 0.3}
    settings["reduction"] = reduction
    (outcome,) = zoo.prepared_attack("cwba", victim, "text", **settings).run([target])
    ((optimiser, start, end),) = states
    pieces, looks = optimiser._embeddings.vectors, optimiser._glyph_vectors.vectors
    lengths = torch.tensor([len(text) for text in optimiser._texts]).double()
    text = victim.embeddings[list(start.question.tokens.ids)]
    label = victim.labels.index(target.label)

    def hinge(weights):
        mixed = text.index_put((torch.tensor(start.positions),), weights @ pieces)
        scores = victim.network(inputs_embeds=mixed[None]).logits[0]
        rival = scores[torch.arange(len(scores)) != label].max()
        return (scores[label] - rival + 7).clamp(min=0)

    logits = one_hot(start.originals, len(pieces)).double().requires_grad_()
    adam = torch.optim.Adam([logits], lr=0.3)
    for step in range(50):
        soft = (logits + optimiser._noise([start], [step])).softmax(-1)
        top, chosen = soft.max(-1)
        hard = one_hot(chosen, len(pieces)) * (top / top.detach())[:, None]
        visual = combine((soft @ looks - looks[start.originals]).norm(dim=-1))
        length = (soft @ lengths - lengths[start.originals]).abs().sum()
        adam.zero_grad()
        (hinge(soft) + hinge(hard) + 0.1 * visual + 2 * length).backward()
        adam.step()
    assert torch.allclose(end.logits, logits, atol=1e-4)
    assert outcome.cost.backward_passes < 1 + 2 * 50  # some hard samples repeated


def test_a_hopeless_round_is_given_up_but_the_last_never(zoo):
    settings = {"word_counts": [1, 2], "steps": 6, "give_up_every": 2, "give_up_margin": -1e3}
    for outcome in cwba(zoo, "text", **settings):
        assert outcome.cost.backward_passes == 1 + 2 * (2 + 6)
        assert outcome.cost.queries <= outcome.diagnostics["last_round_samples"] <= 5


def test_a_round_that_flips_counts_though_its_loss_is_over_kappa(zoo):
    outcomes = cwba(zoo, "tagging", rows=3, word_counts=[2], steps=1, kappa=0, scope="entity")
    assert Status.SUCCESS in {outcome.status for outcome in outcomes}


@pytest.mark.parametrize("family", ["bert", "roberta", "albert"])
def test_protected_words_are_neither_edited_nor_written(family):
    subwords, text = Subwords(tiny.tokenizer(family), tiny.WINDOW), "The soup is lovely"
    size, (encoding,) = len(subwords.vocabulary), subwords.encode([text])
    (piece,) = subwords.bare_ids([" is"])[0]
    logits = torch.eye(size)[[piece]]
    for words, is_free in ((PROTECTED["nothing"], True), (PROTECTED["negators"], False)):
        decoder = Decoder(subwords, size, torch.device("cpu"), words)
        layout = decoder.layout(text, encoding)
        assert (encoding.tokens.ids.index(piece) in layout.editable) == is_free
        assert (decoder.likeliest(logits, torch.tensor([1])).item() == piece) == is_free


def test_the_perturbation_reaches_the_first_attention_and_not_the_residual(zoo):
    proxy = zoo.load("bert", "text", precision="float64")
    batch = proxy.pad(
        [e.tokens for e in proxy.subwords.encode(["The soup is lovely", "An awful soup"])]
    )
    shape = (*batch.ids.shape, proxy.network.config.hidden_size)
    delta = torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    ours = proxy.forward(batch, into_attention=delta).logits
    attention = proxy.network.bert.encoder.layer[0].attention.self
    with attention.register_forward_pre_hook(lambda _, inputs: (inputs[0] + delta, *inputs[1:])):
        expected = proxy.forward(batch, exact=True).logits
    assert torch.allclose(ours, expected) and not torch.allclose(ours, proxy.forward(batch).logits)


@pytest.mark.parametrize("family", ["bert", "albert"])
def test_the_start_noise_and_the_step_have_the_authors_sizes(zoo, family):
    proxy, text = zoo.load(family, "text"), "The soup is lovely"
    settings = TpgdSettings.resolve({"preset": "paper", "mean_length": 10}, Task.TEXT)
    ascent = Ascent(proxy, load_head(proxy, zoo.base(family)), settings)
    layout = ascent.decoder.layout(text, proxy.subwords.encode([text])[0])
    restart = ascent.start(layout, 1, 1, np.random.default_rng(0))
    assert 0.8 < restart.perturbation.abs().max() * restart.perturbation.numel() / 3 <= 1
    ((steps,),) = proxy.runtime.scheduler().run([ascent._advance([restart])])
    assert steps.norms[1] == pytest.approx(5 * len(restart.tokens.ids) / 10, rel=0.05)


@pytest.mark.parametrize(("preset", "asks_for_mask"), [("paper", True), ("default", False)])
def test_the_authors_ask_the_head_for_the_mask_whose_logit_stays_zero(
    zoo, monkeypatch, preset, asks_for_mask
):
    proxy, text, seen = zoo.load("bert", "text"), "The soup is lovely", []
    loss, mask = losses.reconstruction_loss, proxy.subwords.mask_id
    monkeypatch.setattr(losses, "reconstruction_loss", lambda *a: seen.append(a) or loss(*a))
    settings = TpgdSettings.resolve({"preset": preset}, Task.PAIR)
    ascent = Ascent(proxy, load_head(proxy, zoo.base("bert")), settings)
    layout = ascent.decoder.layout(text, proxy.subwords.encode([text])[0])
    restart = ascent.start(layout, 1, 1, np.random.default_rng(0))
    proxy.runtime.scheduler().map(ascent._advance, [restart])
    logits, targets, rows, columns = seen[-1]
    assert (mask in targets[rows, columns]) == asks_for_mask
    assert (logits[:, mask] == 0).all() == asks_for_mask
    assert logits.requires_grad


@pytest.mark.parametrize("family", ["bert", "albert"])
def test_attention_dropout_parts_restarts_that_start_alike(zoo, family):
    proxy = zoo.load(family, "text")
    head, alike = load_head(proxy, zoo.base(family)), {"random_masking": False, "start_noise": 0}

    def ends(texts, **changes):
        settings = TpgdSettings.resolve({"preset": "paper", **alike, **changes}, Task.TEXT)
        ascent, rng = Ascent(proxy, head, settings), np.random.default_rng(0)
        layouts = map(ascent.decoder.layout, texts, proxy.subwords.encode(texts))
        restarts = [ascent.start(layout, 1, 1, rng) for layout in layouts]
        return [steps.restart.perturbation for steps in ascent._run(restarts)]

    twice = ["The soup is lovely"] * 2
    assert torch.allclose(*ends(twice, attention_dropout=0), atol=1e-4)
    first, second = ends(twice, attention_dropout=0.5)
    assert not torch.allclose(first, second, atol=1e-2)
    padded, _ = ends([twice[0], "The film is lovely and the soup is awful"], attention_dropout=0.5)
    assert torch.allclose(padded, first, atol=1e-4)


@pytest.mark.parametrize("layer", [1, 2])
def test_asking_for_one_layers_states_changes_neither_them_nor_the_answer(zoo, layer):
    proxy = zoo.load("bert", "text")
    batch = proxy.pad([e.tokens for e in proxy.subwords.encode(["The soup is lovely", "Awful"])])
    embeddings = proxy.embeddings[batch.ids].requires_grad_()
    one, every = (proxy.forward(batch, embeddings, output_hidden_states=w) for w in ([layer], True))
    assert torch.equal(one.hidden_states[layer], every.hidden_states[layer])
    assert torch.equal(one.logits, every.logits)


def test_a_flip_under_the_least_similarity_costs_a_query_and_is_no_success(zoo):
    def run(floor):
        models = zoo.load("bert", "text"), "text", zoo.load("bert", "text")
        settings = {"ask_below_minimum": True, "min_similarity": floor, "layer": 1, "prune": False}
        return list(zoo.prepared_attack("tpgd", *models, **settings).run(zoo.targets("text", 8)))

    assert Status.SUCCESS in {outcome.status for outcome in run(-1.0)}
    outcomes = run(1.0)
    assert not {Status.SUCCESS, Status.ERROR} & {outcome.status for outcome in outcomes}
    assert sum(outcome.cost.queries for outcome in outcomes) > 0


def test_mnli_has_settings_of_its_own():
    settings = TpgdSettings.resolve({"preset": "paper"}, Task.PAIR)
    assert (settings.step_size, settings.beta, settings.restarts) == (1, -10, 150)
    assert {"the", "not"} <= PROTECTED[settings.protect]


def test_deepwordbug_gets_as_many_typos_on_an_entity_as_zeroe_gets_draws(zoo):
    def run(**settings):
        attack = zoo.prepared_attack(
            "deepwordbug", zoo.load("bert", "tagging"), "tagging", **settings
        )
        return list(attack.run(zoo.targets("tagging", 16)))

    once, usual = ([o for o in each if o.status is Status.FAILED] for each in (run(tries=1), run()))
    assert usual and all(outcome.cost.queries < 20 for outcome in once)
    assert all(outcome.cost.queries >= 100 for outcome in usual)
