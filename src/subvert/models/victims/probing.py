"""Compare subvert's ways of running a model with the user's own objects, as the model opens.

The reference is the plain use: the tokenizer's own call, and the network's own forward pass on one
text at a time. Each shortcut (our tokenizing, batches, masks, embeddings in place of ids, our loop
over the layers) is used only if it gives the same. No target is charged for these passes.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor

from subvert.errors import ModelError, first_line
from subvert.errors.messages import shortage_in
from subvert.models.checkpoints.loading import OpaqueTokenizer
from subvert.models.fast_loop.layered import LayeredNetwork
from subvert.models.hardware.torch_modes import full_precision
from subvert.models.inputs.library import inputs_for
from subvert.models.inputs.padding import Batch
from subvert.models.inputs.subwords import Subwords, Tokens

PLAIN_TEXTS = ("The hotel is good, and the music is really bad today.", "Anna likes the soup.")
# What tokenizers, and the rules that find words, tend to treat differently.
AWKWARD_TEXTS = (
    "today\nAnna  visits\tOslo ",
    " (Zoë's) U.K.-based, $3.50!",
    "SO good 😀 @you #1 <b>",
    "see http://a.io 東京",
)
_TOKENIZING_METHODS = {"__call__", "_encode_plus"}
# Rounding may move a value by the sum of two shares: of the range of its column, and of the
# largest value. Neither a factor on the logits nor an offset then hides a difference.
_RANGE_TOLERANCE, _SIZE_TOLERANCE = 2e-4, 1e-5


class Abilities(NamedTuple):
    batches: bool = True  # texts of one length get the answers that they get alone
    pads: bool = True  # so do texts of any length, as ids and as embeddings
    gradients: bool = True  # it takes embeddings for ids, and its answer has a gradient at them


class NetworkProbe:
    """Holds a frozen network's answers to some texts, each sent alone, to compare others with."""

    def __init__(self, name: str, network: Any, subwords: Subwords, per_token: bool) -> None:
        self._network, self._subwords, self._per_token = network, subwords, per_token
        # A tokenizer may have more pieces than its network, which is reported elsewhere.
        last_id = len(network.get_input_embeddings().weight) - 1
        long, short = (
            Tokens([min(piece, last_id) for piece in encoding.tokens.ids], encoding.tokens.type_ids)
            for encoding in subwords.encode(PLAIN_TEXTS)
        )
        if len(short.ids) == len(long.ids) > 2:  # a small window cut both, and one needs padding
            short = Tokens([short.ids[0], *short.ids[2:]], short.type_ids[1:])
        self._texts = [long, short]
        try:
            with _last_states_of(network) as self._states:
                self._logits = torch.cat([self._alone(text) for text in self._texts])
        except Exception as error:
            if shortage_in(error):
                raise
            raise ModelError(
                f"{name} fails on a plain text: {type(error).__name__}: {first_line(error)}\n"
                "If it needs more than a text, wrap it in a function from texts to scores."
            ) from error

    def logit_scale(self) -> float:
        """Measure how large the network's logits can be, which sets how far rounding moves them.

        The logits of two texts may happen to be near zero. So this also adds up the sizes of the
        last layer's terms, which cannot cancel.
        """
        sizes = [self._logits.abs().max()]

        def measure(layer: Any, inputs: Sequence[Tensor], output: Tensor) -> None:
            sizes.append((inputs[0].abs() @ layer.weight.abs().T).max())

        linear = [layer for layer in self._network.modules() if isinstance(layer, torch.nn.Linear)]
        if linear and linear[-1].out_features == self._logits.shape[-1]:
            with linear[-1].register_forward_hook(measure):
                self._alone(self._texts[1])
        return float(max(sizes))

    def agrees_with(self, forward: Callable[[Batch], Any]) -> bool:
        """Check that a way of running the network gives the same logits in a padded batch."""
        return _passes(lambda: are_close(self._rows(self._texts, forward), self._logits))

    def agrees_with_loop(self, loop: LayeredNetwork) -> bool:
        """Compare the last hidden states too, since a head may hide a difference on these texts."""

        def trial() -> bool:
            batch = self._batch(self._texts)
            logits, hidden_states = loop(batch, output_hidden_states=True)
            states = _without_padding(hidden_states[-1], batch)
            logits = _without_padding(logits, batch) if self._per_token else logits
            return are_close(states, torch.cat(self._states)) and are_close(logits, self._logits)

        return _passes(trial)

    def abilities(self) -> Abilities:
        """Find out what the network's own forward pass can take."""
        long = self._texts[0]
        twin = Tokens([*long.ids[:1], *reversed(long.ids[1:-1]), *long.ids[-1:]], long.type_ids)

        def in_a_batch() -> bool:
            actual = torch.cat([self._rows([long, twin], self._on_ids), self._logits])
            expected = [self._alone(long), self._alone(twin), self._logits]
            return are_close(actual, torch.cat(expected))

        def as_embeddings() -> bool:
            actual = [self._rows([text], self._on_embeddings) for text in self._texts]
            return are_close(torch.cat(actual), self._logits)

        batches, gradients = _passes(in_a_batch), _passes(as_embeddings)
        pads = batches and self.agrees_with(self._on_ids)
        if pads and gradients:
            pads = self.agrees_with(self._on_embeddings)
        return Abilities(batches, pads, gradients)

    @full_precision()
    def _alone(self, text: Tokens) -> Tensor:
        logits = self._rows([text], self._on_ids)
        if self._per_token and len(logits) != len(text.ids):
            raise ValueError("its tags do not line up with the tokens, as after prompt tuning")
        return logits

    def _batch(self, texts: Sequence[Tokens]) -> Batch:
        return Batch.of(texts, self._subwords, self._network.device)

    def _rows(self, texts: Sequence[Tokens], forward: Callable[[Batch], Any]) -> Tensor:
        """Return the logits as (texts, labels), or a tagger's as (tokens, labels)."""
        batch = self._batch(texts)
        logits = forward(batch).logits.detach()
        if not self._per_token:
            return logits
        return _without_padding(logits, batch) if len(texts) > 1 else logits[0]

    @torch.no_grad()
    def _on_ids(self, batch: Batch) -> Any:
        with inputs_for(self._network, batch, self._per_token) as inputs:
            return self._network(**inputs)

    @torch.enable_grad()
    def _on_embeddings(self, batch: Batch) -> Any:
        embeddings = embedding_table(self._network)[batch.ids].requires_grad_()
        with inputs_for(self._network, batch, self._per_token, embeddings) as inputs:
            output = self._network(**inputs)
        (gradient,) = torch.autograd.grad(output.logits[..., 0].sum(), embeddings)
        if not (gradient.isfinite().all() and gradient.any()):
            raise ArithmeticError("no gradient")
        return output


def check_tokenization(name: str, tokenizer: Any, subwords: Subwords) -> None:
    """Raise OpaqueTokenizer unless the tokenizer's own call gives the ids that we get."""
    kinds = type(tokenizer).__mro__
    library_class = next(kind for kind in kinds if kind.__module__.startswith("transformers."))
    if _TOKENIZING_METHODS.intersection(replaced_methods(tokenizer, library_class)):
        raise OpaqueTokenizer(name, tokenizer, "has code of its own")
    texts = (*PLAIN_TEXTS, *AWKWARD_TEXTS)
    for text, ours in zip(texts, subwords.encode(texts), strict=True):
        if not ours.truncated and tokenizer(text, verbose=False)["input_ids"] != ours.tokens.ids:
            raise OpaqueTokenizer(name, tokenizer, "changes a text before it splits it")


@torch.no_grad()
def ignores_padding(network: Any, tokenizer: Any) -> bool:
    """Check that a network answers alike alone and in a batch that its tokenizer has padded."""

    def logits(texts: Sequence[str]) -> Tensor:
        inputs = tokenizer(list(texts), padding=True, return_tensors="pt", verbose=False)
        outputs = network(**inputs.to(network.device)).logits
        return outputs[inputs["attention_mask"].bool()] if outputs.ndim == 3 else outputs

    def trial() -> bool:
        return are_close(logits(PLAIN_TEXTS), torch.cat([logits([text]) for text in PLAIN_TEXTS]))

    return _passes(trial)


def replaced_methods(instance: object, library_class: type) -> list[str]:
    """Name the methods of the library's class that a subclass, or the object itself, replaces."""
    subclasses = [kind for kind in type(instance).__mro__ if kind not in library_class.__mro__]
    return sorted(
        name
        for name in {name for owner in (instance, *subclasses) for name in vars(owner)}
        if callable(getattr(library_class, name, None))
        and (name == "__call__" or not name.startswith("__"))
    )


def are_close(actual: Tensor, expected: Tensor) -> bool:
    """Check that two tensors of (rows, columns) differ by no more than float32's rounding."""
    if actual.shape != expected.shape:
        return False
    widest_range = (expected.amax(0) - expected.amin(0)).max()
    tolerance = _RANGE_TOLERANCE * widest_range + _SIZE_TOLERANCE * expected.abs().max()
    return bool((actual - expected).abs().max() <= tolerance)


def embedding_table(network: Any) -> Tensor:
    """Return (vocabulary, width), as the network's own layer gives it. Some layers scale theirs."""
    layer = network.get_input_embeddings()
    if type(layer) is torch.nn.Embedding:
        return layer.weight
    with torch.no_grad():
        return layer(torch.arange(len(layer.weight), device=layer.weight.device))


@contextmanager
def _last_states_of(network: Any) -> Iterator[list[Tensor]]:
    """Collect what the base model hands to the head: (length, width) for each pass of one text."""
    states: list[Tensor] = []

    def keep(module: Any, inputs: Any, output: Any) -> None:
        if (last := getattr(output, "last_hidden_state", None)) is not None:
            states.append(last[0])

    with network.base_model.register_forward_hook(keep):
        yield states


def _without_padding(padded: Tensor, batch: Batch) -> Tensor:
    """(batch, length, width) -> (tokens, width)"""
    return torch.cat([row[:length] for row, length in zip(padded, batch.lengths, strict=True)])


@full_precision()
def _passes(trial: Callable[[], bool]) -> bool:
    """Run a trial. One that raises has failed, unless the machine is short of memory."""
    try:
        return trial()
    except Exception as error:
        if shortage_in(error):
            raise
        return False
