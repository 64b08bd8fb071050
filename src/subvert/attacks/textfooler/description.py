"""TextFooler's settings and needs."""

from subvert.attacks.description import WordsDescription
from subvert.attacks.words.settings import FilteredSettings
from subvert.lexicon.settings import VectorsFile
from subvert.settings.base import Similarity, option


class TextFoolerSettings(FilteredSettings):
    USE_THRESHOLD, MINILM_THRESHOLD = 0.878, 0.8

    vectors: VectorsFile | None = option(
        None, "The counter-fitted vectors, in place of the stand-in."
    )
    min_word_cosine: Similarity = option(
        0.5, "With those, the least cosine between a word and its substitute."
    )


class TextFoolerDescription(WordsDescription):
    title = "TextFooler"
    implementation, Settings = "TextFooler", TextFoolerSettings
