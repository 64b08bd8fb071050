"""Settings that several word attacks have. docs/attacks.md gives their sources."""

from typing import Annotated, ClassVar

from pydantic import Field, PositiveInt

from subvert.models.helper_models.names import MINILM, EncoderName, is_use
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Similarity


class GreedySettings(AttackSettings):
    # Replaces a word in the probe that measures how much the word matters.
    unknown_token: Annotated[str, Field(pattern=r"^\S+$")] = "[UNK]"


class FilteredSettings(AttackSettings):
    """Configures an attack that requires the words round each change to stay similar."""

    # Cosines of different encoders are on different scales, so each encoder has its own threshold.
    USE_THRESHOLD: ClassVar[float]
    MINILM_THRESHOLD: ClassVar[float]

    candidates: PositiveInt = 50
    encoder: EncoderName = MINILM
    min_similarity: Similarity | None = None  # None uses the encoder's default threshold
    window: PositiveInt = 15  # words; a shorter text is not tested

    @property
    def threshold(self) -> float:
        default = self.USE_THRESHOLD if is_use(self.encoder) else self.MINILM_THRESHOLD
        return default if self.min_similarity is None else self.min_similarity
