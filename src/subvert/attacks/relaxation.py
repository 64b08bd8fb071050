"""Provide what CWBA and GBDA share: Gumbel-softmax samples, and the hinge loss on the margin."""

from torch import Tensor

NEVER = -1e4  # A logit so low that its piece is never drawn, whatever the noise.


def margin_loss(margins: Tensor, kappa: float) -> Tensor:
    """Compute the hinge loss of CWBA's equation 1, which is zero once a rival leads by kappa."""
    return (margins + kappa).clamp(min=0)


def gumbel_noise(uniform: Tensor) -> Tensor:
    """Turn uniform samples from [0, 1) into standard Gumbel noise."""
    return uniform.clamp(min=1e-20).log_().neg_().log_().neg_()


def gumbel_softmax(logits: Tensor, noise: Tensor, temperature: float) -> Tensor:
    """Draw a soft sample from the logits along their last axis, as in CWBA's equation 5."""
    noisy = logits + noise
    return (noisy if temperature == 1 else noisy / temperature).softmax(-1)
