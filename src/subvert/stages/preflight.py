"""Refuse bad data, labels and models before any job starts. The config comes on standard input."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from subvert.data.examples import Corpus, read_corpus, targets_of
from subvert.data.labels import check_task, with_model_labels
from subvert.errors import InputError
from subvert.lexicon.drawing import Pen
from subvert.lexicon.hownet import HowNet
from subvert.lexicon.vectors import Vectors
from subvert.metrics.measure import check_metric
from subvert.models import loading
from subvert.models.card import ModelCard
from subvert.models.extras import NotInstalled
from subvert.models.masked_lm import check_has_head
from subvert.models.universal_encoder import UniversalEncoder
from subvert.records import Task
from subvert.runner.campaign import check_proxy
from subvert.settings.attacks import AttackSettings
from subvert.settings.baselines import OWN_TRAINING_ROWS
from subvert.settings.encoders import is_use
from subvert.settings.glyphs import GlyphSettings
from subvert.settings.run import Hardware
from subvert.settings.tpgd import TpgdSettings
from subvert.settings.workflow import WorkflowConfig
from subvert.shortages import plain_errors
from subvert.stages.data import read_test, read_train

_OPENERS: dict[str, Callable[[str], object]] = {
    "encoder": lambda name: UniversalEncoder(name) if is_use(name) else loading.load_config(name),
    "masked_lm": check_has_head,
    "language_model": loading.load_config,
    "vectors": Vectors.read,
    "hownet": HowNet,
    "idf_data": lambda source: source == OWN_TRAINING_ROWS or read_corpus(source, "train"),
    "font": lambda path: Pen(GlyphSettings(font=path)),
}


def check_inputs(config: WorkflowConfig, with_conda: bool = False) -> None:
    """`with_conda` passes over a library or program that only the jobs' environments have."""

    @cache
    def splits(data: str) -> tuple[Corpus, Corpus]:
        return read_train(config.datasets[data]), read_test(config.datasets[data])

    @cache
    def card(name: str) -> ModelCard:
        """Of a given checkpoint, or of the model that training will make."""
        model = config.recipe(name)
        if model.base is None or model.data is None:
            return ModelCard.read(model.checkpoint or "")
        loading.load_encoder_config(model.base)
        train, _ = splits(model.data)
        if model.skip_rows >= len(train.examples):
            raise InputError(f"{name} skips all {len(train.examples)} rows of {model.data}.")
        return ModelCard(name, train.declared_labels, train.task is Task.TAGGING)

    rows = config.filled_rows
    meetings = [(run.data, run.victim) for run in config.runs]
    meetings += [(row.ours.data, row.ours.victim) for row in rows if row.ours]
    meetings += [(row.replay[0].data, row.replay[1]) for row in rows if row.replay]
    for data, model in dict.fromkeys(meetings):
        victim, (_, test) = card(model), splits(data)
        check_task(test, victim.name, victim.is_tagger)
        test = with_model_labels(test, victim.labels, victim.name)
        targets_of(test, config.datasets[data].edit_premise)
    for run in dict.fromkeys(part for whole in config.runs for part in config.parts(whole)):
        if run.proxy is not None:
            check_proxy(card(run.proxy), card(run.victim))
        settings = config.attack_settings(run)
        _check_resources(settings, with_conda)
        base = run.proxy and config.recipe(run.proxy).base
        if isinstance(settings, TpgdSettings) and base and not settings.masked_lm:
            _open("masked_lm", base)
    for metric, model in config.metrics.plain().items():
        if metric in config.needed_metrics:
            with _left_to_conda(with_conda):
                check_metric(metric, model, Hardware(device="cpu"))


@contextmanager
def _left_to_conda(with_conda: bool) -> Iterator[None]:
    try:
        yield
    except NotInstalled:
        if not with_conda:
            raise


def _check_resources(settings: AttackSettings, with_conda: bool) -> None:
    """Open what an attack's settings name, known by their keys."""
    if not type(settings).__module__.startswith("subvert."):
        return
    if glyphs := getattr(settings, "glyphs", None):
        Pen(glyphs)
    for key in _OPENERS:
        if value := getattr(settings, key, None):
            with _left_to_conda(with_conda):
                _open(key, value)


@cache
def _open(key: str, value: str) -> None:
    _OPENERS[key](value)


if __name__ == "__main__":
    with plain_errors():
        check_inputs(WorkflowConfig.parse(json.load(sys.stdin)), "--with-conda" in sys.argv)
