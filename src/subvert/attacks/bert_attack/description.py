"""BERT-Attack's settings and needs."""

from pydantic import PositiveInt

from subvert.attacks.description import WordsDescription
from subvert.attacks.words.settings import GreedySettings
from subvert.lexicon.settings import VectorsFile
from subvert.models.helper_models.names import BERT, EncoderName, MaskedLmName
from subvert.settings.base import Share, Similarity, option


class BertAttackSettings(GreedySettings):
    masked_lm: MaskedLmName = option(BERT, "The model that proposes substitutes.")
    candidates: PositiveInt = option(48, "The substitutes to try for a word.")
    max_words_changed: Share = option(
        0.4, "The largest share of words to change. One word is always allowed."
    )
    vectors: VectorsFile | None = option(
        None, "Word vectors for the authors' optional filter of substitutes."
    )
    min_word_cosine: Similarity = option(0.4, "The least cosine that this filter allows.")
    encoder: EncoderName | None = option(
        None, "An encoder for TextAttack's similarity test of the whole text."
    )
    min_similarity: Similarity = option(0.2, "The least cosine that this test allows.")


class BertAttackDescription(WordsDescription):
    title = "BERT-Attack"
    implementation, Settings = "BertAttack", BertAttackSettings
