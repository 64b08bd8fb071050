"""A recipe in TextAttack itself. rivals.py runs this in an environment without subvert.

python textattack_side.py deepwordbug|pwws MODEL ROWS.parquet OUT.json
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import nltk
import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

# TextAttack would fetch corpora as it is imported and built. It was installed with those it needs.
nltk.download = lambda *arguments, **options: True

import textattack  # noqa: E402

RECIPES = {
    "deepwordbug": textattack.attack_recipes.DeepWordBugGao2018,
    "pwws": textattack.attack_recipes.PWWSRen2019,
}


class DynamicPadding(textattack.models.wrappers.HuggingFaceModelWrapper):
    """Pads to a batch's longest text. The shipped wrapper pads to the model's whole window."""

    @torch.no_grad()
    def __call__(self, texts: list[str]) -> Any:
        inputs = self.tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        return self.model(**inputs.to(self.model.device)).logits


def main(recipe: str, model: str, rows: str, out: str) -> None:
    network = AutoModelForSequenceClassification.from_pretrained(model)
    attack = RECIPES[recipe].build(DynamicPadding(network, AutoTokenizer.from_pretrained(model)))
    batches: list[int] = []
    network.register_forward_hook(lambda _, __, output: batches.append(len(output.logits)))
    textattack.shared.utils.set_seed(0)
    attacked, started = [], time.process_time()
    for row in pd.read_parquet(rows).itertuples():
        batches.clear()
        result = attack.attack(row.text, network.config.label2id[row.label.upper()])
        if not isinstance(result, textattack.attack_results.SkippedAttackResult):
            is_broken = isinstance(result, textattack.attack_results.SuccessfulAttackResult)
            edited = result.perturbed_text() if is_broken else None
            attacked.append({"text": row.text, "adversarial_text": edited, "passes": sum(batches)})
    report = {"attacked": attacked, "seconds": time.process_time() - started}
    Path(out).write_text(json.dumps(report), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
