"""On a GPU, GBDA fits several texts in one batch."""

import pytest
import torch
from pretend_gpu import DEVICE, PretendGpu

from subvert.attacks.gbda.fitting import Fitter
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.scheduling.scheduler import BatchLimits


@pytest.mark.parametrize(("family", "task"), [("bert", "pair"), ("roberta", "text")])
def test_texts_fitted_together_get_the_logits_that_each_gets_alone(zoo, monkeypatch, family, task):
    fit, batches = Fitter._fit, []

    def recording(self, problems, generators):
        fitted = fit(self, problems, generators)
        batches.append({p.seed: logits.cpu() for p, logits in zip(problems, fitted, strict=True)})
        return fitted

    def run(device):
        batches.clear()
        victim = Classifier.load(model, Runtime(device, torch.float64, BatchLimits(padding=1024)))
        outcomes = zoo.prepared_attack("gbda", victim, task, steps=4).run(zoo.targets(task, 4))
        costs = {o.target: (o.cost.backward_passes, o.cost.proxy_passes) for o in outcomes}
        return costs, list(batches)

    monkeypatch.setattr(Fitter, "_fit", recording)
    model = zoo.trained(family, task)
    costs, alone = run(torch.device("cpu"))
    with PretendGpu():
        costs_together, (together,) = run(DEVICE)
    assert costs_together == costs and len(alone) == len(together)
    assert len({len(logits) for logits in together.values()}) > 1  # so there was padding
    torch.testing.assert_close(together, {k: v for batch in alone for k, v in batch.items()})
