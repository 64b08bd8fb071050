"""Refuse bad data, labels and models before any job starts. The config comes on standard input."""

import json
import sys
from functools import cache

from subvert.data.examples import Corpus, targets_of
from subvert.data.labels import check_task, with_model_labels
from subvert.errors import InputError
from subvert.lexicon.drawing import Pen
from subvert.models import loading
from subvert.models.classifier import ModelCard
from subvert.models.masked_lm import check_has_head
from subvert.records import Task
from subvert.runner.campaign import check_proxy
from subvert.settings.columns import METRIC_OF_COLUMN
from subvert.settings.tpgd import TpgdSettings
from subvert.settings.workflow import WorkflowConfig
from subvert.stages.data import read_splits


def check_inputs(config: WorkflowConfig) -> None:
    @cache
    def splits(data: str) -> tuple[Corpus, Corpus]:
        return read_splits(config.datasets[data])

    @cache
    def card(name: str) -> ModelCard:
        """Of a given checkpoint, or of the model that training will make."""
        model = config.models[name]
        if model.base is None or model.data is None:
            return ModelCard.read(model.checkpoint or "")
        loading.load_encoder_config(model.base)
        train, _ = splits(model.data)
        return ModelCard(name, train.declared_labels, train.task is Task.TAGGING)

    for run in config.runs:
        victim, (_, test) = card(run.victim), splits(run.data)
        check_task(test, victim.name, victim.is_tagger)
        test = with_model_labels(test, victim.labels, victim.name)
        targets_of(test, config.datasets[run.data].edit_premise)
        settings = config.attack_settings(run)
        if glyphs := getattr(settings, "glyphs", None):
            Pen(glyphs)
        if run.proxy is not None:
            check_proxy(card(run.proxy), victim)
            if isinstance(settings, TpgdSettings):
                loading.load_config(settings.encoder)
                if masked_lm := settings.masked_lm or config.models[run.proxy].base:
                    check_has_head(masked_lm)
    needed = {METRIC_OF_COLUMN[column] for table in config.tables for column in table.columns}
    for metric, model in config.metrics.plain().items():
        if metric in needed:
            loading.load_config(model)


if __name__ == "__main__":
    try:
        check_inputs(WorkflowConfig.parse(json.load(sys.stdin)))
    except InputError as error:
        sys.exit(f"Error: {error}")
