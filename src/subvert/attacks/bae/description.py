"""BAE's settings and needs."""

from subvert.attacks.description import WordsDescription
from subvert.attacks.words.settings import FilteredSettings
from subvert.models.helper_models.names import BERT, MaskedLmName
from subvert.settings.base import option


class BaeSettings(FilteredSettings):
    USE_THRESHOLD, MINILM_THRESHOLD = 0.9363, 0.85

    masked_lm: MaskedLmName = option(BERT, "The model that proposes substitutes.")


class BaeDescription(WordsDescription):
    title = "BAE"
    implementation, Settings = "Bae", BaeSettings
