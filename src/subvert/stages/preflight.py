"""Refuse bad data, labels and models before any job starts. The config comes on standard input."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from subvert.data.examples import Corpus, read_corpus, targets_of
from subvert.data.labels import check_task
from subvert.data.tagging import check_labels
from subvert.errors import InputError
from subvert.lexicon.drawing import Pen
from subvert.lexicon.hownet import HowNet
from subvert.lexicon.language import language_caveats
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


def _check_model(name: str) -> None:
    loading.load_config(name)
    loading.check_weights(name)


def _check_masked_lm(name: str) -> None:
    _check_model(name)
    check_has_head(name)


_OPENERS: dict[str, Callable[[str], object]] = {
    "encoder": lambda name: UniversalEncoder(name) if is_use(name) else _check_model(name),
    "masked_lm": _check_masked_lm,
    "language_model": _check_model,
    "vectors": Vectors.read,
    "hownet": HowNet,
    "idf_data": lambda source: source == OWN_TRAINING_ROWS or read_corpus(source, "train"),
    "font": lambda path: Pen(GlyphSettings(font=path)),
}


def check_inputs(config: WorkflowConfig, with_conda: bool = False) -> None:
    """`with_conda` passes over a library or program that only the jobs' environments have."""

    @cache
    def tell(key: str, caveat: str) -> None:
        print(f"{key}: {caveat}", file=sys.stderr)

    def told(data: str, corpus: Corpus) -> Corpus:
        for caveat in corpus.caveats:
            tell(f"datasets.{data}", caveat)
        return corpus

    @cache
    def training_facts(data: str) -> tuple[int, tuple[str, ...], Task]:
        """Not its rows, which can take gigabytes."""
        train = told(data, read_train(config.datasets[data]))
        return len(train.examples), train.declared_labels, train.task

    @cache
    def test_rows(data: str) -> Corpus:
        training_facts(data)
        test = read_test(config.datasets[data])
        for caveat in language_caveats([example.text for example in test.examples[:2000]]):
            tell(f"datasets.{data}", caveat)
        return test

    @cache
    def card(name: str) -> ModelCard:
        """Of a given checkpoint, or of the model that training will make."""
        model = config.recipe(name)
        if model.base is None or model.data is None:
            given = ModelCard.read(model.checkpoint or "")
            loading.check_weights(model.checkpoint or "")
            for caveat in given.caveats:
                tell(f"models.{name}", caveat)
            return given
        loading.load_encoder_config(model.base)
        loading.check_weights(model.base)
        count, labels, task = training_facts(model.data)
        if model.skip_rows >= count:
            raise InputError(f"{name} skips all {count} rows of {model.data}. Lower its skip_rows.")
        return ModelCard(name, labels, task is Task.TAGGING)

    rows = config.filled_rows
    meetings = [(run.data, run.victim) for run in config.runs]
    meetings += [(row.ours.data, row.ours.victim) for row in rows if row.ours]
    meetings += [(row.replay[0].data, row.replay[1]) for row in rows if row.replay]
    for data, model in dict.fromkeys(meetings):
        victim, test = card(model), test_rows(data)
        check_task(test, victim.name, victim.is_tagger)
        test = told(data, check_labels(test, victim.labels, victim.name))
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
