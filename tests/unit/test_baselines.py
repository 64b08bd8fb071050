"""The baselines' searches against scripted victims, and their resources."""

import math
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from subvert.attacks.base import Case, NothingToEdit, Toolbox
from subvert.attacks.deepwordbug.attack import DeepWordBug, typos
from subvert.attacks.deepwordbug.description import DeepWordBugSettings
from subvert.attacks.gbda.constraints import SoftConstraints
from subvert.attacks.gbda.description import GbdaSettings
from subvert.attacks.gbda.writing import editable_positions, written_edits
from subvert.attacks.pso.attack import Pso
from subvert.attacks.pso.description import PsoSettings
from subvert.attacks.pso.swarm import Swarm, accelerate
from subvert.attacks.pwws.attack import Pwws
from subvert.attacks.textfooler.attack import TextFooler
from subvert.attacks.textfooler.description import TextFoolerSettings
from subvert.attacks.words.filters import SimilarityFilter, same_part_of_speech
from subvert.attacks.words.greedy import greedy_search
from subvert.attacks.words.settings import GreedySettings
from subvert.attacks.words.wording import Wording
from subvert.attacks.zeroe.attack import pixel_vectors
from subvert.errors import InputError
from subvert.lexicon.hownet import HowNet
from subvert.lexicon.vectors import Vectors
from subvert.lexicon.wordnet import synonyms, synset_lemmas
from subvert.models.hardware.runtime import Runtime
from subvert.models.helper_models.mask_filler import MaskFiller
from subvert.models.inputs.subwords import Piece, Subwords
from subvert.records import Score, Span, Status, Target
from subvert.scheduling.scheduler import BatchLimits, Scheduler
from subvert.settings.run import Budget
from subvert.text import apply_edits, words_of


class WordWeights:
    """A victim whose margin is the sum of its words' weights."""

    def __init__(self, **weights):
        self.weights, self.asked = weights, []

    def scores(self, texts):
        yield from ()
        texts = list(texts)
        self.asked += texts
        margins = {t: sum(self.weights.get(w, 0) for w in words_of(t)) - 0.5 for t in texts}
        return {text: Score(margin, margin) for text, margin in margins.items()}

    probes = scores

    def permits(self, text):
        return True


def case_of(text, victim=None, seed=0):
    return Case(Target(0, text, "yes"), Span(0, len(text)), victim, np.random.default_rng(seed))


def finish(search):
    return next(Scheduler(BatchLimits()).run([search]))


def attacked(attack, text, victim):
    edits = finish(attack.search(case_of(text, victim)))
    return edits and apply_edits(text, edits)


def offering(**by_word):
    def options(wording, index):
        yield from ()
        return [wording.swapped(index, word) for word in by_word.get(wording[index], [])]

    return options


@pytest.fixture
def toolbox():
    return Toolbox(Runtime.choose())


@given(st.text("ab -'é\u0301.\n好", max_size=20), st.dictionaries(st.integers(0, 5), st.text("xy")))
def test_a_wordings_edits_rebuild_its_text(text, swaps):
    wording = Wording.of(case_of(text))
    wording = replace(wording, swaps={i: w for i, w in swaps.items() if i < len(wording.spans)})
    assert apply_edits(text, wording.edits()) == wording.text
    for index in range(len(wording.spans)):
        assert wording[index].join(wording.around(index)) == wording.text


def test_words_keep_their_hyphens_and_stopwords_are_left_alone():
    wording = Wording.of(case_of("It isn't a well-made film, Anna."))
    assert [wording[i] for i in wording.content_words()] == ["well-made", "film", "Anna"]
    assert wording.without(4) == "It isn't a well-made, Anna."
    assert wording.window(5, 3) == "well-made film, Anna"
    assert wording.with_case_of(5, ["anna", "bob"]) == ["Bob"]


@pytest.mark.parametrize(
    ("flags", "expected", "queries"),
    [({}, "one y z", 5), ({"first_flip": True}, "one y w", 5), ({"most_words": 1}, None, 3),
     ({"singly": True}, "one y w", 4)],
)  # fmt: skip
def test_greedy_keeps_only_improvements_and_stops_on_a_flip(flags, expected, queries):
    victim = WordWeights(one=1, two=2, three=2, x=5, y=0, w=-1, z=-3)
    case = case_of("one two three", victim)
    options = offering(one=["x"], two=["y"], three=["w", "z"])
    edits = finish(greedy_search(case, Wording.of(case), [0, 1, 2], options, **flags))
    assert (edits and apply_edits(case.text, edits), len(victim.asked)) == (expected, queries)


@given(st.text("abcdefgh", min_size=2, max_size=8), st.integers(0, 999))
def test_each_typo_is_one_slip(word, seed):
    found = typos(word, np.random.default_rng(seed))
    assert {OSA.distance(word, typo) for typo in found} == {1}
    assert {len(word) - 1, len(word) + 1} <= {len(typo) for typo in found}


def test_deepwordbug_starts_at_the_weightiest_word_and_obeys_its_distance(toolbox):
    text, victim = "plain lovely superb soup", WordWeights(lovely=1, superb=3)
    after = attacked(DeepWordBug(DeepWordBugSettings(), toolbox), text, victim).split()
    assert [new != old for new, old in zip(after, text.split(), strict=True)] == [0, 1, 1, 0]
    assert victim.asked[5].startswith("plain lovely ")
    capped = DeepWordBug(DeepWordBugSettings(max_distance=1), toolbox)
    assert attacked(capped, text, victim) is None


def test_deepwordbug_spares_only_lower_case_stopwords(toolbox):
    attack = DeepWordBug(DeepWordBugSettings(), toolbox)
    assert attacked(attack, "Not the soup", WordWeights(Not=1)).endswith(" the soup")
    assert attacked(attack, "not the soup", WordWeights(**{"not": 1})) is None


def test_a_text_with_nothing_to_try_is_not_called_robust(toolbox):
    with pytest.raises(NothingToEdit):
        attacked(DeepWordBug(DeepWordBugSettings(), toolbox), "很好吃", WordWeights(好=1))


def test_pwws_names_the_cap_when_the_edit_budget_bars_every_synonym(zoo):
    prepared_attack = zoo.prepared_attack(
        "pwws", zoo.load("bert", "text"), "text", budget=Budget(max_edits=0)
    )
    outcomes = list(prepared_attack.run(zoo.targets("text", 4)))
    assert {outcome.status for outcome in outcomes} == {Status.SKIPPED}
    assert all("cap on edits" in outcome.reason for outcome in outcomes)


def test_pwws_weighs_saliency_by_the_best_substitute(toolbox):
    # `superb` matters most, but no synonym of it helps.
    weights = dict.fromkeys(synset_lemmas("superb"), 3)
    victim = WordWeights(**weights, superb=3, film=1, movie=-4)
    assert attacked(Pwws(GreedySettings(), toolbox), "a superb film", victim) == ("a superb movie")


def test_wordnet_knows_inflections_and_classes():
    assert {"film", "movie"} <= set(synset_lemmas("Films"))
    assert "shoot" in synonyms("film", "VERB") and "shoot" not in synonyms("film", "NOUN")


def test_substitutes_keep_their_part_of_speech():
    wording = Wording.of(case_of("a lovely film"))
    assert [o[1] for o in same_part_of_speech(wording, 1, ["nice", "nicely", "the"])] == ["nice"]
    assert [o[2] for o in same_part_of_speech(wording, 2, ["movie", "eat", "big"])] == [
        "movie",
        "eat",
    ]


def test_the_gate_sorts_filters_and_waives_short_texts(zoo, toolbox):
    wording = Wording.of(case_of("the soup is lovely today"))
    options = [wording.swapped(3, word) for word in ("zqzqzqzq", "lovely", "great")]

    def passing(threshold, window):
        gate = SimilarityFilter(zoo.base("bert"), threshold, window, toolbox)
        return [option[3] for option in finish(gate.passing(wording, 3, options))]

    assert passing(-1, 3)[0] == "lovely" and len(passing(-1, 3)) == 3
    assert passing(0.9999, 3) == ["lovely"]
    assert passing(0.9999, 6) == ["zqzqzqzq", "lovely", "great"]


def test_textfooler_takes_named_vectors_and_then_claims_no_stand_in(zoo, toolbox, tmp_path):
    (tmp_path / "v.txt").write_text("film 1 0\nzebra 1 0.2\nsoup -1 1\n")
    settings = TextFoolerSettings(encoder=zoo.base("bert"))
    victim = WordWeights(film=1, movie=1, movies=1, soup=-9)
    own = TextFooler(settings.model_copy(update={"vectors": str(tmp_path / "v.txt")}), toolbox)
    assert attacked(own, "The Film film", victim) == "The Film zebra"
    assert "the counter-fitted vectors" not in toolbox.notes["stand_ins"]
    TextFooler(settings, toolbox)
    assert "the counter-fitted vectors" in toolbox.notes["stand_ins"]


@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_vectors_are_read_with_or_without_a_header(tmp_path, header):
    (tmp_path / "v.txt").write_text(f'{header}nan 1 0 \n" 1 1 \n7 0 1 \n')
    assert Vectors.read(str(tmp_path / "v.txt")).nearest("nan", 2) == pytest.approx(
        {'"': math.sqrt(0.5), "7": 0}
    )


@pytest.mark.parametrize("content", [None, b"", b"a b c\n", b"\x80\x04pickle", b"a\nb\n"])
@pytest.mark.parametrize("read", [Vectors.read, HowNet])
def test_a_wrong_resource_file_is_named(tmp_path, read, content):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=str(tmp_path)):
        read(str(tmp_path / "file"))


def test_pso_inflects_the_words_that_share_all_sememes(toolbox, tmp_path):
    senses = [
        ("film", "noun [1 film noun]", "{shows|表演物}"),
        ("story", "noun", "{shows|表演物}"),
        ("play", "noun", "{shows|表演物:domain={drama|戏剧}}"),
        ("show", "verb", "{shows|表演物}"),
    ]
    (tmp_path / "HowNet.txt").write_text(
        "".join(f"NO.=1\nW_C=片\nW_E={w}\nG_E={g}\nDEF={d}\n\n" for w, g, d in senses), "utf-8"
    )
    pso = Pso(PsoSettings(hownet=str(tmp_path / "HowNet.txt")), toolbox)
    victim = WordWeights(films=1)
    assert attacked(pso, "two films", victim) == "two stories"
    assert set(victim.asked) == {"two films", "two stories"}


def test_the_swarm_combines_substitutes_that_do_not_flip_alone():
    text = "a b c d e f g h i j k l"
    case = case_of(text, WordWeights(a=1, b=1, c=1, bad=9))
    substitutes = {0: ["bad", "x"], 1: ["y", "bad"], 2: ["z"], 3: ["bad"]}
    swarm = Swarm(case, Wording.of(case), substitutes, PsoSettings(particles=6))
    assert finish(swarm.run()).text == "x y z d e f g h i j k l"


def test_a_particle_speeds_up_where_it_differs_from_the_bests():
    particle, own, best = np.array([[0, 0, 0]]), np.array([[0, 1, 1]]), np.array([0, 0, 2])
    assert accelerate(np.ones((1, 1)), particle, own, best, 0.5).tolist() == [[-2.5, 0.5, 3.5]]


def test_pixels_put_look_alikes_first():
    assert {"о", "ο"} <= set(pixel_vectors(None).nearest("o", 4))


@pytest.mark.parametrize("family", ["bert", "roberta", "albert"])
def test_the_masked_lm_reads_the_right_position_of_any_length(zoo, family):
    filler = MaskFiller(zoo.base(family), 3, Runtime.choose())
    (encoding,) = filler.subwords.encode(["The soup is lovely"])
    (pieces,) = finish(filler.likeliest(encoding.tokens, encoding.positions_in(Span(4, 8))))
    assert "soup" in filler.whole_words(pieces)  # the tiny model copies its input
    assert len(finish(filler.between("The soup " * 99, " is lovely" * 99))) == 3


@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("soup", Piece("film", True), "good film, bad"), ("soup", Piece("e", False), "goode, bad"),
     (",", Piece("is", True), "good soup is bad")],
)  # fmt: skip
def test_gbda_writes_pieces_with_their_spaces(family, old, new, expected):
    subwords, text = Subwords(tiny.tokenizer(family), tiny.WINDOW), "good soup, bad"
    (encoding,) = subwords.encode([text])
    span = Span(text.index(old), text.index(old) + len(old))
    (position,) = editable_positions(subwords, text, encoding, encoding.positions_in(span))
    edits = written_edits(subwords, text, encoding, {position: subwords.piece_ids[new]})
    assert apply_edits(text, edits) == expected


def test_with_the_same_vocabulary_gbdas_critic_is_the_language_model(zoo):
    import transformers as hf

    model, settings = zoo.load("roberta", "text"), {"language_model": zoo.language_model()}
    critic = SoftConstraints(model, GbdaSettings(**settings))
    ids, other = torch.tensor(model.subwords.bare_ids([" the soup is good", " the film is bad"]))
    soft = torch.nn.functional.one_hot(ids, len(model.embeddings)).float()[None]
    real = torch.ones(1, len(ids), dtype=torch.bool)

    def judged_against(original):
        return critic.judge(soft[None], critic.reference(original[None], real), real)

    surprise, recall = judged_against(ids)
    network = hf.AutoModelForCausalLM.from_pretrained(zoo.language_model())
    assert surprise.item() == pytest.approx(network(ids[None], labels=ids[None]).loss.item(), 1e-4)
    assert judged_against(other)[1].item() < recall.item() == pytest.approx(1, abs=1e-4)
    assert not critic.is_bridged
    assert SoftConstraints(zoo.load("bert", "text"), GbdaSettings(**settings)).is_bridged


def test_a_coordinate_that_dominates_a_bridged_models_states_leaves_bertscore_alone(zoo, tmp_path):
    import transformers as hf

    model, plain = zoo.load("bert", "text"), zoo.language_model()
    network = hf.AutoModelForCausalLM.from_pretrained(plain)
    network.base_model.ln_f.bias.data[0] = 200  # as in GPT-2
    network.save_pretrained(tmp_path)
    hf.AutoTokenizer.from_pretrained(plain).save_pretrained(tmp_path)
    ids = torch.tensor(model.subwords.bare_ids(["the soup is good", "the film is bad"]))
    soft = torch.nn.functional.one_hot(ids[1], len(model.embeddings)).float()[None, None]
    real = torch.ones_like(ids[:1], dtype=torch.bool)

    def recall(language_model):
        critic = SoftConstraints(model, GbdaSettings(language_model=language_model))
        return critic.judge(soft, critic.reference(ids[:1], real), real)[1].item()

    assert recall(str(tmp_path)) == pytest.approx(recall(plain), abs=1e-3)
    assert recall(plain) < 0.95


def test_gbda_counts_every_sample_on_both_models(zoo):
    victim, targets = zoo.load("bert", "text"), zoo.targets("text", 1)
    (outcome,) = zoo.prepared_attack("gbda", victim, "text", steps=3, samples=4).run(targets)
    assert (outcome.cost.backward_passes, outcome.cost.proxy_passes) == (12, 25)
