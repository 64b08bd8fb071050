"""A threshold keeps margins differentiable, so that gradients and estimates follow it."""

import pytest
import torch
from heads import outputs, with_head

from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.records import Target
from subvert.tasks.flagging import DecisionRule

TEXTS = ["The soup is dreary."]
HEAD = {"unsure": (0, 0.5), "negative": (-0.3, 0), "positive": (0.3, 0)}


@pytest.mark.parametrize("kind", [None, "multi_label_classification"])
def test_the_margin_and_its_gradient_are_those_of_the_labels_log_odds(zoo, kind):
    model = with_head(zoo, HEAD, kind)
    victim = Classifier.copy_of(*model, Runtime.choose(), DecisionRule(0.3, "negative"))
    logits = outputs(model, TEXTS).requires_grad_()
    chance = (logits.sigmoid() if kind else logits.softmax(-1))[0, 1]
    by_hand = chance.logit() - torch.tensor(0.3).logit()
    ours = victim.label_logits(logits)[0].diff()[0]
    gradients = [torch.autograd.grad(margin, logits)[0] for margin in (ours, by_hand)]
    torch.testing.assert_close(*gradients)
    goal = victim.goal(Target(0, TEXTS[0], "negative"))
    ((score,),) = victim.runtime.scheduler().run([victim.scores(goal, TEXTS)])
    assert score.margin == pytest.approx(by_hand.item(), abs=1e-3)
