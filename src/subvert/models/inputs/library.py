"""Prepare a batch for the library's own forward pass, however its head finds a text's end."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from torch import Tensor

from subvert.models.families import family_of
from subvert.models.inputs.padding import Batch, move_padding_left


@contextmanager
def inputs_for(
    network: Any, batch: Batch, per_token: bool, embeddings: Tensor | None = None
) -> Iterator[dict[str, Any]]:
    """Give the network's keyword arguments for a batch. They hold only inside the block."""
    family, inputs = family_of(network.config), batch.inputs(embeddings)
    if family.pads_left and not per_token:
        inputs = move_padding_left(inputs)
    # A pipeline always passes a mask. A head may pool by it, or else guess one from the ids.
    inputs.setdefault("attention_mask", batch.mask)
    is_decoder = family.layers.is_causal if family.layers else not family.is_tested
    if not is_decoder or len(batch.ids) == 1:
        yield inputs
        return
    # A decoder's head reads the last id that is not its config's padding, and takes no batch if
    # there is none. An id that ends none of these texts then serves as one.
    config = network.config.get_text_config()
    configured: Any = getattr(config, "pad_token_id", None)
    pad = configured
    if configured is None or configured < 0:
        ends = {ids[n - 1] for ids, n in zip(batch.ids.tolist(), batch.lengths, strict=True)}
        pad = next(piece for piece in count() if piece not in ends)
    if "input_ids" in inputs:
        inputs["input_ids"] = batch.ids.masked_fill(batch.mask == 0, pad)
    config.pad_token_id = pad
    try:
        yield inputs
    finally:
        config.pad_token_id = configured
