"""BERT-Attack's settings and needs. docs/attacks.md explains them."""

from pydantic import PositiveInt

from subvert.attacks.description import WordsDescription
from subvert.attacks.words.settings import GreedySettings
from subvert.lexicon.settings import VectorsFile
from subvert.models.helper_models.names import BERT, EncoderName, MaskedLmName
from subvert.settings.base import Share, Similarity


class BertAttackSettings(GreedySettings):
    masked_lm: MaskedLmName = BERT
    candidates: PositiveInt = 48
    max_words_changed: Share = 0.4
    vectors: VectorsFile | None = None  # if given, a substitute's vector must be near the word's
    min_word_cosine: Similarity = 0.4
    encoder: EncoderName | None = None  # if given, the whole text must stay similar
    min_similarity: Similarity = 0.2


class BertAttackDescription(WordsDescription):
    title = "BERT-Attack"
    implementation, Settings = "BertAttack", BertAttackSettings
