"""Fine-tune a pretrained encoder into an ordinary model folder."""

import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers as hf

from subvert.data.examples import Corpus
from subvert.data.labels import training_labels, with_model_labels
from subvert.errors import InputError
from subvert.models import loading
from subvert.models.lineage import write_lineage
from subvert.models.runtime import Runtime
from subvert.models.subwords import Subwords
from subvert.records import Task
from subvert.settings.run import TrainingSettings
from subvert.training.features import training_features

Progress = Callable[[int, int], None]  # steps done, steps in all


def fine_tune(
    base_model: str,
    corpus: Corpus,
    out: Path,
    settings: TrainingSettings,
    seed: int,
    runtime: Runtime,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Train, write the folder `out`, and return what was done."""
    check_empty(out)
    labels = training_labels([corpus])
    corpus = with_model_labels(corpus, labels, base_model)
    examples = corpus.labelled().sample(settings.limit, seed).examples
    config = loading.load_encoder_config(base_model)
    tokenizer = loading.load_tokenizer(base_model)
    window = loading.window_of(config, tokenizer)
    subwords = Subwords(tokenizer, min(window, settings.max_length))
    settings = _with_defaults(settings, config, corpus.task)
    out.mkdir(parents=True, exist_ok=True)

    hf.set_seed(seed)  # the new head's weights are drawn as it loads
    network = _new_network(base_model, labels, corpus.task)
    tokenizer.padding_side = "left" if config.model_type == "xlnet" else "right"
    tagging = corpus.task is Task.TAGGING
    collator = hf.DataCollatorForTokenClassification if tagging else hf.DataCollatorWithPadding
    with tempfile.TemporaryDirectory(dir=out, prefix=".partial") as scratch:
        trainer = hf.Trainer(
            model=network,
            args=_arguments(scratch, settings, len(examples), seed, runtime),
            train_dataset=training_features(examples, labels, subwords),
            data_collator=collator(tokenizer),
            callbacks=[_Reporter(progress)] if progress else [],
        )
        trainer.remove_callback(hf.PrinterCallback)
        loss = trainer.train().training_loss
        if not math.isfinite(loss):
            raise InputError("Training diverged. Lower the learning rate.")
        details = {
            "task": corpus.task.value,
            "labels": labels,
            "rows": len(examples),
            "seed": seed,
            "settings": settings.plain(),
            "mean_training_loss": loss,
        }
    save_model(network, tokenizer, out, base_model, details)
    return details


def check_empty(out: Path) -> None:
    """Folders with no file in them count as empty: a run that was stopped leaves those."""
    files = (path.relative_to(out) for path in out.rglob("*") if path.is_file())
    if out.is_file() or any(not file.parts[0].startswith(".") for file in files):
        raise InputError(f"{out} exists and is not an empty folder. Remove it, or choose another.")


def save_model(
    network: Any, tokenizer: Any, out: Path, base_model: str, details: dict[str, Any]
) -> None:
    with tempfile.TemporaryDirectory(dir=out, prefix=".partial") as scratch:
        network.save_pretrained(scratch)
        tokenizer.save_pretrained(scratch)
        write_lineage(Path(scratch), base_model, details)
        # The config moves last, so a folder that has one is whole.
        for file in sorted(Path(scratch).iterdir(), key=lambda path: path.name == "config.json"):
            file.replace(out / file.name)


def usual_learning_rate(config: Any, tagging: bool) -> float:
    """Narrow models need larger steps, and so do taggers, whose rare tags learn slowly."""
    rate = 2e-5 if config.model_type == "albert" else 5e-5
    return rate * min(4.0, (768 / config.hidden_size) ** 2) * (2 if tagging else 1)


def _with_defaults(settings: TrainingSettings, config: Any, task: Task) -> TrainingSettings:
    rate = usual_learning_rate(config, task is Task.TAGGING)
    return settings.model_copy(
        update={
            "learning_rate": settings.learning_rate or rate,
            "epochs": settings.epochs or (5.0 if task is Task.TAGGING else 3.0),
        }
    )


def _new_network(base_model: str, labels: list[str], task: Task) -> Any:
    tagging = task is Task.TAGGING
    network, _ = loading.load_network(
        hf.AutoModelForTokenClassification if tagging else hf.AutoModelForSequenceClassification,
        base_model,
        id2label=dict(enumerate(labels)),
        label2id={label: index for index, label in enumerate(labels)},
        problem_type=None,
        ignore_mismatched_sizes=True,  # a base with another head gets a new one
    )
    return network


def _arguments(
    folder: str, settings: TrainingSettings, rows: int, seed: int, runtime: Runtime
) -> Any:
    on_gpu = runtime.device.type == "cuda"
    return hf.TrainingArguments(
        output_dir=folder,
        num_train_epochs=settings.epochs,
        learning_rate=settings.learning_rate,
        per_device_train_batch_size=min(settings.batch_size, rows),
        warmup_steps=0.1,
        weight_decay=0.01,
        train_sampling_strategy="group_by_length",
        seed=seed,
        use_cpu=not on_gpu,
        bf16=on_gpu and runtime.dtype == torch.bfloat16,
        dataloader_pin_memory=on_gpu,
        save_strategy="no",
        logging_strategy="no",
        logging_nan_inf_filter=False,
        report_to="none",
        disable_tqdm=True,
    )


class _Reporter(hf.TrainerCallback):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._progress(state.global_step, state.max_steps)
