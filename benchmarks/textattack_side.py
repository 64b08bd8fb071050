"""A recipe in TextAttack itself. rival.py runs this in an environment without subvert.

python textattack_side.py deepwordbug|pwws MODEL ROWS.json OUT.json shipped|dynamic
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import textattack
import torch
from textattack.attack_results import SkippedAttackResult, SuccessfulAttackResult
from textattack.models.wrappers import HuggingFaceModelWrapper
from transformers import AutoModelForSequenceClassification, AutoTokenizer

RECIPES = {
    "deepwordbug": textattack.attack_recipes.DeepWordBugGao2018,
    "pwws": textattack.attack_recipes.PWWSRen2019,
}


class DynamicPadding(HuggingFaceModelWrapper):
    """The shipped wrapper pads every text to the model's whole window."""

    @torch.no_grad()
    def __call__(self, texts: list[str]) -> Any:
        inputs = self.tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        return self.model(**inputs.to(self.model.device)).logits


def main(recipe: str, model: str, rows: str, out: str, padding: str) -> None:
    network = AutoModelForSequenceClassification.from_pretrained(model)
    wrapper = {"shipped": HuggingFaceModelWrapper, "dynamic": DynamicPadding}[padding]
    victim = wrapper(network, AutoTokenizer.from_pretrained(model))
    attack = RECIPES[recipe].build(victim)
    batches: list[int] = []
    network.register_forward_hook(lambda _, __, output: batches.append(len(output.logits)))
    textattack.shared.utils.set_seed(0)
    results, started = [], time.perf_counter()
    for row in json.loads(Path(rows).read_text(encoding="utf-8")):
        batches.clear()
        result = attack.attack(row["text"], network.config.label2id[row["label"]])
        fooled = isinstance(result, SuccessfulAttackResult)
        results.append(
            {
                "right": not isinstance(result, SkippedAttackResult),
                "adversarial_text": result.perturbed_text() if fooled else None,
                "queries": result.num_queries,
                "forward_passes": sum(batches),
            }
        )
    report = {"rows": results, "seconds": time.perf_counter() - started}
    Path(out).write_text(json.dumps(report), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
