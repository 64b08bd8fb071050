"""Read a PEFT adapter's folder, and put its weights onto the base model's."""

import json
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import regex
from safetensors import SafetensorError, safe_open

from subvert.errors import ModelError, NotInstalled, first_line, listing

CONFIG, TOKENIZER_CONFIG = "config.json", "tokenizer_config.json"
ADAPTER_CONFIG = "adapter_config.json"
_WEIGHTS = "adapter_model.safetensors"
_HEADS = {"SEQ_CLS": "ForSequenceClassification", "TOKEN_CLS": "ForTokenClassification"}
_LAST_LAYER = regex.compile(
    r"(classifier|classification_head|score|logits_proj)(\.out_proj)?\.weight"
)


def is_adapter(name: str) -> bool:
    """Tell whether `name` is a folder that holds a PEFT adapter, and no whole model."""
    folder = Path(name)
    return (folder / ADAPTER_CONFIG).is_file() and not any(folder.glob("model*.safetensors"))


class Adapter(NamedTuple):
    folder: Path
    base: str
    revision: str | None  # the base model's
    architecture: str | None  # None if only the base's config names it
    prefix: str  # what PEFT puts before the names of the network's weights
    shapes: dict[str, list[int]]  # each weight's shape, by its name in the whole network

    @classmethod
    def read(cls, name: str) -> "Adapter | None":
        if not is_adapter(name):
            return None
        folder = Path(name)
        if not (folder / _WEIGHTS).is_file():
            raise ModelError(
                f"The adapter {name} has no {_WEIGHTS}, and subvert opens no pickled .bin file. "
                "Save it again with peft's save_pretrained()."
            )
        try:
            about = json.loads((folder / ADAPTER_CONFIG).read_bytes())
            base, task = about["base_model_name_or_path"], about.get("task_type")
            prefix = "base_model." if about.get("num_virtual_tokens") else "base_model.model."
            with safe_open(folder / _WEIGHTS, "np") as saved:
                names = saved.keys()
                shapes = {n.removeprefix(prefix): saved.get_slice(n).get_shape() for n in names}
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise ModelError(f"The adapter {name} is damaged: {first_line(error)}") from error
        if not (base and isinstance(base, str)):
            raise ModelError(
                f"The adapter {name} names no base model. Set base_model_name_or_path in its "
                f"{ADAPTER_CONFIG}."
            )
        if task and task not in _HEADS:
            raise ModelError(f"{name} is an adapter for {task}, and neither classifies nor tags.")
        if not find_spec("peft"):
            raise NotInstalled(f"{name} is a PEFT adapter. Run: pip install 'subvert[peft]'")
        own_class = (about.get("auto_mapping") or {}).get("base_model_class")
        return cls(folder, base, about.get("revision"), _HEADS.get(task, own_class), prefix, shapes)

    def has(self, file: str) -> bool:
        return (self.folder / file).is_file()

    @property
    def outputs(self) -> int:
        """Count the outputs of its own head. That is 0 if it keeps the head of its base."""
        heads = (shape for name, shape in self.shapes.items() if _LAST_LAYER.fullmatch(name))
        return next((shape[0] for shape in heads), 0)

    @property
    def may_be_multi_label(self) -> bool:
        """Tell whether it classifies texts, with no config to say how many labels each gets."""
        is_tagger = _HEADS["TOKEN_CLS"] in (self.architecture or "")
        return self.outputs > 1 and not is_tagger and not self.has(CONFIG)

    def holder_of(self, file: str) -> tuple[str, str | None]:
        """Return the name and the revision to load the file from: the adapter's, or its base's."""
        return (str(self.folder), None) if self.has(file) else (self.base, self.revision)

    def adapt_config(self, config: Any) -> None:
        """Describe the adapter's head. What the base says of its own head does not apply to it."""
        config.architectures = [self.architecture] if self.architecture else config.architectures
        if self.outputs and (self.outputs != config.num_labels or not self.has(CONFIG)):
            config.id2label = {index: f"LABEL_{index}" for index in range(self.outputs)}
            config.label2id = {label: index for index, label in config.id2label.items()}
            config.problem_type = None

    def padding_id(self, base_id: int | None, tokenizer: Any) -> int | None:
        """Work out the padding id that a decoder was trained with, which no adapter records.

        Its head reads the last token that is not padding. So if the tokenizer ends each text with
        a control token, the answer depends on whether that token was the padding.
        """
        own_id = tokenizer.pad_token_id if self.has(TOKENIZER_CONFIG) else None
        if own_id is not None and base_id in (None, own_id):
            return own_id
        last = tokenizer("a")["input_ids"][-1]
        if last != tokenizer("a", add_special_tokens=False)["input_ids"][-1] and (
            last != base_id or own_id is not None
        ):
            raise ModelError(
                f"The adapter {self.folder} does not say which token was its padding. Each text "
                f"ends with {tokenizer.convert_ids_to_tokens(last)}, and the answers depend on "
                f"whether that was the one.\n{self.config_remedy}"
            )
        return base_id

    @property
    def config_remedy(self) -> str:
        folder = str(self.folder)
        return f"Save the trained model's config with it: model.config.save_pretrained({folder!r})."

    def applied_to(self, network: Any, missing: Sequence[str]) -> Any:
        """Merge it in, where its kind allows that. `missing` are the weights the base lacks."""
        import peft

        if lost := sorted(set(missing) - self.shapes.keys()):
            raise ModelError(
                f"Neither the adapter {self.folder} nor its base holds {listing(lost, 4)}, so they "
                "would be random. Train it with those layers in modules_to_save, or save the "
                "merged model."
            )
        try:
            with warnings.catch_warnings(action="ignore"):  # missing weights are refused below
                adapted = peft.PeftModel.from_pretrained(network, self.folder, torch_device="cpu")
                wanted = peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)
        except (ValueError, KeyError, TypeError, RuntimeError) as error:
            cause = " ".join(str(error).split())[:300]
            raise ModelError(
                f"The adapter {self.folder} does not fit {self.base}: {cause}"
            ) from None
        known = {name.removeprefix(self.prefix) for name in wanted}
        spare = {
            name for name in self.shapes.keys() - known if not name.endswith("base_layer.weight")
        }
        if odd := sorted(known - self.shapes.keys() | spare - network.state_dict().keys()):
            raise ModelError(
                f"The adapter {self.folder} does not fit {self.base}: only one of them has "
                f"{listing(odd, 2)}."
            )
        return (
            adapted if adapted.active_peft_config.is_prompt_learning else adapted.merge_and_unload()
        )
