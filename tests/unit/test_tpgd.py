import numpy as np
import pytest
import tiny
import torch

from subvert.attacks.tpgd.ascent import Ascent
from subvert.attacks.tpgd.decoding import Decoder
from subvert.attacks.tpgd.description import TpgdSettings
from subvert.attacks.tpgd.filters import has_antonym
from subvert.attacks.tpgd.head import load_head
from subvert.attacks.tpgd.pilot import choose_layer
from subvert.errors import InputError
from subvert.lexicon.wordnet import are_antonyms, synonyms
from subvert.models.inputs.subwords import Piece, Subwords
from subvert.records import Edit
from subvert.runner.prepared_attack import SAME_CHECKPOINT
from subvert.text import apply_edits


@pytest.mark.parametrize(
    "pair", [("loved", "hated"), ("Good", "bad"), ("best", "worst"), ("reliable", "unreliable")]
)
def test_antonyms_are_found_through_inflection(pair):
    assert are_antonyms(*pair)
    assert are_antonyms(*reversed(pair))


def test_other_words_are_no_antonyms():
    assert not are_antonyms("good", "great")
    assert "movie" in synonyms("film")


def test_the_antonym_filter_reads_whole_words():
    assert has_antonym("It is useful", [Edit(9, 12, "less")])
    assert not has_antonym("It is useful", [Edit(0, 2, "He")])


def test_the_pilot_takes_the_lowest_similarity_above_the_threshold():
    assert choose_layer({3: 0.97, 4: 0.85, 5: 0.9, 6: 0.4}, 0.8) == 4
    assert choose_layer({3: 0.6, 4: 0.7}, 0.8) == 4


@pytest.mark.parametrize("family", ["bert", "roberta", "albert"])
def test_decoded_pieces_are_spliced_into_the_original(family):
    subwords = Subwords(tiny.tokenizer(family), tiny.WINDOW)
    decoder = Decoder(subwords, len(subwords.vocabulary), torch.device("cpu"))
    text = "The  soup\u00a0😀 is lovely, Ġ"
    layout = decoder.layout(text, subwords.encode([text])[0])
    ids = [layout.encoding.tokens.ids[position] for position in layout.editable]
    assert decoder.edits(layout, ids) == []
    lovely, awful = (subwords.piece_ids[Piece(word, True)] for word in ("lovely", "awful"))
    edits = decoder.edits(layout, [awful if i == lovely else i for i in ids])
    assert apply_edits(text, edits) == "The  soup\u00a0😀 is awful, Ġ"


def start_climb(zoo, **settings):
    proxy = zoo.load("bert", "text")
    climber = Ascent(proxy, load_head(proxy, zoo.base("bert")), TpgdSettings(**settings))
    text = "The soup is lovely"
    layout = climber.decoder.layout(text, proxy.subwords.encode([text])[0])
    return proxy, climber, climber.start(layout, 1, 1, np.random.default_rng(0))


@pytest.mark.parametrize("masking", [False, True])
def test_random_masking_masks_one_token(zoo, masking):
    proxy, _, climb = start_climb(zoo, random_masking=masking)
    assert climb.tokens.ids.count(proxy.subwords.mask_id) == masking


def test_a_restart_ends_where_it_leaves_the_radius(zoo):
    proxy, climber, climb = start_climb(zoo, radius=1.0, start_noise=0, step_size=10)
    (((rest, decoded),),) = proxy.runtime.scheduler().run([climber.advance([climb])])
    assert (rest, len(decoded)) == (None, 1)


def test_the_gate_keeps_dissimilar_texts_from_the_victim(zoo):
    victim, proxy = zoo.load("bert", "text"), zoo.load("bert", "text")
    prepared_attack = zoo.prepared_attack("tpgd", victim, "text", proxy, min_similarity=1.0)
    assert {outcome.cost.queries for outcome in prepared_attack.run(zoo.targets("text", 4))} == {0}
    assert prepared_attack.describe().caveats[0] == SAME_CHECKPOINT


@pytest.mark.parametrize(
    ("family", "settings", "message"),
    [("xlnet", {}, "no masked-LM head"), ("bert", {"layer": 3}, "has 2 layers")],
)
def test_an_unfit_proxy_is_refused(zoo, family, settings, message):
    with pytest.raises(InputError, match=message):
        zoo.prepared_attack(
            "tpgd", zoo.load("bert", "text"), "text", zoo.load(family, "text"), **settings
        )
