"""Load checkpoints safely: safetensors only, no remote code, and errors that name the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoTokenizer

from subvert.errors import InputError, ModelError, first_line, listing
from subvert.models.linear import reroute_linear_layers

# Encoders that take `inputs_embeds` and that the tests cover.
SUPPORTED_TYPES = (
    *("bert", "distilbert", "roberta", "xlm-roberta", "albert", "xlnet", "electra"),
    "deberta-v2",
)
_DEFAULT_WINDOW = 512


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Silence the library's load reports, and turn its errors into one line."""
    if name.startswith((".", "/", "~")) and not Path(name).is_dir():
        raise InputError(f"There is no model folder {name}.")
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise ModelError(
            f"Cannot load the model {name}: {first_line(error)}\n"
            "Give a hub id or a folder with config.json, a tokenizer and safetensors weights."
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def load_config(name: str) -> Any:
    with loading(name):
        return AutoConfig.from_pretrained(name, trust_remote_code=False)


def load_encoder_config(name: str) -> Any:
    config = load_config(name)
    check_supported(name, config)
    return config


def check_supported(name: str, config: Any) -> None:
    if config.model_type not in SUPPORTED_TYPES:
        raise InputError(
            f"{name} is a {config.model_type!r} model, which is not supported. "
            f"The supported types are {listing(SUPPORTED_TYPES)}.\n"
            "In Python, subvert.attack takes any model as a function from texts to scores."
        )


def load_tokenizer(name: str) -> Any:
    with loading(name):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    check_tokenizer(name, tokenizer)
    return tokenizer


def check_tokenizer(name: str, tokenizer: Any) -> None:
    # With no tokenizer files the library quietly builds one that knows only its special tokens.
    if not hasattr(tokenizer, "backend_tokenizer") or len(tokenizer) <= len(
        tokenizer.all_special_ids
    ):
        raise InputError(f"{name} has no usable tokenizer. Save one there with save_pretrained().")


def load_network(auto_class: Any, name: str, **options: Any) -> tuple[Any, list[str]]:
    """The float32 network, and the weights that the checkpoint lacks."""
    with loading(name):
        network, report = auto_class.from_pretrained(
            name,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            **options,
        )
    reroute_linear_layers(network)
    return network, sorted(report["missing_keys"])


def freeze(network: Any, device: torch.device, dtype: torch.dtype) -> Any:
    return network.eval().requires_grad_(False).to(device=device, dtype=dtype)


def window_of(config: Any, tokenizer: Any) -> int:
    """The most tokens that the model reads."""
    positions = getattr(config, "max_position_embeddings", -1)
    if config.model_type in ("roberta", "xlm-roberta", "mpnet"):
        positions -= config.pad_token_id + 1  # their positions start after the padding id
    return min(tokenizer.model_max_length, positions if positions > 0 else _DEFAULT_WINDOW)
