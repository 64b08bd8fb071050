"""A LoRA adapter on a real classifier, beside the same model merged."""

from pathlib import Path

import harness
import peft
import torch
import transformers
import typer

COMPARED = ["status", "prediction", "adversarial_text", "adversarial_prediction"]


def main(data: Path, rows: int = 30) -> None:
    """DATA is a folder with sst2/test.parquet. The adapter is random, so that it moves answers."""
    base, folder = harness.SST2_VICTIM, harness.OUT / "models"
    torch.manual_seed(0)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(base)
    lora = {"target_modules": ["q_lin", "v_lin"], "init_lora_weights": False, "lora_alpha": 1}
    adapted = peft.get_peft_model(network, peft.LoraConfig(task_type="SEQ_CLS", **lora))
    adapted.save_pretrained(folder / "adapter")
    adapted.merge_and_unload().save_pretrained(folder / "merged")
    transformers.AutoTokenizer.from_pretrained(base).save_pretrained(folder / "merged")
    test, flags = data / "sst2/test.parquet", ["--no-noise", "--limit", rows]
    models = {"adapter": folder / "adapter", "merged": folder / "merged", "base": base}
    results = {name: harness.attack(name, model, test, *flags) for name, model in models.items()}
    answers = {name: result.outcomes[COMPARED].fillna("") for name, result in results.items()}
    table = [
        [name, *result.cells(), str((answers[name] == answers["adapter"]).all(axis=1).sum())]
        for name, result in results.items()
    ]
    harness.report("An adapter", ["Model", *harness.HEADINGS, "Rows as the adapter's"], table)


if __name__ == "__main__":
    typer.run(main)
