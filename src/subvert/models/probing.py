"""What a network of an untested kind can do, found by trying it on two short texts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from subvert.errors import ModelError, first_line
from subvert.errors.messages import shortage_in
from subvert.models.library import inputs_for
from subvert.models.padding import Batch
from subvert.models.subwords import Subwords, Tokens

_TEXTS = ("The hotel is good, and the music is really bad today.", "Anna likes the soup.")
_ROUNDING = 1e-4  # of the largest logit


class Abilities(NamedTuple):
    batches: bool = True  # texts of one length get the answers that they get alone
    pads: bool = True  # so do texts of any length, as ids and as embeddings
    gradients: bool = True  # it takes embeddings for ids, and its answer has a gradient at them


def embedding_table(network: Any) -> Tensor:
    """(vocabulary, width), as the network's own layer gives them. Some layers scale theirs."""
    layer = network.get_input_embeddings()
    if type(layer) is torch.nn.Embedding:
        return layer.weight
    with torch.no_grad():
        return layer(torch.arange(len(layer.weight), device=layer.weight.device))


def probe(name: str, network: Any, subwords: Subwords, per_token: bool) -> Abilities:
    long, short = (encoding.tokens for encoding in subwords.encode(_TEXTS))
    other = Tokens([*long.ids[:1], *reversed(long.ids[1:-1]), *long.ids[-1:]], long.type_ids)

    def logits(texts: list[Tokens], soft: bool = False) -> list[Tensor]:
        batch = Batch.of(texts, subwords, network.device)
        given = embedding_table(network)[batch.ids].requires_grad_() if soft else None
        with torch.set_grad_enabled(soft), inputs_for(network, batch, per_token, given) as inputs:
            found = network(**inputs).logits
            if per_token and found.shape[1] != batch.ids.shape[1]:
                raise ValueError("its tags do not line up with the tokens, as after prompt tuning")
            if given is not None:
                (slope,) = torch.autograd.grad(found[..., 0].sum(), given)
                if not (slope.isfinite().all() and slope.any()):
                    raise ArithmeticError("no gradient")
        return [row[:n] if per_token else row for row, n in zip(found, batch.lengths, strict=True)]

    try:
        alone = {id(text): logits([text])[0] for text in (long, short, other)}
    except Exception as error:
        if shortage_in(error):
            raise
        raise ModelError(
            f"{name} fails on a plain text: {type(error).__name__}: {first_line(error)}\n"
            "If it needs more than a text, wrap it in a function from texts to scores."
        ) from error

    def agrees(texts: list[Tokens], soft: bool = False) -> bool:
        return _succeeds(
            lambda: all(
                (found - (own := alone[id(text)])).abs().max() <= _ROUNDING * own.abs().max()
                for text, found in zip(texts, logits(texts, soft), strict=True)
            )
        )

    batches, gradients = agrees([long, other]), agrees([long], soft=True)
    pads = batches and agrees([long, short]) and (not gradients or agrees([long, short], True))
    return Abilities(batches, pads, gradients)


def _succeeds(trial: Callable[[], bool]) -> bool:
    try:
        return trial()
    except Exception as error:
        if shortage_in(error):
            raise
        return False
