"""The kinds of model that a user can give. Each knows how it becomes a victim.

`opening.recognise` picks the kind, once. To add a kind, subclass `GivenModel` and pick it there.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from subvert.data.corpus import Corpus
from subvert.data.spans import is_span, span_items
from subvert.errors import InputError
from subvert.lexicon.vocabulary import Vocabulary
from subvert.models.checkpoints import loading
from subvert.models.checkpoints.adapters import Adapter
from subvert.models.checkpoints.card import ModelCard
from subvert.models.checkpoints.checkpoint import (
    Checkpoint,
    copy_checkpoint,
    load_checkpoint,
    load_trained,
)
from subvert.models.checkpoints.identity import model_identity
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.models.victims.function_tagger import FunctionTagger
from subvert.models.victims.function_victim import FunctionVictim
from subvert.models.victims.pipeline_tagger import PipelineTagger
from subvert.models.victims.victim import Victim
from subvert.models.victims.zero_shot import ZeroShotVictim
from subvert.operations import pipelines, wrapping
from subvert.operations.options import AttackOptions
from subvert.operations.serving import saved_front_end
from subvert.operations.source import Source
from subvert.records import split_labels
from subvert.storage.cache import digest
from subvert.tasks.catalogue import TAGS, head_named
from subvert.tasks.flagging import NO_RULE, DecisionRule

_ZERO_OR_ONE = (0, 1, "0", "1", "0.0", "1.0")


@dataclass(frozen=True)
class VictimSetup:
    """What a victim is opened with, apart from the model itself."""

    options: AttackOptions
    runtime: Runtime
    proxy: Classifier | None = None
    rows_are_tagged: bool = False  # only the rows tell whether a plain function is a tagger


@dataclass(frozen=True)
class GivenModel(ABC):
    _: KW_ONLY
    max_calls: int | None = None  # the most texts that it may be sent
    vocabulary: Vocabulary | None = None  # the front end that it is served behind

    def front_end(self) -> Vocabulary | None:
        return self.vocabulary

    @abstractmethod
    def victim(self, setup: VictimSetup) -> Victim: ...

    @abstractmethod
    def checkpoint(self, rule: DecisionRule) -> Checkpoint:
        """Load or copy the weights, to train them or to use them as a proxy."""

    def called_as(
        self,
        labels: Sequence[str] = (),
        max_calls: int | None = None,
        batch_size: int = 32,
        version: str | None = None,
    ) -> "GivenModel":
        """Attach the options that say how a function may be called. A network refuses them."""
        if labels or max_calls is not None:
            raise InputError(
                "labels and max_calls are for a function. Use map_label or max_queries."
            )
        if version is not None:
            raise InputError("version is for a function. A network is known by its weights.")
        return self

    def gives_spans(self, text: str) -> bool | None:
        """Call a plain function once to see if it tags. Any other kind returns None, uncalled."""
        return None

    def check_rows(self, rows: Corpus, source: Source | None) -> None:
        """Refuse rows which show that something assumed about the model is wrong."""
        return


@dataclass(frozen=True)
class Function(GivenModel):
    """A function from texts to labels, scores or spans, and how it may be called."""

    call: Callable[[list[Any]], Any]
    labels: Sequence[str] = ()
    batch_size: int = 32
    version: str | None = None  # under which it always answers alike, so that a run can resume
    name: str | None = None

    def victim(self, setup: VictimSetup) -> Victim:
        kind = FunctionTagger if setup.rows_are_tagged else FunctionVictim
        return self._victim(kind, self.call, self.labels, setup.options.rule, setup)

    def checkpoint(self, rule: DecisionRule) -> Checkpoint:
        name = self.name or "The model"
        raise InputError(f"{name} is a function, which has no weights to read or train.")

    def called_as(
        self,
        labels: Sequence[str] = (),
        max_calls: int | None = None,
        batch_size: int = 32,
        version: str | None = None,
    ) -> "Function":
        if batch_size < 1:
            raise InputError(f"batch_size must be 1 or more, not {batch_size}.")
        return replace(
            self,
            labels=tuple(map(str, labels)),
            max_calls=max_calls,
            batch_size=batch_size,
            version=self.version if version is None else digest(version, self.version),
        )

    def gives_spans(self, text: str) -> bool | None:
        try:
            items = span_items(next(iter(self.call([text]))))
        except Exception:  # it will fail again, where that is reported
            return False
        return items is not None and all(map(is_span, items))

    def _victim(
        self,
        kind: Callable[..., FunctionVictim],
        call: Callable[[list[Any]], Any],
        labels: Sequence[str],
        rule: DecisionRule,
        setup: VictimSetup,
    ) -> FunctionVictim:
        if setup.options.candidate_label:
            raise InputError(
                "A function or a zero-shot pipeline has its labels. Drop --candidate-label."
            )
        if not labels and setup.proxy:
            labels = setup.proxy.classes
        victim = kind(call, setup.runtime, labels, rule, self.max_calls, self.batch_size)
        victim.name = self.name or victim.name
        if self.version is not None:
            victim.fingerprint = digest(victim.name, self.version)
        return victim


@dataclass(frozen=True)
class CalledPipeline(Function):
    """A pipeline that does something which a copy of its network would not. `call` holds it."""

    reason: str = ""  # ends the sentence "It is attacked as a function, since ..."

    def victim(self, setup: VictimSetup) -> Victim:
        called = pipelines.as_function(self.call, setup.options.rule.threshold)
        rule = replace(setup.options.rule, independent=called.independent)
        labels = called.labels or self.labels
        victim = self._victim(self._victim_class(), called.call, labels, rule, setup)
        victim.caveats += (
            f"The pipeline is attacked as a function, since {self.reason}. Attacks that read "
            "gradients are stronger, and need a proxy.",
        )
        return victim

    def checkpoint(self, rule: DecisionRule) -> Checkpoint:
        raise InputError(
            f"This pipeline cannot be trained or be a proxy, since {self.reason}.\n"
            "To use its network alone, pass (pipeline.model, pipeline.tokenizer)."
        )

    def gives_spans(self, text: str) -> None:
        return None

    def _victim_class(self) -> Callable[..., FunctionVictim]:
        if pipelines.is_zero_shot(self.call):
            return lambda *arguments: ZeroShotVictim(self.call, *arguments)
        return FunctionTagger if pipelines.is_tagger(self.call) else FunctionVictim


class Network(GivenModel):
    """A transformers model. subvert runs a copy of it, and so has its gradients."""

    def victim(self, setup: VictimSetup) -> Victim:
        if setup.options.candidate_label:
            plain = setup.options.changed(candidate_label=(), template=None)
            return self._zero_shot(setup).victim(replace(setup, options=plain))
        try:
            return self._classifier(setup)
        except loading.OpaqueTokenizer as error:
            return self._called(error, setup).victim(setup)

    def retrained(self, network: Any, tokenizer: Any) -> "Network":
        """Return another network, deployed in the same way as this one."""
        return NetworkInMemory(network, tokenizer)

    def _classifier(self, setup: VictimSetup) -> Classifier:
        return Classifier(*self.checkpoint(setup.options.rule), setup.runtime)

    @abstractmethod
    def _called(self, error: loading.OpaqueTokenizer, setup: VictimSetup) -> CalledPipeline:
        """Put the model in a pipeline, since subvert cannot tokenize as its tokenizer does."""

    def _zero_shot(self, setup: VictimSetup) -> CalledPipeline:
        opened = self.checkpoint(NO_RULE)
        labels, template = setup.options.candidate_label, setup.options.template
        version = digest(model_identity(*opened), labels, template)
        pipeline = wrapping.zero_shot_pipeline(opened, labels, template, setup.runtime)
        reason = pipelines.ZERO_SHOT_REASON
        return CalledPipeline(pipeline, version=version, name=opened.card.name, reason=reason)


@dataclass(frozen=True)
class SavedNetwork(Network):
    """A hub id, a model's folder or an adapter's folder."""

    name: str

    def checkpoint(self, rule: DecisionRule) -> Checkpoint:
        return load_checkpoint(self.name, rule)

    def front_end(self) -> Vocabulary | None:
        return saved_front_end(self.name)

    def check_rows(self, rows: Corpus, source: Source | None) -> None:
        adapter = Adapter.read(self.name)
        if adapter and adapter.may_be_multi_label and _has_several_labels_a_row(rows, source):
            raise InputError(
                f"{rows.source} has several labels per row, and the adapter {self.name} has no "
                f"config.json to name its labels and say that it is multi-label.\n"
                + adapter.config_remedy
            )

    def _called(self, error: loading.OpaqueTokenizer, setup: VictimSetup) -> CalledPipeline:
        card = ModelCard.read(self.name, setup.options.rule)
        network = load_trained(card, loading.load_config(self.name))
        tokenizer = loading.load_any_tokenizer(self.name)
        return replace(NetworkInMemory(network, tokenizer)._called(error, setup), name=self.name)


@dataclass(frozen=True)
class NetworkInMemory(Network):
    network: Any
    tokenizer: Any

    def checkpoint(self, rule: DecisionRule) -> Checkpoint:
        return copy_checkpoint(self.network, self.tokenizer, rule)

    def _called(self, error: loading.OpaqueTokenizer, setup: VictimSetup) -> CalledPipeline:
        if head_named(kind.__name__ for kind in type(self.network).__mro__) in (None, TAGS):
            raise error  # a tagger's answers could not be placed in the text
        pipeline = wrapping.text_pipeline(self.network, self.tokenizer, setup.runtime)
        return CalledPipeline(pipeline, name=self.network.name_or_path or None, reason=error.reason)


@dataclass(frozen=True)
class TextPipeline(Network):
    """A text-classification pipeline whose every step subvert can reproduce."""

    pipeline: Any

    def checkpoint(self, rule: DecisionRule) -> Checkpoint:
        return pipelines.as_checkpoint(self.pipeline, rule)

    def _called(self, error: loading.OpaqueTokenizer, setup: VictimSetup) -> CalledPipeline:
        return CalledPipeline(self.pipeline, reason=error.reason)


@dataclass(frozen=True)
class TaggingPipeline(Network):
    """A tagging pipeline. Its network gives the gradients, and its own code the entities."""

    pipeline: Any
    network: Network | None = None  # takes the place of the pipeline's own

    def checkpoint(self, rule: DecisionRule) -> Checkpoint:
        network = self.network or NetworkInMemory(self.pipeline.model, self.pipeline.tokenizer)
        return network.checkpoint(rule)

    def retrained(self, network: Any, tokenizer: Any) -> Network:
        return replace(self, network=NetworkInMemory(network, tokenizer))

    def _classifier(self, setup: VictimSetup) -> Classifier:
        return PipelineTagger(self.checkpoint(setup.options.rule), self.pipeline, setup.runtime)

    def _called(self, error: loading.OpaqueTokenizer, setup: VictimSetup) -> CalledPipeline:
        if not self.pipeline.tokenizer.is_fast:
            raise error  # its answers have no offsets
        return CalledPipeline(self.pipeline, reason=error.reason)


def _has_several_labels_a_row(rows: Corpus, source: Source | None) -> bool:
    """Look for sets of labels, or for two columns that hold only 0 and 1."""
    if rows.has_labels or source is None or len(rows.unread_columns) < 2:
        return any(len(split_labels(label)) > 1 for label in rows.used_labels())
    with source.table() as table:
        cells = table.rows([table.header.index(name) for name in rows.unread_columns])
        columns = list(zip(*cells, strict=True))
    return sum(all(cell in _ZERO_OR_ONE for cell in column) for column in columns) > 1
