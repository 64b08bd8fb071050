"""What tells one loaded model from another."""

import hashlib
from typing import Any

import torch

from subvert.models.card import ModelCard


def model_identity(card: ModelCard, network: Any, tokenizer: Any) -> str:
    return weights_fingerprint(network)


def revision_of(network: Any) -> str | None:
    return getattr(network.config, "_commit_hash", None)


def weights_fingerprint(network: torch.nn.Module) -> str:
    """Changes with the checkpoint. Reads a spread of each tensor, so that it takes no time."""
    fingerprint = hashlib.sha256()
    for name, tensor in network.state_dict().items():
        values = tensor.flatten()
        spread = values[:: (len(values) // 4096) | 1]
        fingerprint.update(name.encode() + spread.float().cpu().numpy().tobytes())
    return fingerprint.hexdigest()[:16]
