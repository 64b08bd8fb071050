"""Settings that several word attacks have. docs/attacks.md gives their sources."""

from typing import Annotated, ClassVar

from pydantic import Field, PositiveInt

from subvert.models.names import MINILM, EncoderName, is_use
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Similarity


class GreedySettings(AttackSettings):
    unknown_token: Annotated[str, Field(pattern=r"^\S+$")] = "[UNK]"  # written to rank a word


class FilteredSettings(AttackSettings):
    """Of an attack that keeps a window round each change similar."""

    # A threshold does not carry over between encoders.
    USE_THRESHOLD: ClassVar[float]
    MINILM_THRESHOLD: ClassVar[float]

    candidates: PositiveInt = 50
    encoder: EncoderName = MINILM
    min_similarity: Similarity | None = None  # None: by the encoder
    window: PositiveInt = 15  # words; a shorter text is not tested

    @property
    def threshold(self) -> float:
        usual = self.USE_THRESHOLD if is_use(self.encoder) else self.MINILM_THRESHOLD
        return usual if self.min_similarity is None else self.min_similarity
