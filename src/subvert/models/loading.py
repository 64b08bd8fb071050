"""Load checkpoints safely: safetensors only, no remote code, and errors that name the cause."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import CONFIG_MAPPING, AutoConfig, AutoTokenizer, PreTrainedConfig
from transformers.utils import SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME, has_file

from subvert.errors import InputError, ModelError, first_line
from subvert.models.adapters import Adapter
from subvert.models.families import family_of
from subvert.models.linear import reroute_linear_layers
from subvert.models.subwords import Subwords
from subvert.tasks.classification import Head

NO_LIMIT = 10**30  # as the library marks a tokenizer that names none
DEFAULT_WINDOW = 512
_AS_A_FUNCTION = "Any model can be attacked as a function, named as in serve.py:predict."
# The config's own class keeps the head, which AutoModel would drop.
_CONVERT = (
    "import sys, transformers as t; old, new = sys.argv[1:]; "
    'head = (t.AutoConfig.from_pretrained(old).architectures or ["AutoModel"])[0]; '
    "getattr(t, head).from_pretrained(old).save_pretrained(new); "
    "t.AutoTokenizer.from_pretrained(old).save_pretrained(new)"
)


class OpaqueTokenizer(InputError):
    """subvert cannot tell where in a text this tokenizer's pieces lie, so it can only be called."""

    def __init__(self, name: str, tokenizer: Any, fault: str) -> None:
        super().__init__(
            f"The tokenizer of {name}, a {type(tokenizer).__name__}, {fault}, so subvert cannot "
            f"place its pieces in a text.\n{_AS_A_FUNCTION}"
        )
        self.reason = f"its tokenizer {fault}"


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
    if adapter := Adapter.read(name):
        try:
            config = _own_config(adapter.holder_of("config.json"))
        except InputError as error:
            raise ModelError(f"The adapter {name} needs its base model. {error}") from error
        adapter.adapt_config(config)
        return config
    return _own_config(name)


def _own_config(name: str) -> Any:
    with loading(name):
        values, _ = PreTrainedConfig.get_config_dict(name)
        # With a known model_type, the library would quietly build its own class in its place.
        own = [kind for kind in values.get("auto_map", ()) if kind.endswith("Classification")]
        is_stock = all(hasattr(transformers, kind) for kind in values.get("architectures") or ())
        is_unknown = values.get("model_type") not in CONFIG_MAPPING
        if "auto_map" in values and (is_unknown or (own and not is_stock)):
            raise ModelError(
                f"{name} needs remote code, which subvert never runs by itself.\n"
                "If you trust it, load it with trust_remote_code=True in a file of your own, and "
                "name the pipeline there, as in serve.py:pipe."
            )
        return AutoConfig.from_pretrained(name, trust_remote_code=False)


def load_tokenizer(name: str) -> Any:
    check_tokenizer(name, tokenizer := load_any_tokenizer(name))
    return tokenizer


def load_any_tokenizer(name: str) -> Any:
    if adapter := Adapter.read(name):
        name = adapter.holder_of("tokenizer_config.json")
    with loading(name):
        try:
            return AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except ImportError as error:  # as with the word splitters for Japanese
            raise ModelError(
                f"The tokenizer of {name} needs another library: {first_line(error)}\n"
                f"Such a tokenizer seldom gives character offsets. {_AS_A_FUNCTION}"
            ) from error


def check_tokenizer(name: str, tokenizer: Any) -> None:
    if not hasattr(tokenizer, "all_special_ids"):
        raise InputError(f"A {type(tokenizer).__name__} is no transformers tokenizer.")
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise OpaqueTokenizer(name, tokenizer, "gives no character offsets")
    # With no tokenizer files the library quietly builds one that knows only its special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(
            f"{name} has no tokenizer. Save the one that it was trained with there, with "
            "save_pretrained()."
        )


def check_weights(name: str) -> None:
    """Refuse a checkpoint with no safetensors weights, without fetching or reading any."""
    if adapter := Adapter.read(name):
        name = adapter.base
    with loading(name):
        if any(has_file(name, file) for file in (SAFE_WEIGHTS_NAME, SAFE_WEIGHTS_INDEX_NAME)):
            return
    folder = Path(name)
    if folder.is_dir() and not any(folder.glob("*.bin")):
        raise ModelError(f"{name} has no weights: there is no {SAFE_WEIGHTS_NAME} in it.")
    new = f"{folder.resolve().name}-safetensors"
    raise ModelError(
        f"{name} has no safetensors weights{'' if folder.is_dir() else ' that can be reached'}, "
        "and subvert opens no pickled .bin file.\n"
        f"If you trust it, convert it with this line, and give ./{new} in its place:\n"
        + shlex.join(["python", "-c", _CONVERT, name, new])
    )


def check_model(name: str) -> Any:
    config = load_config(name)
    check_weights(name)
    return config


def auto_class(head: Head) -> Any:
    return getattr(transformers, f"AutoModel{head.architecture}")


def load_network(kind: Any, name: str, **options: Any) -> tuple[Any, list[str]]:
    """The float32 network, and the weights that the checkpoint lacks."""
    replaces_head = options.pop("ignore_mismatched_sizes", False)
    try:
        with loading(name):
            network, report = kind.from_pretrained(
                name,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
                ignore_mismatched_sizes=True,  # or its error points to a report that is not shown
                **options,
            )
    except ModelError as error:
        if isinstance(error.__cause__, OSError):
            load_config(name)  # a model that is not there at all has that error
            check_weights(name)
        raise
    if report["mismatched_keys"] and not replaces_head:
        key, saved, wanted = min(report["mismatched_keys"])
        if saved[1:] == wanted[1:] and not key.startswith(f"{network.base_model_prefix}."):
            raise wrong_label_count(name, wanted[0], saved[0])
        raise ModelError(
            f"The config.json of {name} does not fit its weights: {key} has the shape "
            f"{list(saved)}, and not {list(wanted)}."
        )
    reroute_linear_layers(network)
    return network, sorted(report["missing_keys"])


def load_fine_tuned(kind: Any, name: str) -> tuple[Any, list[str]]:
    """As `load_network`, but `name` may be an adapter's folder."""
    if not (adapter := Adapter.read(name)):
        return load_network(kind, name)
    options = {"config": load_config(name), "ignore_mismatched_sizes": True}
    network = adapter.applied_to(*load_network(kind, adapter.base, **options))
    reroute_linear_layers(network)
    return network, []


def wrong_label_count(name: str, names: int, outputs: int) -> InputError:
    return InputError(
        f"The id2label of {name} has {names} names for {outputs} outputs. Give it one for each."
    )


def freeze(network: Any, device: torch.device, dtype: torch.dtype) -> Any:
    return network.eval().requires_grad_(False).to(device=device, dtype=dtype)


def window_of(config: Any, tokenizer: Any) -> int:
    """The most tokens that the model reads."""
    window = min(tokenizer.model_max_length, positions_of(config) or NO_LIMIT)
    return int(window) if window < 10**9 else DEFAULT_WINDOW


def window_of_network(network: Any, tokenizer: Any) -> int:
    """An untested family shows by its weights whether positions start after the padding id."""
    virtual = getattr(getattr(network, "active_peft_config", None), "num_virtual_tokens", 0)
    window = min(
        window_of(network.config, tokenizer), (positions_of(network.config) or NO_LIMIT) - virtual
    )
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    if table is None or getattr(table, "padding_idx", None) is None:
        return window
    return min(window, len(table.weight) - table.padding_idx - 1)


def positions_of(config: Any) -> int | None:
    """None where the network sets no limit, as XLNet does."""
    positions = getattr(config.get_text_config(), "max_position_embeddings", None) or -1
    if family_of(config).skips_positions:
        positions -= config.pad_token_id + 1
    return positions if positions > 0 else None


def load_subwords(name: str) -> Subwords:
    tokenizer = load_tokenizer(name)
    return Subwords(tokenizer, window_of(load_config(name), tokenizer))
