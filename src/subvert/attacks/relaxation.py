"""What CWBA and GBDA share: Gumbel-softmax samples, and the hinge on the margin."""

from torch import Tensor

NEVER = -1e4  # a logit that no noise overcomes


def margin_loss(margins: Tensor, kappa: float) -> Tensor:
    """CWBA's equation 1: zero once another label leads by kappa."""
    return (margins + kappa).clamp(min=0)


def gumbel_noise(uniform: Tensor) -> Tensor:
    return -(-uniform.clamp(min=1e-20).log()).log()


def gumbel_softmax(logits: Tensor, noise: Tensor, temperature: float) -> Tensor:
    """CWBA's equation 5."""
    return ((logits + noise) / temperature).softmax(-1)
