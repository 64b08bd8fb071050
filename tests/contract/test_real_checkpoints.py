"""A few checks on real models, with text written for the purpose."""

import numpy as np
import pytest
import torch
import transformers as hf

from subvert.attacks.cwba.splitting import Splitter
from subvert.lexicon.glyphs import attachable_pieces, cached_glyphs
from subvert.lexicon.settings import GlyphSettings
from subvert.models.checkpoints.loading import load_tokenizer
from subvert.models.hardware.runtime import Runtime
from subvert.models.inputs.subwords import Subwords
from subvert.models.victims.classifier import Classifier
from subvert.records import Status, Target, Task
from subvert.runner.plan import AttackPlan
from subvert.runner.prepared_attack import PreparedAttack
from subvert.text import word_spans

pytestmark = pytest.mark.hub
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


@pytest.mark.parametrize("name", [SST2, "distilbert/distilroberta-base", "albert/albert-base-v2"])
def test_real_tokenizers_split_every_word(name):
    subwords, text = Subwords(load_tokenizer(name), 512), "Our unwatchably (sluggish) sequel"
    splitter = Splitter(subwords, attachable_pieces(subwords, GlyphSettings()), 3)
    (encoding,) = subwords.encode([text])
    for word in word_spans(text):
        split = splitter.split(text, word, encoding)
        ids = [split.start_id, *(slot.piece_id for slot in split.slots), split.end_id]
        assert "".join(subwords.pieces[i].text for i in ids).lower() == text[slice(*word)].lower()


def test_resnet_puts_look_alikes_close():
    m, rn, x = cached_glyphs(["m", "rn", "x"], GlyphSettings(), torch.device("cpu")).vectors
    assert np.linalg.norm(m - rn) < np.linalg.norm(m - x)


@pytest.mark.exhaustive
def test_tpgd_fools_a_public_model():
    runtime = Runtime.choose()
    victim, proxy = Classifier.load(SST2, runtime), Classifier.load(SST2, runtime)
    target = Target(0, "The plot is thin, but the cast keeps it moving along.", "POSITIVE")
    (outcome,) = PreparedAttack(
        AttackPlan.resolve("tpgd", {"layer": 5}, Task.TEXT, True), victim, proxy
    ).run([target])
    assert outcome.status is Status.SUCCESS
    answer = hf.pipeline("text-classification", SST2)(outcome.adversarial_text)
    assert answer[0]["label"] == "NEGATIVE"
