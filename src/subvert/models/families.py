"""One record for each family of network, by its config's `model_type`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any


def _embeddings_module(base: Any, inputs: dict[str, Any]) -> Any:
    if not hasattr(base.embeddings, "token_type_embeddings"):
        inputs.pop("token_type_ids", None)
    return base.embeddings(**inputs)


@dataclass(frozen=True)
class Layers:
    """Says where a network's parts are, so that `fast_loop` can run them itself.

    Each block is attention, a sum with its input and a norm, and then the same with a feed-forward
    part. The defaults are BERT's.
    """

    blocks: Callable[[Any], Sequence[Any]]  # from the base model
    # The modules of a block: query+key+value, output, norm, up, activation, down, norm. One fused
    # module may replace those joined by +. An `up` twice as wide as `down` starts with a gate.
    parts: str
    classify: Callable[[Any, Any], Any]  # the network and (texts, 1, width) -> (texts, labels)
    tag: Callable[[Any, Any], Any] = lambda network, states: network.classifier(states)
    pooling: Callable[[Any], str] = lambda config: "first"  # or "last", or "mean"
    # From the base model and its inputs: the embeddings.
    embed: Callable[[Any, dict[str, Any]], Any] = _embeddings_module
    widen: str = ""  # in the base model, if it has one: from the embeddings' width to the blocks'
    last_norm: str = ""  # in the base model. With one, each block's norms come before its parts
    head_norms: str = ""  # in a block: the norms of each head's query and key
    is_causal: bool = False
    # From the base model and a layer's index: the farthest distance at which a token attends.
    window: Callable[[Any, int], int | None] = lambda base, depth: None
    # From the same: the frequencies and the scale of its rotary embedding.
    rotary: Callable[[Any, int], tuple[Any, float]] | None = None
    # From the base model and distances (queries, keys): attention's bias, (queries, keys, heads).
    distance_bias: Callable[[Any, Any], Any] | None = None
    # False if our loop would differ only on long texts, which the probe's short texts cannot show.
    fits: Callable[[Any], bool] = lambda config: True


_BERT = Layers(
    lambda base: base.encoder.layer,
    "attention.self.query+attention.self.key+attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense intermediate.intermediate_act_fn output.dense "
    "output.LayerNorm",
    lambda network, first: network.classifier(network.base_model.pooler(first)),
)
_ROBERTA = replace(_BERT, classify=lambda network, first: network.classifier(first))
_DISTILBERT = Layers(
    lambda base: base.transformer.layer,
    "attention.q_lin+attention.k_lin+attention.v_lin attention.out_lin sa_layer_norm ffn.lin1 "
    "ffn.activation ffn.lin2 output_layer_norm",
    lambda network, first: network.classifier(network.pre_classifier(first[:, 0]).relu()),
)


def _albert_blocks(base: Any) -> list[Any]:
    groups, depth = base.encoder.albert_layer_groups, base.config.num_hidden_layers
    return [b for step in range(depth) for b in groups[step * len(groups) // depth].albert_layers]


_ALBERT = Layers(
    _albert_blocks,
    "attention.query+attention.key+attention.value attention.dense attention.LayerNorm ffn "
    "activation ffn_output full_layer_layer_norm",
    lambda network, first: network.classifier(network.base_model.pooler(first[:, 0]).tanh()),
    widen="encoder.embedding_hidden_mapping_in",
)
_MPNET = replace(
    _ROBERTA,
    parts="attention.attn.q+attention.attn.k+attention.attn.v attention.attn.o attention.LayerNorm "
    "intermediate.dense intermediate.intermediate_act_fn output.dense output.LayerNorm",
    distance_bias=lambda base, distances: base.encoder.relative_attention_bias(
        base.encoder.relative_position_bucket(distances)
    ),
)


def _is_sliding(config: Any, depth: int) -> bool:
    kinds = getattr(config, "layer_types", None)
    return kinds[depth] == "sliding_attention" if kinds else True


def _rotary_by_layer(base: Any, depth: int) -> tuple[Any, float]:
    kind, module = base.config.layer_types[depth], base.rotary_emb
    return getattr(module, f"{kind}_inv_freq"), getattr(module, f"{kind}_attention_scaling")


def _has_fixed_frequencies(*settings: Mapping[str, Any]) -> bool:
    """Rule out rotary embeddings that change with the length of a batch's longest text."""
    return all(each["rope_type"] in ("default", "linear", "llama3", "yarn") for each in settings)


_MODERNBERT = Layers(
    lambda base: base.layers,
    "attn.Wqkv attn.Wo attn_norm mlp.Wi mlp.act mlp.Wo mlp_norm",
    lambda network, pooled: network.classifier(network.head(pooled[:, 0])),
    tag=lambda network, states: network.classifier(network.head(states)),
    pooling=lambda config: "mean" if config.classifier_pooling == "mean" else "first",
    embed=lambda base, inputs: base.embeddings(inputs["input_ids"], inputs.get("inputs_embeds")),
    last_norm="final_norm",
    window=lambda base, d: base.config.sliding_window if _is_sliding(base.config, d) else None,
    rotary=_rotary_by_layer,
    fits=lambda config: _has_fixed_frequencies(*config.rope_parameters.values()),
)


def _token_embeddings(base: Any, inputs: dict[str, Any]) -> Any:
    given = inputs.get("inputs_embeds")
    return base.get_input_embeddings()(inputs["input_ids"]) if given is None else given


def _gpt2_embeddings(base: Any, inputs: dict[str, Any]) -> Any:
    states, positions = _token_embeddings(base, inputs), inputs.get("position_ids")
    states = states + base.wpe.weight[slice(states.shape[1]) if positions is None else positions]
    return states + base.wte(inputs["token_type_ids"]) if "token_type_ids" in inputs else states


_GPT2 = Layers(
    lambda base: base.h,
    "attn.c_attn attn.c_proj ln_1 mlp.c_fc mlp.act mlp.c_proj ln_2",
    lambda network, last: network.score(last[:, 0]),
    pooling=lambda config: "last",
    embed=_gpt2_embeddings,
    last_norm="ln_f",
    is_causal=True,
)


def _causal_window(base: Any, depth: int) -> int | None:
    window = getattr(base.config, "sliding_window", None)
    return window - 1 if window and _is_sliding(base.config, depth) else None


_LLAMA = replace(
    _GPT2,
    blocks=lambda base: base.layers,
    parts="self_attn.q_proj+self_attn.k_proj+self_attn.v_proj self_attn.o_proj input_layernorm "
    "mlp.gate_proj+mlp.up_proj mlp.act_fn mlp.down_proj post_attention_layernorm",
    tag=lambda network, states: network.score(states),
    embed=_token_embeddings,
    last_norm="norm",
    rotary=lambda base, depth: (base.rotary_emb.inv_freq, base.rotary_emb.attention_scaling),
    fits=lambda config: _has_fixed_frequencies(config.rope_parameters),
)
_SLIDING_LLAMA = replace(_LLAMA, window=_causal_window)


@dataclass(frozen=True)
class Family:
    layers: Layers | None = None  # without them, every candidate takes the library's full pass
    is_tested: bool = True  # if not, its head may be a decoder's
    usual_attention: bool = True  # it calls the library's shared function, on all tokens
    pads_left: bool = False  # its classifier reads the last position, whatever the mask says
    rounds_by_batch: bool = False  # its rounding on a CPU depends on the batch, so rows go singly
    skips_positions: bool = False  # its window is shorter: positions start after the padding id
    masked_lm_head: tuple[str, ...] = ()  # the modules from hidden states to logits
    learning_rate: float = 5e-5  # for fine-tuning at a width of 768
    # Public checkpoints do not name their base, so it is looked up by vocabulary, width and layers.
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
    "camembert": Family(_ROBERTA, skips_positions=True, masked_lm_head=("lm_head",)),
    "mpnet": Family(_MPNET, usual_attention=False, skips_positions=True),
    "modernbert": Family(_MODERNBERT, usual_attention=False),
    "gpt2": Family(_GPT2, usual_attention=False),
    "llama": Family(_LLAMA, usual_attention=False),
    "mistral": Family(_SLIDING_LLAMA, usual_attention=False),
    "qwen2": Family(_SLIDING_LLAMA, usual_attention=False),
    "qwen3": Family(
        replace(_SLIDING_LLAMA, head_norms="self_attn.q_norm self_attn.k_norm"),
        usual_attention=False,
    ),
}
_UNKNOWN = Family(is_tested=False, usual_attention=False)


def family_of(config: Any) -> Family:
    return FAMILIES.get(config.model_type, _UNKNOWN)
