"""Load checkpoints safely: safetensors only, no remote code, and errors that name the cause."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import regex
import torch
import transformers
from transformers import CONFIG_MAPPING, AutoConfig, AutoTokenizer, PreTrainedConfig
from transformers.utils import SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME, cached_file, has_file

from subvert.errors import InputError, ModelError, first_line
from subvert.models.checkpoints.adapters import CONFIG, TOKENIZER_CONFIG, Adapter
from subvert.models.families import family_of
from subvert.models.hardware.linear import reroute_linear_layers
from subvert.models.inputs.subwords import Subwords
from subvert.tasks.classification import Head

NO_LIMIT = 10**30  # transformers' model_max_length for a tokenizer that sets none
DEFAULT_WINDOW = 512
_AS_A_FUNCTION = "Any model can be attacked as a function, named as in serve.py:predict."
# The config's own class keeps the head, which AutoModel would drop.
_CONVERT = (
    "import sys, transformers as t; old, new = sys.argv[1:]; "
    'head = (t.AutoConfig.from_pretrained(old).architectures or ["AutoModel"])[0]; '
    "getattr(t, head).from_pretrained(old).save_pretrained(new); "
    "t.AutoTokenizer.from_pretrained(old).save_pretrained(new)"
)
_LOAD_IT_YOURSELF = (
    "To audit it, load it with its own class in a Python file, and name it there, as in "
    "serve.py:pipe."
)
# What checkpoints often carry along: constants that older versions of the library saved, the heads
# of pretraining, a pooler that this head does not read, and the class weights of a loss.
_HARMLESS_IF_UNUSED = regex.compile(
    r"(position_ids|token_type_ids|inv_freq|masked_bias|att(n|ention)\.bias|\.version)$"
    r"|^(cls\.(predictions|seq_relationship)|lm_head|lm_loss|embed_out|sop_classifier)\."
    r"|^(\w*predictions|vocab_(transform|layer_norm|projector))\.|^final_logits_bias$"
    r"|\.pooler\.(dense\.)?(weight|bias)$|^(loss\w*|criterion)\."
)
_MAX_NAMED = 4
_IN_A_LAYER = regex.compile(r"\.\d+\.")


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
            config = _read_config(*adapter.holder_of(CONFIG))
        except InputError as error:
            raise ModelError(f"The adapter {name} needs its base model. {error}") from error
        adapter.adapt_config(config)
        return config
    return _read_config(name)


def _read_config(name: str, revision: str | None = None) -> Any:
    with loading(name):
        values, _ = PreTrainedConfig.get_config_dict(name, revision=revision)
        # With a known model_type, the library would quietly build its own class in its place.
        has_own_head = any(kind.endswith("Classification") for kind in values.get("auto_map", ()))
        is_stock = all(hasattr(transformers, kind) for kind in values.get("architectures") or ())
        is_unknown = values.get("model_type") not in CONFIG_MAPPING
        if "auto_map" in values and (is_unknown or (has_own_head and not is_stock)):
            raise ModelError(
                f"{name} needs remote code, which subvert never runs by itself.\n"
                "If you trust it, load it with trust_remote_code=True in a file of your own, and "
                "name the pipeline there, as in serve.py:pipe."
            )
        return AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)


def load_tokenizer(name: str) -> Any:
    check_tokenizer(name, tokenizer := load_any_tokenizer(name))
    return tokenizer


def load_any_tokenizer(name: str) -> Any:
    adapter = Adapter.read(name)
    name, revision = adapter.holder_of(TOKENIZER_CONFIG) if adapter else (name, None)
    with loading(name):
        try:
            return AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)
        except ImportError as error:  # as with the word splitters for Japanese
            raise ModelError(
                f"The tokenizer of {name} needs another library: {first_line(error)}\n"
                f"Such a tokenizer seldom gives character offsets. {_AS_A_FUNCTION}"
            ) from error


def check_tokenizer(name: str, tokenizer: Any) -> None:
    if not hasattr(tokenizer, "all_special_ids"):
        raise InputError(f"A {type(tokenizer).__name__} is not a transformers tokenizer.")
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise OpaqueTokenizer(name, tokenizer, "gives no character offsets")
    # With no tokenizer files the library quietly builds one that knows only its special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(
            f"{name} has no tokenizer. Save the one that it was trained with there, with "
            "save_pretrained()."
        )


def optional_file(name: str, file: str) -> Path | None:
    """Fetch a file that only some models have."""
    with loading(name):
        return Path(str(cached_file(name, file))) if has_file(name, file) else None


def check_weights(name: str, revision: str | None = None) -> None:
    """Refuse a checkpoint with no safetensors weights, without fetching or reading any."""
    if adapter := Adapter.read(name):
        name, revision = adapter.base, adapter.revision
    with loading(name):
        files = (SAFE_WEIGHTS_NAME, SAFE_WEIGHTS_INDEX_NAME)
        if any(has_file(name, file, revision=revision) for file in files):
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
    """Load a float32 network, and name the weights that the checkpoint lacks."""
    network, missing, _ = _load_weights(kind, name, **options)
    return network, missing


def _load_weights(kind: Any, name: str, **options: Any) -> tuple[Any, list[str], list[str]]:
    """Return the network, the weights that the checkpoint lacks, and those that go unused."""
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
            check_weights(name, options.get("revision"))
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
    unused = (key for key in report["unexpected_keys"] if not _HARMLESS_IF_UNUSED.search(key))
    return network, sorted(report["missing_keys"]), sorted(unused)


def load_fine_tuned(kind: Any, name: str) -> tuple[Any, list[str]]:
    """Load a model or an adapter as `load_network` does, but refuse one that would be altered."""
    if adapter := Adapter.read(name):
        return _load_adapted(kind, name, adapter), []
    network, missing, unused = _load_weights(kind, name)
    if missing:  # it has no head, which the caller reports
        return network, missing
    _refuse_unused(name, network, unused)
    saved_as = network.config.architectures or ()
    if saved_as and not any(
        hasattr(transformers, regex.sub("^(TF|Flax)", "", c)) for c in saved_as
    ):
        raise ModelError(
            f"{name} was saved from {saved_as[0]}, a class that transformers does not have, and "
            f"{type(network).__name__} may answer otherwise.\n{_LOAD_IT_YOURSELF} If the two "
            "are the same, name the library's class under architectures in its config.json."
        )
    return network, []


def _load_adapted(kind: Any, name: str, adapter: Adapter) -> Any:
    options = {"config": load_config(name), "revision": adapter.revision}
    base, missing, unused = _load_weights(
        kind, adapter.base, ignore_mismatched_sizes=True, **options
    )
    # The base's own head is left out on purpose, as it was in training.
    _refuse_unused(adapter.base, base, [key for key in unused if _IN_A_LAYER.search(key)])
    reads_last_token = hasattr(base, "score") and "Sequence" in type(base).__name__
    if reads_last_token and not adapter.has(CONFIG):
        config = base.config.get_text_config()
        config.pad_token_id = adapter.padding_id(config.pad_token_id, load_any_tokenizer(name))
    network = adapter.applied_to(base, missing)
    reroute_linear_layers(network)
    return network


def _refuse_unused(name: str, network: Any, unused: list[str]) -> None:
    if unused:
        names = ", ".join(unused[:_MAX_NAMED])
        if len(unused) > _MAX_NAMED:
            names += f" and {len(unused) - _MAX_NAMED} more"
        raise ModelError(
            f"{name} has weights that {type(network).__name__} does not use: {names}. "
            f"Without them it would be another network.\n{_LOAD_IT_YOURSELF}"
        )


def wrong_label_count(name: str, names: int, outputs: int) -> InputError:
    return InputError(
        f"The id2label of {name} has {names} names for {outputs} outputs. Give it one for each."
    )


def freeze(network: Any, device: torch.device, dtype: torch.dtype) -> Any:
    return network.eval().requires_grad_(False).to(device=device, dtype=dtype)


def window_of(config: Any, tokenizer: Any) -> int:
    """Return the most tokens that the model reads."""
    window = min(tokenizer.model_max_length, positions_of(config) or NO_LIMIT)
    return int(window) if window < 10**9 else DEFAULT_WINDOW


def window_of_network(network: Any, tokenizer: Any) -> int:
    """Return the most tokens that it reads, without a prompt's tokens and unused positions.

    In an untested family, only the weights show that positions start after the padding id.
    """
    virtual = getattr(getattr(network, "active_peft_config", None), "num_virtual_tokens", 0)
    window = min(
        window_of(network.config, tokenizer), (positions_of(network.config) or NO_LIMIT) - virtual
    )
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    if table is None or getattr(table, "padding_idx", None) is None:
        return window
    return min(window, len(table.weight) - table.padding_idx - 1)


def positions_of(config: Any) -> int | None:
    """Return how many positions the network has, or None if it has no limit, like XLNet."""
    positions = getattr(config.get_text_config(), "max_position_embeddings", None) or -1
    if family_of(config).skips_positions:
        positions -= config.pad_token_id + 1
    return positions if positions > 0 else None


def load_subwords(name: str) -> Subwords:
    tokenizer = load_tokenizer(name)
    return Subwords(tokenizer, window_of(load_config(name), tokenizer))
