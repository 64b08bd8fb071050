"""Settings that several word attacks have. docs/attacks.md gives their sources."""

from typing import Annotated, ClassVar

from pydantic import Field, PositiveInt

from subvert.models.helper_models.names import MINILM, EncoderName, is_use
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Similarity, option


class GreedySettings(AttackSettings):
    unknown_token: Annotated[str, Field(pattern=r"^\S+$")] = option(
        "[UNK]", "What replaces a word to measure how much it matters."
    )


class FilteredSettings(AttackSettings):
    """Configures an attack that requires the words round each change to stay similar."""

    # Cosines of different encoders are on different scales, so each encoder has its own threshold.
    USE_THRESHOLD: ClassVar[float]
    MINILM_THRESHOLD: ClassVar[float]

    candidates: PositiveInt = option(50, "The substitutes to consider for a word.")
    encoder: EncoderName = option(MINILM, "The model that measures similarity.")
    min_similarity: Similarity | None = option(
        None, "The least cosine, in place of the encoder's usual threshold."
    )
    window: PositiveInt = option(
        15, "The words round a change that are compared. A shorter text is not tested."
    )

    @property
    def threshold(self) -> float:
        default = self.USE_THRESHOLD if is_use(self.encoder) else self.MINILM_THRESHOLD
        return default if self.min_similarity is None else self.min_similarity
