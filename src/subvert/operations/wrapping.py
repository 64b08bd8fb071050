"""Build pipelines round zero-shot networks, and those whose tokenizer must be called."""

import copy
from collections.abc import Sequence
from typing import Any

import transformers

from subvert.errors import InputError, listing
from subvert.models.checkpoints import loading
from subvert.models.checkpoints.checkpoint import Checkpoint
from subvert.models.hardware.runtime import Runtime
from subvert.models.inputs.attention import make_padding_harmless


def zero_shot_pipeline(
    opened: Checkpoint, labels: Sequence[str], template: str | None, runtime: Runtime
) -> Any:
    card = opened.card
    if len(set(labels)) < max(2, len(labels)) or not all(map(str.strip, labels)):
        raise InputError("Give --candidate-label once for each label, and at least twice.")
    if card.head.per_token or not any(name.lower().startswith("entail") for name in card.labels):
        raise InputError(
            f"A zero-shot classifier needs a label such as 'entailment', and {card.name} has "
            f"{listing(card.labels)}. Drop --candidate-label."
        )
    if template is not None and not _has_one_gap(template):
        raise InputError("--template needs {} where the label goes, as in 'This is about {}.'")
    opened.network.config.label2id = {name: index for index, name in enumerate(card.labels)}
    given: dict[str, Any] = {"candidate_labels": list(labels)}
    if template:
        given["hypothesis_template"] = template
    # The pipeline cuts a text at its tokenizer's limit, which may be unset.
    tokenizer = copy.deepcopy(opened.tokenizer)
    tokenizer.model_max_length = loading.window_of_network(opened.network, tokenizer)
    network = opened.network.eval().to(runtime.device)
    make_padding_harmless(network)
    return _pipeline("zero-shot-classification", network, tokenizer, runtime, **given)


def text_pipeline(network: Any, tokenizer: Any, runtime: Runtime) -> Any:
    return _pipeline(
        "text-classification", copy.deepcopy(network), tokenizer, runtime, truncation=True
    )


def _pipeline(task: Any, network: Any, tokenizer: Any, runtime: Runtime, **options: Any) -> Any:
    frozen = network.eval().requires_grad_(False)
    return transformers.pipeline(
        task, frozen, tokenizer=tokenizer, device=runtime.device, **options
    )


def _has_one_gap(template: str) -> bool:
    try:
        return template.format("a") != template.format("b")
    except (IndexError, KeyError, ValueError, AttributeError):
        return False
