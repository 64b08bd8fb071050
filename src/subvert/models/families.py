"""One record for each family of network, by its config's `model_type`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Layers:
    """Where the parts of an encoder like BERT's lie, so that `layered.py` can run them itself.

    Each block is attention, a sum with its input and a norm, and then the same with a feed-forward
    part. Rotary positions or a norm that comes first would each be one more field here.
    """

    blocks: Callable[[Any], Sequence[Any]]  # from the base model
    parts: str  # in a block: query, key, value, output, norm, up, activation, down, norm
    classify: Callable[[Any, Any], Any]  # the network and (texts, 1, width) -> (texts, labels)
    widen: str = ""  # in the base model, if it has one: from the embeddings' width to the blocks'


_BERT = Layers(
    lambda base: base.encoder.layer,
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense intermediate.intermediate_act_fn output.dense "
    "output.LayerNorm",
    lambda network, first: network.classifier(network.base_model.pooler(first)),
)
_ROBERTA = replace(_BERT, classify=lambda network, first: network.classifier(first))
_DISTILBERT = Layers(
    lambda base: base.transformer.layer,
    "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm ffn.lin1 "
    "ffn.activation ffn.lin2 output_layer_norm",
    lambda network, first: network.classifier(network.pre_classifier(first[:, 0]).relu()),
)


def _albert_blocks(base: Any) -> list[Any]:
    groups, depth = base.encoder.albert_layer_groups, base.config.num_hidden_layers
    return [b for step in range(depth) for b in groups[step * len(groups) // depth].albert_layers]


_ALBERT = Layers(
    _albert_blocks,
    "attention.query attention.key attention.value attention.dense attention.LayerNorm ffn "
    "activation ffn_output full_layer_layer_norm",
    lambda network, first: network.classifier(network.base_model.pooler(first[:, 0]).tanh()),
    widen="encoder.embedding_hidden_mapping_in",
)


@dataclass(frozen=True)
class Family:
    layers: Layers | None = None  # without them, every candidate takes the library's full pass
    can_be_victim: bool = True  # it takes `inputs_embeds`, and the tests cover it
    usual_attention: bool = True  # it calls the library's attention function, with a mask or bias
    pads_left: bool = False  # its classifier reads the last position, whatever the mask says
    rounds_by_batch: bool = False  # on a CPU; so its rows go through one by one
    skips_positions: bool = False  # its window is shorter: positions start after the padding id
    masked_lm_head: tuple[str, ...] = ()  # the modules from hidden states to logits
    learning_rate: float = 5e-5  # for fine-tuning at a width of 768
    # For public checkpoints, which do not name their base. By vocabulary size, width and layers.
    bases: Mapping[tuple[int, int, int], str] = field(default_factory=dict)


FAMILIES = {
    "bert": Family(
        _BERT,
        masked_lm_head=("cls",),
        bases={
            (30522, 768, 12): "google-bert/bert-base-uncased",
            (28996, 768, 12): "google-bert/bert-base-cased",
        },
    ),
    "distilbert": Family(
        _DISTILBERT,
        masked_lm_head=("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector"),
        bases={(30522, 768, 6): "distilbert/distilbert-base-uncased"},
    ),
    "roberta": Family(
        _ROBERTA,
        skips_positions=True,
        masked_lm_head=("lm_head",),
        bases={
            (50265, 768, 12): "FacebookAI/roberta-base",
            (50265, 768, 6): "distilbert/distilroberta-base",
        },
    ),
    "xlm-roberta": Family(_ROBERTA, skips_positions=True, masked_lm_head=("lm_head",)),
    "albert": Family(
        _ALBERT,
        masked_lm_head=("predictions",),
        learning_rate=2e-5,
        bases={(30000, 768, 12): "albert/albert-base-v2"},
    ),
    "xlnet": Family(usual_attention=False, pads_left=True, rounds_by_batch=True),
    "electra": Family(replace(_ROBERTA, widen="embeddings_project")),
    "deberta-v2": Family(usual_attention=False),
    "mpnet": Family(can_be_victim=False, usual_attention=False, skips_positions=True),
}
SUPPORTED_TYPES = tuple(name for name, family in FAMILIES.items() if family.can_be_victim)
_UNKNOWN = Family(can_be_victim=False, usual_attention=False)


def family_of(config: Any) -> Family:
    return FAMILIES.get(config.model_type, _UNKNOWN)
