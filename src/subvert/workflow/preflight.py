"""Refuse bad data, labels and models before any job starts. The config comes on standard input."""

import json
import pkgutil
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial

from subvert.attacks.description import TRAINING_ROWS
from subvert.data.corpus import Corpus
from subvert.errors import InputError, NotInstalled
from subvert.errors.messages import plain_errors
from subvert.identity.function_file import FunctionFile
from subvert.lexicon.language import language_caveats
from subvert.models.checkpoints import loading
from subvert.models.checkpoints.card import ModelCard
from subvert.operations.measure import check_metric
from subvert.operations.model_kinds import Function
from subvert.operations.opening import recognise
from subvert.runner.prepared_attack import proxy_labels
from subvert.scheduling.allocator import tune_memory
from subvert.settings.resources import resources_in
from subvert.settings.run import Hardware
from subvert.tasks.catalogue import ROWS, targets_of
from subvert.tasks.labels import by_order_caveats
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.steps.data import read_test, read_train


def check_inputs(config: WorkflowConfig, with_conda: bool = False) -> None:
    """Check each input. `with_conda` excuses what only the jobs' environments have installed."""

    def tell(key: str, caveats: Iterable[str]) -> None:
        for caveat in caveats:
            if (key, caveat) not in told:
                told.add((key, caveat))
                print(f"{key}: {caveat}", file=sys.stderr)

    @cache
    def training_facts(data: str) -> tuple[int, tuple[str, ...]]:
        """Count the training rows and list their labels. The rows are too large to keep."""
        train = read_train(config.datasets[data])
        tell(f"datasets.{data}", train.caveats)
        return len(train.examples), train.declared_labels

    @cache
    def test_rows(data: str) -> Corpus:
        training_facts(data)
        test = read_test(config.datasets[data])
        tell(f"datasets.{data}", language_caveats([e.text for e in test.examples[:2000]]))
        targets_of(test, config.datasets[data].edit_premise)
        return test

    @cache
    def card(name: str) -> ModelCard:
        """Read a given checkpoint's card, or describe the model that training will make."""
        model, rule = config.recipe(name), config.options(name).rule
        if FunctionFile.named(model.checkpoint):
            return recognise(model.checkpoint or "").checkpoint(rule).card
        if model.base is None or model.data is None:
            given = ModelCard.read(model.checkpoint or "", rule)
            loading.check_weights(given.name)
            tell(f"models.{name}", given.caveats)
            return given
        loading.check_model(model.base)
        count, labels = training_facts(model.data)
        if model.skip_rows >= count:
            raise InputError(f"{name} skips all {count} rows of {model.data}. Lower its skip_rows.")
        return ModelCard.of_classes(name, labels, ROWS[config.datasets[model.data].task].head, rule)

    @cache
    def labels_on(data: str, name: str) -> tuple[list[str], Mapping[str, str]]:
        """Match the data's labels. Return the model's, and the mapping onto them."""
        model, test, given = card(name), test_rows(data), config.models[name].map_label
        model.head.check_task(test, model.name)
        match = model.head.match(test, model.labels, model.name, given)
        guesses = by_order_caveats(match.mapping if match.by_order else {}, given)
        tell(f"datasets.{data}", (*match.corpus.caveats, *guesses))
        return [match.names.get(label, label) for label in model.labels], match.mapping

    def is_called(name: str) -> bool:
        """Tell whether the model is a function, whose labels only its jobs can match."""
        return isinstance(recognise(config.recipe(name).checkpoint or ""), Function)

    told: set[tuple[str, str]] = set()
    rows = config.filled_rows
    for run, model in [
        *((r, r.victim) for r in config.runs),
        *(r.replay for r in rows if r.replay),
    ]:
        test_rows(run.data)
        if not is_called(model):
            labels, mapping = labels_on(run.data, model)
            aim = config.options(model, run).in_model_terms(labels, mapping)
            card(model).head.goal_scope(model, labels, aim)
    for row in filter(None, (row.ours for row in rows)):
        if not is_called(row.victim):
            labels_on(row.data, row.victim)
    checks: dict[object, Callable[[], object]] = {}
    for run in dict.fromkeys(part for whole in config.runs for part in config.parts(whole)):
        if run.proxy is not None:
            proxy_labels(card(run.proxy), card(run.proxy if is_called(run.victim) else run.victim))
        for resource, name in resources_in(config.attack_settings(run)):
            name = name or (run.proxy and config.recipe(run.proxy).base) or ""
            if resource.check and name and (resource.kind, name) != ("data", TRAINING_ROWS):
                checks[resource, name] = partial(pkgutil.resolve_name(resource.check), name)
    for metric in config.needed_metrics:
        settings = config.metric(metric)
        checks[metric, ""] = partial(check_metric, metric, settings, Hardware(device="cpu"))
    for check in checks.values():
        with suppress(*([NotInstalled] if with_conda else [])):
            check()


if __name__ == "__main__":
    tune_memory()
    with plain_errors():
        check_inputs(WorkflowConfig.parse(json.load(sys.stdin)), "--with-conda" in sys.argv)
