"""The pretrained masked-LM head that belongs to a fine-tuned model."""

from torch import nn
from transformers import AutoModelForMaskedLM

from subvert.errors import InputError
from subvert.models import loading
from subvert.models.classifier import Classifier
from subvert.models.lineage import USUAL_BASES, base_model_of

_HEAD_MODULES = {
    "bert": ("cls",),
    "distilbert": ("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector"),
    "roberta": ("lm_head",),
    "xlm-roberta": ("lm_head",),
    "albert": ("predictions",),
}


def masked_lm_name(model: Classifier, chosen: str | None) -> str:
    config = model.network.config
    if config.model_type not in _HEAD_MODULES:
        raise InputError(
            f"{model.name} cannot be this attack's proxy: a {config.model_type!r} model has no "
            "masked-LM head. Train the proxy from BERT, RoBERTa or ALBERT."
        )
    shape = (config.model_type, config.vocab_size, config.hidden_size, config.num_hidden_layers)
    name = chosen or base_model_of(model.name) or USUAL_BASES.get(shape)
    if name is None:
        raise InputError(
            f"Cannot tell which pretrained model {model.name} came from. "
            "Name it with --set tpgd.masked_lm=MODEL."
        )
    return name


def load_head(model: Classifier, name: str) -> nn.Module:
    """Maps the model's hidden states (..., width) to logits (..., vocabulary)."""
    ours, theirs = model.network.config, loading.load_config(name)
    if (theirs.model_type, theirs.hidden_size) != (ours.model_type, ours.hidden_size) or (
        loading.load_tokenizer(name).get_vocab() != model.subwords.vocabulary
    ):
        raise InputError(
            f"{name} and {model.name} differ in type, width or vocabulary. "
            "Set tpgd.masked_lm to the model that the proxy was fine-tuned from."
        )
    head = _pretrained_head(name)
    return loading.freeze(head, model.runtime.device, model.runtime.dtype)


def check_has_head(name: str) -> None:
    _pretrained_head(name)


def load_body_and_head(name: str, remedy: str) -> tuple[nn.Module, nn.Module]:
    if modules := _HEAD_MODULES.get(loading.load_config(name).model_type):
        network, missing = loading.load_network(AutoModelForMaskedLM, name)
        if not any(key.startswith(modules) for key in missing):
            return network.base_model, nn.Sequential(*(getattr(network, m) for m in modules))
    raise InputError(f"{name} has no masked-LM head{remedy}")


def _pretrained_head(name: str) -> nn.Module:
    remedy = (
        ". An attack's masked_lm needs one, and T-PGD's proxy must come from a model with one: "
        "google-bert/bert-base-uncased, for example."
    )
    return load_body_and_head(name, remedy)[1]
