"""Drop some of the proxy's attention, as the authors' code does while it searches.

Their starting noise is tiny, so without this two restarts that mask the same token decode the
same texts.
"""

import torch
from torch import Tensor

from subvert.models.fast_loop.layered import Attend, Packing


class AttentionDropout:
    """Scales each token's value in each head, which drops that token for all the head's queries."""

    def __init__(self, scales: Tensor) -> None:
        self._scales = scales  # (batch, length, layers, heads)

    def watch(self, packing: Packing) -> Attend:
        scales = packing.pack(self._scales)  # (tokens, layers, heads)

        def attend(depth: int, projected: Tensor) -> Tensor:
            queries, keys, values = projected.unbind(1)  # each (tokens, heads, width)
            values = values * scales[:, depth, :, None]
            return packing.attend(depth, torch.stack([queries, keys, values], 1))

        return attend

    def keep(self, states: Tensor) -> None:
        pass
