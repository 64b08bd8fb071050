"""What holds for every attack, on every family of model and every task that it supports."""

from dataclasses import replace
from functools import cache

import pytest
import tiny
import torch
import transformers as hf
from rapidfuzz.distance import Levenshtein
from seqeval.metrics.sequence_labeling import get_entities

from subvert.attacks.catalogue import ATTACKS
from subvert.models.families import FAMILIES
from subvert.records import Status, Target
from subvert.settings.run import Budget

LEVELS = {"unused": [False], "optional": [False, True], "required": [True]}
USES = [
    (name, task.value, with_proxy)
    for name in ATTACKS.ours
    for with_proxy in LEVELS[ATTACKS[name].proxy]
    for task in ATTACKS[name].tasks
]


def setups(turn, every_task=False):
    """All of them run in `make test-all`. `make test` takes one family and one task, by `turn`."""
    for number, (name, task, with_proxy) in enumerate(USES):
        tasks = [t for other, t, proxied in USES if (other, proxied) == (name, with_proxy)]
        chosen = every_task or task == tasks[(turn + with_proxy) % len(tasks)]
        # Each use meets one more family, and another in each test.
        families = (*tiny.FAMILIES, tiny.MORE_FAMILIES[(number + turn) % len(tiny.MORE_FAMILIES)])
        for place, family in enumerate(families):
            always = chosen and place == (number + turn) % len(families)
            yield pytest.param(
                (name, family, task, with_proxy),
                id=f"{name}{'+proxy' * with_proxy}-{family}-{task}",
                marks=() if always else pytest.mark.exhaustive,
            )


class Arena:
    def __init__(self, zoo, attack, family, task, with_proxy):
        self.zoo, self.attack, self.family, self.task = zoo, attack, family, task
        self.with_proxy = with_proxy
        self.targets = zoo.targets(task, rows=4 if task == "tagging" else 8)

    def prepared_attack(self, budget=None, **hardware):
        self.victim = self.zoo.load(self.family, self.task, **hardware)
        # One with no masked-LM head is attacked through another family.
        proxy_family = self.family if FAMILIES[self.family].masked_lm_head else "bert"
        proxy = self.with_proxy and self.zoo.load(proxy_family, self.task, seed=1, **hardware)
        return self.zoo.prepared_attack(self.attack, self.victim, self.task, proxy or None, budget)


@pytest.fixture
def arena(request, zoo):
    return Arena(zoo, *request.param)


def by_target(outcomes):
    return {(o.target.row, o.target.token_start): o for o in outcomes}


@cache
def loaded_by_transformers(folder, head):
    return hf.AutoTokenizer.from_pretrained(folder), head.from_pretrained(folder)


@torch.no_grad()
def label_by_transformers_alone(folder, target, text):
    """The prediction that a user would get, with none of subvert's code."""
    if not target.tokens:
        tokenizer, network = loaded_by_transformers(folder, hf.AutoModelForSequenceClassification)
        fields = [text] if target.context is None else [target.context, text]
        logits = network(**tokenizer(*fields, truncation=True, return_tensors="pt")).logits
        return network.config.id2label[logits.argmax().item()]
    tokenizer, network = loaded_by_transformers(folder, hf.AutoModelForTokenClassification)
    words = text.split(" ")
    if "ByteLevel" in str(tokenizer.backend_tokenizer.pre_tokenizer):  # a space is part of its word
        words = [words[0], *(f" {word}" for word in words[1:])]
    inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    best = network(**inputs).logits[0].argmax(-1).tolist()
    tags = [network.config.id2label[best[inputs.word_ids().index(i)]] for i in range(len(words))]
    types = {(start, last + 1): kind for kind, start, last in get_entities(tags)}
    return types.get((target.token_start, target.token_end), "O")


@pytest.mark.parametrize("arena", list(setups(turn=3, every_task=True)), indirect=True)
def test_successes_are_real_and_costs_are_counted(arena):
    prepared_attack = arena.prepared_attack()
    seen = {"forward": 0, "backward": 0, "estimated": 0}
    inputs_seen = []

    def count(module, args, inputs, output):
        """The library's passes at their end, and our own loop's at its embeddings."""
        rows = getattr(output, "logits", output)
        if inputs.get("position_ids") is not None:
            seen["estimated"] += rows.shape[1]
            return
        inputs_seen.append(inputs)
        seen["forward"] += len(rows)
        if rows.requires_grad:
            rows.register_hook(lambda g: seen.update(backward=seen["backward"] + len(g)))

    network = arena.victim.network
    if layered := arena.victim.layered:
        embed = layered.embed
        layered.embed = lambda **inputs: (count(None, (), inputs, out := embed(**inputs)), out)[1]
    network.register_forward_hook(count, with_kwargs=True)
    weights = {name: w.clone() for name, w in arena.victim.network.state_dict().items()}
    outcomes = list(prepared_attack.run(arena.targets))

    assert sorted(by_target(outcomes)) == sorted((t.row, t.token_start) for t in arena.targets)
    assert [o.reason for o in outcomes if o.status is Status.ERROR] == []
    one_off = 0 if arena.with_proxy else sum(prepared_attack.describe().one_off_passes.values())
    assert sum(o.cost.forward_passes for o in outcomes) + one_off == seen["forward"]
    assert sum(o.cost.backward_passes for o in outcomes) == seen["backward"]
    assert (
        seen["estimated"] / tiny.WINDOW
        <= sum(o.cost.partial_passes for o in outcomes)
        <= seen["estimated"]
    )
    assert all(torch.equal(weights[n], w) for n, w in arena.victim.network.state_dict().items())
    assert all(weight.grad is None for weight in arena.victim.network.parameters())
    if arena.with_proxy:
        assert prepared_attack.describe().access == "labels"
        assert seen["backward"] == 0
        assert not any(inputs.get("inputs_embeds") is not None for inputs in inputs_seen)
        assert sum(o.cost.proxy_passes for o in outcomes) > 0

    successes = [o for o in outcomes if o.status is Status.SUCCESS]
    assert successes
    assert all(o.adversarial_text is None for o in outcomes if o.status is not Status.SUCCESS)
    for outcome in successes:
        target, after = outcome.target, outcome.adversarial_text
        # The original context goes in, so a success that needed to edit it would not replay.
        replayed = label_by_transformers_alone(arena.victim.name, target, after)
        assert replayed == outcome.adversarial_prediction != target.label == outcome.prediction
        assert outcome.edit_distance == Levenshtein.distance(target.text, after) > 0
        rebuilt = target.text
        for start, end, replacement in reversed(outcome.edits):
            rebuilt = rebuilt[:start] + replacement + rebuilt[end:]
        assert rebuilt == after
        assert not any(marker in after for marker in ("##", "Ġ", "▁"))
        if target.tokens:
            assert len(after.split()) == len(after.split(" ")) == len(target.tokens)


def spent(arena, budget):
    """The most queries, and the most edits, of any target."""
    outcomes = list(arena.prepared_attack(budget).run(arena.targets))
    assert len(outcomes) == len(arena.targets)
    assert [o.reason for o in outcomes if o.status is Status.ERROR] == []
    successes = [o for o in outcomes if o.status is Status.SUCCESS]
    edits = [Levenshtein.distance(o.target.text, o.adversarial_text) for o in successes]
    assert edits == [o.edit_distance for o in successes]
    return max(o.cost.queries for o in outcomes), max(edits, default=0)


@pytest.mark.parametrize("arena", list(setups(turn=0)), indirect=True)
def test_a_cap_on_queries_holds(arena):
    assert spent(arena, Budget(max_queries=2))[0] <= 2


@pytest.mark.parametrize("arena", list(setups(turn=1)), indirect=True)
def test_a_cap_on_edits_holds(arena):
    assert spent(arena, Budget(max_edits=1))[1] <= 1


@pytest.mark.parametrize("attack", ["zeroe", "pwws"])
def test_an_attack_with_no_caps_goes_past_those(zoo, attack):
    """Or else the two tests above could not fail."""
    queries, edits = spent(Arena(zoo, attack, "bert", "text", False), Budget())
    assert queries > 2 and edits > 1


@pytest.mark.parametrize("arena", list(setups(turn=2)), indirect=True)
def test_outcomes_ignore_batches_shards_and_row_order(arena):
    targets = arena.targets[:5]
    together = by_target(arena.prepared_attack(precision="float64").run(targets))
    singly = arena.prepared_attack(precision="float64", searches=1, batch_tokens=1)
    shards = [targets[3:][::-1], targets[:3]]
    assert by_target(o for shard in shards for o in singly.run(shard)) == together


ODD_TEXTS = [
    *("", "  ", "\u200b", "?!?!", "~~~~ ~~~~ bad", "I", "这家店的面很好吃", "ok 👩\u200d🍳 good"),
    "The U.K. film (v2.1) isn't  lovely £9.99\u00a0!",
    "## Menu Ġ [SEP] <mask> great cafe\u0301 İs ﬁne\nsuperb",
    "The soup is lovely. " * 200 + "The hotel is awful.",
    "a" * 300,
]


@pytest.mark.parametrize("arena", list(setups(turn=0)), indirect=True)
def test_odd_texts_give_one_outcome_each_and_no_error(arena):
    prepared_attack = arena.prepared_attack(Budget(max_queries=300))
    if arena.task == "tagging":
        rows = [("Anna", "left", "Oslo", *text.split(" ")) for text in ODD_TEXTS]
        odd = [Target(i, " ".join(t), "PER", None, True, t, 0, 1) for i, t in enumerate(rows)]
    else:
        texts = [replace(arena.targets[0], text=text) for text in ODD_TEXTS]
        odd = [replace(t, label=label) for t in texts for label in arena.victim.labels]
    outcomes = list(prepared_attack.run(odd))
    assert len(outcomes) == len(odd)
    assert [(o.target.text, o.reason) for o in outcomes if o.status is Status.ERROR] == []
    long = [o for o in outcomes if o.target.text.endswith("The hotel is awful.")]
    assert long and all(o.truncated for o in long)
    assert all(o.adversarial_text.endswith("is awful.") for o in long if o.adversarial_text)
