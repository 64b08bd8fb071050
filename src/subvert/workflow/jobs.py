"""What each rule's job is told: just what its result depends on. Its inputs follow from this."""

from subvert.noisy_text.settings import NoiseSettings
from subvert.operations.options import AttackOptions
from subvert.runner.plan import AttackPlan
from subvert.settings.base import Settings
from subvert.settings.resources import FileName, ModelName, ResultFile
from subvert.training.settings import TrainRequest
from subvert.workflow.config.experiment import DataSpec


class DataJob(Settings):
    spec: DataSpec
    split: str


class TrainJob(TrainRequest):
    examples: ResultFile


class AugmentJob(Settings):
    train: ResultFile
    test: ResultFile
    outcomes: ResultFile
    limit: int | None
    seed: int
    edit_premise: bool


class PiecesJob(Settings):
    tokenizer: ModelName


class VictimJob(Settings):
    """A model on some rows."""

    victim: ModelName
    is_given: bool  # and not trained here, so that its labels may be mixed up
    examples: ResultFile
    options: AttackOptions


class ShardJob(VictimJob):
    plans: tuple[AttackPlan, ...]  # several, for a worst case, in the order that they run
    proxy: ModelName | None
    prepared: dict[str, ResultFile]  # by rule
    evaluation: ResultFile | None  # if only rows that the victim gets right are attacked
    labelled_only: bool  # as training samples them
    start: int
    stop: int


class EvaluationJob(VictimJob):
    train: ResultFile
    rows: int | None


class NoiseJob(VictimJob):
    noise: NoiseSettings
    rows: int


class SuccessesJob(VictimJob):
    """A replay, or a count of entities in the first `rows` rows."""

    outcomes: ResultFile
    rows: int | None = None


class RatingFiles(Settings):
    ratings: list[FileName]
