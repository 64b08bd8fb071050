"""The baselines' settings. docs/attacks.md gives their sources, and each departure."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from subvert.records import Task
from subvert.settings.attacks import MINILM, AttackSettings, Similarity
from subvert.settings.encoders import is_use

OWN_TRAINING_ROWS = "train"  # as `idf_data` in the workflow: those of the run's data set
BERT = "google-bert/bert-base-uncased"
Share = Annotated[float, Field(gt=0, le=1)]


class GreedySettings(AttackSettings):
    unknown_token: Annotated[str, Field(pattern=r"^\S+$")] = "[UNK]"  # written to rank a word


class GatedSettings(AttackSettings):
    """Of an attack that keeps a window round each change similar."""

    # A threshold does not carry over between encoders.
    USE_THRESHOLD: ClassVar[float]
    MINILM_THRESHOLD: ClassVar[float]

    candidates: PositiveInt = 50
    encoder: str = MINILM
    min_similarity: Similarity | None = None  # None: by the encoder
    window: PositiveInt = 15  # words; a shorter text is not tested

    @property
    def threshold(self) -> float:
        usual = self.USE_THRESHOLD if is_use(self.encoder) else self.MINILM_THRESHOLD
        return usual if self.min_similarity is None else self.min_similarity


class DeepWordBugSettings(GreedySettings):
    max_distance: PositiveInt = 30


class TextFoolerSettings(GatedSettings):
    USE_THRESHOLD, MINILM_THRESHOLD = 0.878, 0.8

    vectors: str | None = None  # the counter-fitted vectors; None is the bundled table
    min_word_cosine: Similarity = 0.5


class BaeSettings(GatedSettings):
    USE_THRESHOLD, MINILM_THRESHOLD = 0.9363, 0.85

    masked_lm: str = BERT


class BertAttackSettings(GreedySettings):
    masked_lm: str = BERT
    candidates: PositiveInt = 48
    max_words_changed: Share = 0.4
    vectors: str | None = None  # if given, a substitute must be near the word among them
    min_word_cosine: Similarity = 0.4
    encoder: str | None = None  # if given, the whole text must stay similar
    min_similarity: Similarity = 0.2


class PwwsSettings(GreedySettings):
    pass


class PsoSettings(AttackSettings):
    hownet: str | None = None  # HowNet.txt; None is WordNet
    particles: PositiveInt = 60
    iterations: PositiveInt = 20
    max_words_changed: Share = 0.25


class ZeroeSettings(AttackSettings):
    probability: Share = 0.2
    neighbours: PositiveInt = 20
    tries: PositiveInt = 100
    vectors: str | None = None  # the authors' glyph vectors; None is rendered pixels
    font: str | None = None


class GbdaSettings(AttackSettings):
    preset: Literal["default", "paper"] = "default"

    language_model: str = "distilbert/distilgpt2"
    idf_data: str | None = None  # training rows; None is the bundled DBpedia sample
    steps: PositiveInt = 60
    samples: PositiveInt = 2  # in each step
    learning_rate: PositiveFloat = 0.3
    start_logit: PositiveFloat = 15.0
    temperature: PositiveFloat = 1.0
    kappa: NonNegativeFloat = 5.0
    lambda_fluency: NonNegativeFloat = 1.0
    lambda_similarity: NonNegativeFloat = 1.0
    draws: PositiveInt = 100
    transfer_draws: PositiveInt = 1000
    max_tokens: PositiveInt = 256

    @classmethod
    def preset_values(cls, preset: object, task: Task) -> dict[str, Any]:
        return {"steps": 100, "samples": 10} if preset == "paper" else {}
