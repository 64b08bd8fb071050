"""Find and load the pretrained masked-LM head that matches the proxy."""

from torch import nn

from subvert.errors import InputError
from subvert.models.checkpoints import loading
from subvert.models.checkpoints.lineage import likely_base
from subvert.models.families import family_of
from subvert.models.helper_models.masked_lm import pretrained_head
from subvert.models.victims.classifier import Classifier


def masked_lm_name(model: Classifier, chosen: str | None) -> str:
    """Name the model to take the head from: `chosen`, or else the proxy's likely base model."""
    config = model.network.config
    if not family_of(config).masked_lm_head:
        raise InputError(
            f"{model.name} cannot be this attack's proxy: a {config.model_type!r} model has no "
            "masked-LM head. Train the proxy from BERT, RoBERTa or ALBERT."
        )
    name = chosen or likely_base(model.name, config)
    if name is None:
        raise InputError(
            f"Cannot tell which pretrained model {model.name} came from. "
            "Name it with --set tpgd.masked_lm=MODEL."
        )
    return name


def load_head(model: Classifier, name: str) -> nn.Module:
    """Load the head, which maps hidden states (..., width) to logits (..., vocabulary)."""
    proxy_config, head_config = model.network.config, loading.load_config(name)
    if (head_config.model_type, head_config.hidden_size) != (
        proxy_config.model_type,
        proxy_config.hidden_size,
    ) or (loading.load_tokenizer(name).get_vocab() != model.subwords.vocabulary):
        raise InputError(
            f"{name} and {model.name} differ in type, width or vocabulary. "
            "Set tpgd.masked_lm to the model that the proxy was fine-tuned from."
        )
    head = pretrained_head(name)
    return loading.freeze(head, model.runtime.device, model.runtime.dtype)
