"""Go on training a fine-tuned network, on rows beside adversarial versions of them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from subvert.errors import InputError
from subvert.models.card import ModelCard
from subvert.models.padding import Batch, move_padding_left
from subvert.models.runtime import Runtime
from subvert.models.subwords import Subwords, Tokens
from subvert.records import Example, split_labels
from subvert.settings.audit import HardeningSettings
from subvert.training.features import IGNORED, feature_rows
from subvert.training.finetune import usual_learning_rate

Family = Sequence[Example]  # a clean row, and then its adversarial versions
_GENTLER = 0.6  # than first training: the network has its clean accuracy to lose
_WARM_UP = 0.05  # of the whole run
_CLEAN_SHARE = 1 / 3  # of a row's loss; its adversarial versions divide the rest


class RobustTrainer:
    def __init__(
        self,
        network: Any,
        card: ModelCard,
        subwords: Subwords,
        settings: HardeningSettings,
        runtime: Runtime,
    ) -> None:
        self._network = network.to(runtime.device).requires_grad_(True)
        self._card, self._subwords = card, subwords
        self._settings, self._runtime = settings, runtime
        usual = usual_learning_rate(network.config, card.is_tagger)
        self.learning_rate = settings.learning_rate or _GENTLER * usual
        self._optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.01, fused=True)

    def train(
        self, families: Sequence[Family], start: float, end: float, rng: np.random.Generator
    ) -> None:
        """One pass. `start` and `end` say how far through the whole run it lies, from 0 to 1."""
        by_length = sorted(families, key=lambda f: len(f[0].text) + len(f[0].context or ""))
        size = self._settings.batch_size
        batches = [by_length[at : at + size] for at in range(0, len(by_length), size)]
        self._network.train()
        for step, index in enumerate(rng.permutation(len(batches))):
            progress = start + (end - start) * (step + 0.5) / len(batches)
            for group in self._optimiser.param_groups:
                group["lr"] = self.learning_rate * min(progress / _WARM_UP, 1 - progress)
            loss = self._loss(batches[index])
            if not math.isfinite(loss.item()):
                raise InputError("Training diverged. Lower the learning rate.")
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
            self._optimiser.step()
            self._optimiser.zero_grad()

    def _loss(self, families: Sequence[Family]) -> Tensor:
        examples = [example for family in families for example in family]
        weights: list[float] = []
        for _, *versions in families:
            weights += [_CLEAN_SHARE, *((1 - _CLEAN_SHARE) / len(versions) for _ in versions)]
        losses = self._losses(examples)
        return losses @ losses.new_tensor(weights) / len(families)

    def _losses(self, examples: Sequence[Example]) -> Tensor:
        """(examples,)"""
        card, device = self._card, self._runtime.device
        rows = feature_rows(examples, None if card.cut is not None else card.labels, self._subwords)
        tokens = [Tokens(r["input_ids"], r.get("token_type_ids", [0] * r["length"])) for r in rows]
        inputs = Batch.of(tokens, self._subwords, device).inputs()
        if self._network.config.model_type == "xlnet" and not card.is_tagger:
            inputs = move_padding_left(inputs)
        with torch.autocast(device.type, torch.bfloat16, self._runtime.dtype == torch.bfloat16):
            logits = self._network(**inputs).logits.float()
        if card.cut is not None:
            wanted = [[name in split_labels(e.label) for name in card.labels[1:]] for e in examples]
            each = functional.binary_cross_entropy_with_logits(
                logits, logits.new_tensor(wanted), reduction="none"
            )
            return each.mean(1)
        if not card.is_tagger:
            labels = torch.tensor([row["labels"] for row in rows], device=device)
            return functional.cross_entropy(logits, labels, reduction="none")
        padded = [r["labels"] + [IGNORED] * (logits.shape[1] - r["length"]) for r in rows]
        tags = torch.tensor(padded, device=device)  # (examples, length)
        each = functional.cross_entropy(logits.transpose(1, 2), tags, reduction="none")
        return each.sum(1) / (tags != IGNORED).sum(1).clamp(min=1)
