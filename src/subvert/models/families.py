"""One record for each family of network, by its config's `model_type`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Family:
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
        masked_lm_head=("cls",),
        bases={
            (30522, 768, 12): "google-bert/bert-base-uncased",
            (28996, 768, 12): "google-bert/bert-base-cased",
        },
    ),
    "distilbert": Family(
        masked_lm_head=("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector"),
        bases={(30522, 768, 6): "distilbert/distilbert-base-uncased"},
    ),
    "roberta": Family(
        skips_positions=True,
        masked_lm_head=("lm_head",),
        bases={
            (50265, 768, 12): "FacebookAI/roberta-base",
            (50265, 768, 6): "distilbert/distilroberta-base",
        },
    ),
    "xlm-roberta": Family(skips_positions=True, masked_lm_head=("lm_head",)),
    "albert": Family(
        masked_lm_head=("predictions",),
        learning_rate=2e-5,
        bases={(30000, 768, 12): "albert/albert-base-v2"},
    ),
    "xlnet": Family(usual_attention=False, pads_left=True, rounds_by_batch=True),
    "electra": Family(),
    "deberta-v2": Family(usual_attention=False),
    "mpnet": Family(can_be_victim=False, usual_attention=False, skips_positions=True),
}
SUPPORTED_TYPES = tuple(name for name, family in FAMILIES.items() if family.can_be_victim)
_UNKNOWN = Family(can_be_victim=False, usual_attention=False)


def family_of(config: Any) -> Family:
    return FAMILIES.get(config.model_type, _UNKNOWN)
