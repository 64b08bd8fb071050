import pytest
import torch
from torch.nn import functional

from subvert.training.dropout import FastDropout


def dropped(seed, p=0.1):
    with FastDropout(seed):
        return torch.nn.Dropout(p)(torch.ones(199, 501))


@pytest.mark.parametrize("p", [0.1, 0.5])
def test_it_drops_the_share_asked_and_keeps_the_mean(p):
    found = dropped(0, p)
    assert (found == 0).float().mean() == pytest.approx(p, abs=0.005)
    assert found.max() == pytest.approx(1 / (1 - p))


def test_masks_follow_the_seed_and_not_torchs_generator():
    state = torch.get_rng_state()
    assert torch.equal(dropped(1), dropped(1)) and not torch.equal(dropped(1), dropped(2))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("mask", [None, torch.tensor([[True, True, False]]), torch.eye(3)])
def test_attention_is_torchs_on_average(mask):
    q, k, v = torch.randn(3, 1, 2, 3, 4, generator=torch.Generator().manual_seed(0))
    expected = functional.scaled_dot_product_attention(q, k, v, mask, scale=0.7)
    many = (each.expand(4000, -1, -1, -1) for each in (q, k, v))
    with FastDropout(0):
        found = functional.scaled_dot_product_attention(*many, mask, dropout_p=0.1, scale=0.7)
    assert found.std(0).min() > 0
    torch.testing.assert_close(found.mean(0, keepdim=True), expected, atol=0.04, rtol=0)
