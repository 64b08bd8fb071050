"""Fingerprint a loaded model by all that can change its answers, and not by where it is kept."""

import copy
import json
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
import xxhash
from torch.nn import Linear

from subvert.identity.hub import downloaded_commit, downloaded_commits
from subvert.models.checkpoints.card import ModelCard

# These only say how it was saved or loaded. The network's class and tensor types count instead.
_IGNORED_CONFIG_KEYS = ("_name_or_path", "transformers_version", "architectures", "dtype")
_IGNORED_TOKENIZER_KEYS = ("name_or_path", "is_local", "local_files_only")
# A call's own truncation and padding stay behind in a tokenizer, and are saved with it.
_LEFT_BY_A_CALL = (
    *("truncation", "padding", "max_length", "stride", "truncation_strategy"),
    "pad_to_multiple_of",
)
# A tokenizer's keywords with these endings only repeat what its definition holds.
_REPEATED_KEY_ENDINGS = ("_file", "_token", "_tokens", "_decoder")
_TOKENIZER_ATTRIBUTES = (
    *("model_max_length", "truncation_side", "padding_side", "model_input_names"),
    *("split_special_tokens", "special_tokens_map", "all_special_ids", "pad_token_type_id"),
    *("add_prefix_space", "do_lower_case", "strip_accents", "clean_up_tokenization_spaces"),
)
_KNOWN_CODE = ("torch", "transformers", "subvert")


class Parts(NamedTuple):
    weights: str
    config: str  # with the labels and the threshold
    tokenizer: str


def model_identity(card: ModelCard, network: Any, tokenizer: Any) -> str:
    """Compute the fingerprint. A network that runs the user's own code gets a new one each time."""
    if not runs_known_code(network):
        return uuid.uuid4().hex[:16]
    config = json.loads(network.config.to_json_string(use_diff=False))
    reading: dict[str, Any] = {"labels": card.labels, "threshold": None, "cut": None}
    if decision := card.decision:
        reading |= {"threshold": decision.threshold, "cut": decision.cut}
        if decision.positive:
            reading["positive"] = decision.positive
    settings = _digest(_without(config, _IGNORED_CONFIG_KEYS), repr(network), reading)
    return "-".join(Parts(weights_fingerprint(network), settings, tokenizer_identity(tokenizer)))


def with_settings(fingerprint: str, settings: object) -> str:
    """Add settings that also decide a model's answers to the config part of its fingerprint."""
    if (parts := parts_of(fingerprint)) is None:
        return fingerprint
    return "-".join(parts._replace(config=_digest(parts.config, settings)))


def runs_known_code(network: torch.nn.Module) -> bool:
    return all(name.partition(".")[0] in _KNOWN_CODE for name in _modules_run_by(network))


def is_stock(network: torch.nn.Module) -> bool:
    """Tell whether it has just the layers that its config builds, and none of the user's code."""

    def shape(model: torch.nn.Module) -> list[object]:
        # Our oneDNN layer is a subclass of torch's linear layer, and counts as that.
        kinds = (Linear if isinstance(m, Linear) else type(m) for m in model.modules())
        return [*kinds, *((name, p.shape) for name, p in model.named_parameters())]

    if not runs_known_code(network):
        return False
    with torch.device("meta"):
        return shape(type(network)(copy.deepcopy(network.config))) == shape(network)


def parts_of(fingerprint: str) -> Parts | None:
    """Split a fingerprint. Return None for a function's, or an old one from sampled weights."""
    parts = fingerprint.split("-")
    return Parts(*parts) if len(parts) == len(Parts._fields) else None


def same_weights(one: str, other: str) -> bool:
    """Tell whether two fingerprints prove that the weights are the same."""
    first, second = parts_of(one), parts_of(other)
    return first is not None and second is not None and first.weights == second.weights


def weights_fingerprint(network: torch.nn.Module) -> str:
    """Hash every byte of every weight and buffer."""
    hasher = xxhash.xxh3_128()
    tensors = {**dict(network.named_buffers()), **network.state_dict()}
    for name, tensor in tensors.items():
        hasher.update(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode())
        hasher.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return hasher.hexdigest()[:16]


def tokenizer_identity(tokenizer: Any) -> str:
    definition = json.loads(tokenizer.backend_tokenizer.to_str())
    skipped = (*_IGNORED_TOKENIZER_KEYS, *_LEFT_BY_A_CALL, *_TOKENIZER_ATTRIBUTES)
    keywords = _without(tokenizer.init_kwargs, skipped)
    return _digest(
        _without(definition, _LEFT_BY_A_CALL),
        {key: value for key, value in keywords.items() if not key.endswith(_REPEATED_KEY_ENDINGS)},
        {name: getattr(tokenizer, name, None) for name in _TOKENIZER_ATTRIBUTES},
    )


def note_commit(network: Any, name: str) -> None:
    """Record the commit of a network that has just been loaded from `name`. A folder has none."""
    network.hub_commit = None if Path(name).is_dir() else downloaded_commit(name)


def revision_of(network: Any) -> str | None:
    """Return the hub commit that it came from, or None for a folder or an unknown commit."""
    if hasattr(network, "hub_commit"):
        return network.hub_commit
    # The user loaded it, and transformers does not say at which commit.
    name = str(network.name_or_path)
    commits = [] if Path(name).is_dir() else downloaded_commits(name)
    return commits[0] if len(commits) == 1 else None


def _modules_run_by(network: torch.nn.Module) -> Iterator[str]:
    for layer in network.modules():
        hooks = (*layer._forward_pre_hooks.values(), *layer._forward_hooks.values())
        for code in (type(layer), layer.forward, *hooks):
            yield getattr(code, "__module__", None) or ""


def _without(values: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}


def _digest(*values: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(values, sort_keys=True, default=repr).encode())[:12]
