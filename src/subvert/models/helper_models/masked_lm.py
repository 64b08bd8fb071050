"""Load a pretrained masked LM as two parts, its body and its head."""

from torch import nn
from transformers import AutoModelForMaskedLM

from subvert.errors import InputError
from subvert.models.checkpoints import loading
from subvert.models.families import family_of


def check_has_head(name: str) -> None:
    loading.check_model(name)
    pretrained_head(name)


def load_body_and_head(name: str, remedy: str) -> tuple[nn.Module, nn.Module]:
    if modules := family_of(loading.load_config(name)).masked_lm_head:
        network, missing = loading.load_network(AutoModelForMaskedLM, name)
        if not any(key.startswith(modules) for key in missing):
            return network.base_model, nn.Sequential(*(getattr(network, m) for m in modules))
    raise InputError(f"{name} has no masked-LM head{remedy}")


def pretrained_head(name: str) -> nn.Module:
    remedy = (
        ". An attack's masked_lm needs one, and a proxy that decodes must come from a model "
        "with one: google-bert/bert-base-uncased, for example."
    )
    return load_body_and_head(name, remedy)[1]
