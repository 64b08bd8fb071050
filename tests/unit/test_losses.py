"""Each loss against a value worked out by hand."""

from math import e, log, sqrt

import pytest
import torch
from torch import tensor

from subvert.attacks.cwba import losses as cwba
from subvert.attacks.cwba.optimiser import adam_change
from subvert.attacks.relaxation import gumbel_noise, gumbel_softmax, margin_loss
from subvert.attacks.tpgd import losses as tpgd

LOOKS = cwba.PieceVectors(tensor([[0.0, 0.0], [3.0, 4.0], [-3.0, 4.0]]))
LENGTHS = cwba.PieceVectors(tensor([[2.0], [1.0], [3.0]]))
HALVES, FIRST = tensor([[0.0, 0.5, 0.5]]), tensor([0])


def close(values, expected):
    return values.flatten().tolist() == pytest.approx(expected, abs=1e-5)


def test_margin_loss():
    assert close(margin_loss(tensor([2.0, -3.0, -9.0]), kappa=7), [9, 4, 0])


def test_gumbel_noise():
    assert close(gumbel_noise(tensor([1 / e, e**-e])), [0, -1])
    assert gumbel_noise(tensor([0.0])).isfinite()


def test_gumbel_softmax():
    # (logits + noise) / 2 is [log 3, 0]
    weights = gumbel_softmax(tensor([[log(3), 1.0]]), tensor([[log(3), -1.0]]), 2)
    assert close(weights, [0.75, 0.25])


def test_straight_through_is_hard_forward_and_soft_backward():
    weights = tensor([[0.25, 0.75]], requires_grad=True)
    hard = cwba.straight_through(weights)
    (hard * tensor([2.0, 5.0])).sum().backward()
    assert hard.tolist() == [[0, 1]]
    assert weights.grad.tolist() == [[2, 5]]


def test_equation_7_passes_the_top_entrys_gradient_over_its_weight():
    weights = tensor([[0.25, 0.75]], requires_grad=True)
    hard = cwba.straight_through(weights, top_only=True)
    (hard * tensor([2.0, 6.0])).sum().backward()
    assert hard.tolist() == [[0, 1]]
    assert weights.grad.tolist() == [[0, 8]]


def test_visual_loss_in_both_forms():
    assert close(LOOKS.distance_of_mean(HALVES, FIRST), [4])  # the mean is (0, 4)
    assert close(cwba.mean_of_distances(HALVES, LOOKS.distances_from(FIRST)), [5])


def test_lengths_cancel_only_in_the_papers_form():
    assert close(LENGTHS.distance_of_mean(HALVES, FIRST), [0])
    assert close(cwba.mean_of_distances(HALVES, LENGTHS.distances_from(FIRST)), [1])


def test_our_adam_is_torchs():
    torch.manual_seed(0)
    theirs, ours, moments = torch.zeros(2, 3, requires_grad=True), 0, torch.zeros(2, 2, 3)
    adam = torch.optim.Adam([theirs], lr=0.3)
    for step in range(1, 5):
        theirs.grad = torch.randn(2, 3)
        ours = ours - 0.3 * adam_change(theirs.grad, moments, tensor([[step], [step]]))
        adam.step()
    assert torch.allclose(ours, theirs, atol=1e-5)


def test_task_loss():
    assert close(tpgd.task_loss(tensor([[log(3), 0.0]]), tensor([1])), [log(4)])


def test_reconstruction_loss_is_a_mean_over_each_examples_own_tokens():
    logits = tensor([[0.0, 0.0], [log(7), 0.0], [log(3), 0.0]])
    ids, rows, columns = tensor([[0, 0, 1], [0, 1, 0]]), tensor([0, 0, 1]), tensor([0, 2, 1])
    loss = tpgd.reconstruction_loss(logits, ids, rows, columns)
    assert close(loss, [(log(2) + log(8)) / 2, log(4)])


def test_a_negative_beta_rewards_reconstruction():
    assert close(tpgd.objective(tensor([2.0]), tensor([3.0]), beta=-0.5), [0.5])


def test_a_step_is_normalised_for_each_example():
    gradient = tensor([[[3.0, 4.0]], [[1e-28, 1e-28]], [[0.0, 0.0]]])
    step = tpgd.ascent_step(gradient, tensor([2.5, 10.0, 5.0]))
    assert close(step, [1.5, 2, 10 / sqrt(2), 10 / sqrt(2), 0, 0])
