import numpy as np
import pytest
import tiny
import torch
import transformers as hf

from subvert.attacks.cwba.description import CwbaSettings
from subvert.attacks.cwba.optimiser import SlotOptimiser
from subvert.attacks.cwba.retokenising import count_retokenised
from subvert.attacks.cwba.splitting import Splitter, resplit
from subvert.errors import InputError
from subvert.lexicon import glyphs
from subvert.lexicon.rendering import GlyphRenderer
from subvert.lexicon.settings import GlyphSettings
from subvert.models.inputs.subwords import Subwords
from subvert.records import Edit, Status, Task
from subvert.text import word_spans


def split_all(subwords, text, min_length=3):
    splitter = Splitter(subwords, glyphs.attachable_pieces(subwords, GlyphSettings()), min_length)
    (encoding,) = subwords.encode([text])
    words = [splitter.split(text, word, encoding) for word in word_spans(text)]
    return resplit(encoding, [word for word in words if word], subwords.window)


def test_a_word_gets_its_longest_start_and_end_round_a_middle():
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens = [*specials, "boston", "in", "b", "bo", "i", "##s", "##t", "##st", "##n", "##on"]
    tokenizer = hf.BertTokenizer(vocab={token: i for i, token in enumerate(tokens)})
    split = split_all(Subwords(tokenizer, 20), "in Boston")
    assert [tokens[i] for i in split.tokens.ids] == ["[CLS]", "in", "bo", "##st", "##on", "[SEP]"]
    assert (split.slot_positions, split.slots[0].span) == ([3], (5, 7))
    assert split_all(Subwords(tokenizer, 20), "in Boston", min_length=2).slot_positions == [2, 4]


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_split_pieces_still_spell_the_text(family):
    tokenizer, text = tiny.tokenizer(family), "lovely (soup) is superb"
    split = split_all(Subwords(tokenizer, tiny.WINDOW), text)
    assert len(split.slots) >= 3
    assert tokenizer.decode(split.tokens.ids) == tokenizer.decode(tokenizer(text)["input_ids"])


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_split_pieces_fit_the_window_and_keep_the_closing_token(family):
    tokenizer, text = tiny.tokenizer(family), "charming garden " * 30
    split = split_all(Subwords(tokenizer, tiny.WINDOW), text)
    assert len(split.tokens.ids) == tiny.WINDOW
    assert split.tokens.ids[-1] == tokenizer("a")["input_ids"][-1]


def test_the_pen_leaves_out_what_the_font_lacks():
    pen = GlyphRenderer(GlyphSettings())
    assert [pen.can_draw(text) for text in ("rn", "ӏ", "好", "א", "\u0301")] == [1, 1, 0, 0, 0]
    assert pen.draw("m" * 30).shape == (32, 96)


def test_glyphs_are_cached_by_string(zoo, tmp_path, monkeypatch):
    monkeypatch.setenv("SUBVERT_CACHE", str(tmp_path))
    settings, cpu = GlyphSettings(weights=zoo.resnet()), torch.device("cpu")
    drawn, draw = [], GlyphRenderer.draw
    monkeypatch.setattr(
        GlyphRenderer, "draw", lambda pen, text: drawn.append(text) or draw(pen, text)
    )
    first = glyphs.cached_glyphs(["a", "b"], settings, cpu)
    second = glyphs.cached_glyphs(["c", "b", "a"], settings, cpu)
    assert drawn == ["a", "b", "c"]
    assert np.array_equal(second.vectors[[2, 1]], first.vectors)
    assert not np.array_equal(*first.vectors)


def test_a_bad_font_is_named(tmp_path):
    with pytest.raises(InputError, match="Cannot read the font"):
        GlyphRenderer(GlyphSettings(font=str(tmp_path / "none.ttf")))


@pytest.mark.parametrize(
    ("task", "expected"), [(Task.TEXT, (300, 7, 2, 15)), (Task.TAGGING, (100, 5, 1, 2))]
)
def test_the_paper_preset_follows_the_task_and_yields_to_the_user(task, expected):
    paper = CwbaSettings.resolve({"preset": "paper", "glyphs": {"width": 64}}, task)
    assert (paper.steps, paper.kappa, paper.word_counts[0], paper.word_counts[-1]) == expected
    assert (paper.lambda_visual, paper.lambda_length, paper.learning_rate) == (0.1, 2, 0.3)
    assert (paper.glyphs.width, paper.glyphs.height) == (64, 75)


@pytest.mark.exhaustive
@pytest.mark.parametrize("task", ["text", "tagging"])
def test_the_paper_preset_breaks_targets(zoo, task):
    prepared_attack = zoo.prepared_attack(
        "cwba", zoo.load("bert", task), task, preset="paper", steps=20
    )
    statuses = {outcome.status for outcome in prepared_attack.run(zoo.targets(task, 8))}
    assert Status.SUCCESS in statuses
    assert Status.ERROR not in statuses


@pytest.mark.exhaustive
def test_a_heavy_length_loss_keeps_the_length(zoo):
    def length_changes(weight):
        prepared_attack = zoo.prepared_attack(
            "cwba", zoo.load("bert", "text"), "text", lambda_length=weight, prune=False,
            steps=30, check_every=0, samples=0,
        )  # fmt: skip
        found = [o for o in prepared_attack.run(zoo.targets("text", 16)) if o.adversarial_text]
        return {len(o.adversarial_text) - len(o.target.text) for o in found}

    assert length_changes(100) == {0}
    assert length_changes(0) - {0}


@pytest.mark.parametrize(("piece", "retokenised"), [("##x", 0), ("##sl", 1), ("##st", None)])
def test_a_word_is_retokenised_when_its_new_piece_merges_with_a_neighbour(piece, retokenised):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "in", "boston", "bo", "##st", "##on"]
    tokens += ["##x", "##sl", "##slon"]
    subwords = Subwords(hf.BertTokenizer(vocab={t: i for i, t in enumerate(tokens)}), 20)
    splitter = Splitter(subwords, glyphs.attachable_pieces(subwords, GlyphSettings()), 3)
    text = "Boston in Boston"
    words = [
        splitter.split(text, word, subwords.encode([text])[0]) for word in word_spans(text)[::2]
    ]
    chosen = {word.slots[0]: tokens.index(piece) for word in words}
    edits = [Edit(*slot.span, piece[2:]) for slot in chosen]
    assert count_retokenised(text, edits, words, chosen, subwords) == {
        "changed_words": 0 if retokenised is None else 2,
        "retokenised_words": 2 * (retokenised or 0),
    }


@pytest.mark.parametrize(("task", "hard_gradient"), [("tagging", "top"), ("text", "all")])
def test_a_repeated_hard_sample_costs_nothing_and_changes_nothing(
    zoo, monkeypatch, task, hard_gradient
):
    settings = {"steps": 30, "step_samples": 4, "check_every": 0, "hard_gradient": hard_gradient}
    victim, targets = zoo.load("bert", task, precision="float64"), zoo.targets(task, 3)
    ends, sample = [], SlotOptimiser.sample
    monkeypatch.setattr(
        SlotOptimiser, "sample", lambda o, state, n: ends.append(state) or sample(o, state, n)
    )

    def run(*groups):
        ends.clear()
        attack = zoo.prepared_attack("cwba", victim, task, **settings)
        found = {o.target: o for group in groups for o in attack.run(group)}
        logits = torch.cat([end.logits for end in sorted(ends, key=lambda end: end.seed)])
        outcomes = [found[target] for target in targets]
        return logits, [o.edits for o in outcomes], [o.cost.backward_passes for o in outcomes]

    logits, edits, passes = run(targets)
    assert run(*([target] for target in targets))[1:] == (edits, passes)
    monkeypatch.setattr(SlotOptimiser, "_repeats", lambda optimiser, states: None)
    every_logits, every_edits, every_pass = run(targets)
    assert torch.allclose(logits, every_logits, atol=1e-6)
    assert edits == every_edits
    assert sum(every_pass) / 2 < sum(passes) < 0.8 * sum(every_pass)
