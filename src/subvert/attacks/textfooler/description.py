"""TextFooler's settings and needs. docs/attacks.md explains them."""

from subvert.attacks.description import WordsDescription
from subvert.attacks.words.settings import FilteredSettings
from subvert.lexicon.settings import VectorsFile
from subvert.settings.base import Similarity


class TextFoolerSettings(FilteredSettings):
    USE_THRESHOLD, MINILM_THRESHOLD = 0.878, 0.8

    vectors: VectorsFile | None = None  # the counter-fitted vectors; None is the bundled table
    min_word_cosine: Similarity = 0.5


class TextFoolerDescription(WordsDescription):
    title = "TextFooler"
    implementation, Settings = "TextFooler", TextFoolerSettings
