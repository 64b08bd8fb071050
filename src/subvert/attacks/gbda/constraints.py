"""Compute GBDA's two soft constraints, fluency and BERTScore, with one causal language model.

The paper trains a language model on the victim's vocabulary. A language model with another
vocabulary is bridged to it, by splitting each of the victim's pieces into that model's tokens. As
an input, a piece is the mean of those tokens' embeddings. As a prediction, its logit is the first
token's, minus a penalty for each further token.

A few huge coordinates dominate GPT-2's states, so that even unrelated texts have a BERTScore of
0.99. A bridged model's states are therefore standardised, coordinate by coordinate.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from subvert.attacks.gbda.description import GbdaSettings
from subvert.models.checkpoints import loading
from subvert.models.hardware.linear import FrozenLinear
from subvert.models.helper_models.language_model import load_causal_network
from subvert.models.inputs.padding import causal_bias
from subvert.models.inputs.subwords import Subwords
from subvert.models.victims.classifier import Classifier
from subvert.scheduling.scheduler import Tally
from subvert.tasks.reading import read_training_rows

_EXTRA_TOKEN_PENALTY = 5.0  # In nats: roughly the cross-entropy of one more token.
_BUNDLED_TEXTS = "sample:dbpedia/train"
_TYPICAL_SHAPE = (16, 16)  # The texts, and pieces of each, that give the states' mean and spread.
_IDF_ROWS = 100_000
_IDF_BATCH = 1000  # Rows tokenised at once. All of them together would take gigabytes.


class SoftConstraints:
    def __init__(self, model: Classifier, settings: GbdaSettings) -> None:
        name, runtime, size = settings.language_model, model.runtime, len(model.embeddings)
        tokenizer = loading.load_tokenizer(name)
        network = loading.freeze(load_causal_network(name), runtime.device, runtime.dtype)
        if runtime.device.type == "cpu":
            # In bfloat16, the fused attention takes five times as long with its backward pass.
            network.set_attn_implementation("eager")
        self._body, self._exact_dtype = network.base_model, runtime.exact_dtype
        self.window = loading.window_of(network.config, tokenizer)
        self.is_bridged = tokenizer.get_vocab() != model.subwords.vocabulary
        spellings = _spellings(model.subwords, tokenizer if self.is_bridged else None, size)
        lengths = torch.tensor([len(ids) for ids in spellings], device=runtime.device)
        flat = lengths.new_tensor([token for ids in spellings for token in ids])
        starts = lengths.cumsum(0) - lengths
        self._embeddings = torch.nn.functional.embedding_bag(
            flat, network.get_input_embeddings().weight, starts
        )  # (vocabulary, width)
        self._mix = FrozenLinear(self._embeddings.T)
        self._predict = FrozenLinear(network.get_output_embeddings().weight[flat[starts]])
        self._penalties = (_EXTRA_TOKEN_PENALTY * (lengths - 1)).to(self._exact_dtype)
        idf = inverse_document_frequencies(model.subwords, settings.idf_data, size)
        self._idf = model.embeddings.new_tensor(idf)
        self.tally = Tally()
        self._spread_and_mean = self._typical_states(model.subwords) if self.is_bridged else None

    @torch.no_grad()
    def reference(self, ids: Tensor, real: Tensor) -> Tensor:
        """Encode the original texts (texts, length) for BERTScore, as (texts, length, width).

        Each hidden state is scaled to unit length, and then by its share of the text's IDF weight.
        `real` is false on padding. Padding is on the right, so no real position attends to it.
        """
        weights = self._idf[ids] * real
        shares = weights / weights.sum(1, keepdim=True)
        return self._directions(self._states(self._embeddings[ids])) * shares[..., None]

    def judge(self, soft: Tensor, reference: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Return each text's mean cross-entropy and BERTScore recall, both (texts,).

        `soft` holds the Gumbel-softmax samples, as (texts, samples, length, vocabulary).
        """
        mixed = self._mix(soft.flatten(0, 1).to(self._embeddings.dtype))
        states = self._states(mixed).unflatten(0, soft.shape[:2])  # (texts, samples, length, width)
        # Each position gets the state before it. That is cheaper than cutting `soft`, and the
        # first position, which gets the last state, is then left out.
        logits = self._predict(states.roll(1, 2)) - self._penalties
        likelihoods = torch.linalg.vecdot(soft, logits.log_softmax(-1))  # (texts, samples, length)
        cross_entropies = -likelihoods.mean(1)[:, 1:] * real[:, 1:]
        cosines = self._directions(states) @ reference[:, None].mT  # (..., length, length)
        recall = cosines.where(real[:, None, :, None], -1).amax(2).sum(-1)  # (texts, samples)
        return cross_entropies.sum(1) / real[:, 1:].sum(1).clamp(min=1), recall.mean(1)

    def _directions(self, states: Tensor) -> Tensor:
        """Turn states (..., width) into the unit vectors that BERTScore compares."""
        states = states.to(self._exact_dtype)
        if self._spread_and_mean:
            spread, mean = self._spread_and_mean
            states = (states - mean) / spread
        return torch.nn.functional.normalize(states, dim=-1)

    @torch.no_grad()
    def _typical_states(self, subwords: Subwords) -> tuple[Tensor, Tensor]:
        """Measure each coordinate's standard deviation and mean on bundled texts: (width,) each."""
        count, length = _TYPICAL_SHAPE
        examples = read_training_rows(_BUNDLED_TEXTS).sample(None, seed=0).examples
        texts = subwords.bare_ids([example.text for example in examples[: 4 * count]])
        starts = [ids[: min(length, self.window)] for ids in texts if len(ids) >= length][:count]
        states = self._states(self._embeddings[torch.tensor(starts, device=self._idf.device)])
        # The first state of a text is far from all the others, and would swamp the spread.
        return torch.std_mean(states[:, 1:].to(self._exact_dtype), (0, 1))

    def _states(self, embeddings: Tensor) -> Tensor:
        self.tally.forward += len(embeddings)
        if embeddings.requires_grad:
            self.tally.backward += len(embeddings)
        bias = None if embeddings.is_cpu else causal_bias(embeddings)
        output = self._body(inputs_embeds=embeddings, attention_mask=bias, use_cache=False)
        return output.last_hidden_state


def inverse_document_frequencies(subwords: Subwords, source: str | None, size: int) -> np.ndarray:
    """Compute the IDF of each piece, as (size,). It is smoothed so that none is 0."""
    examples = read_training_rows(source or _BUNDLED_TEXTS).sample(_IDF_ROWS, seed=0).examples
    documents = np.zeros(size)
    for start in range(0, len(examples), _IDF_BATCH):
        for ids in subwords.bare_ids([e.text for e in examples[start : start + _IDF_BATCH]]):
            documents[ids] += 1
    return np.log((len(examples) + 2) / (documents + 1))


def _spellings(subwords: Subwords, tokenizer: Any, size: int) -> Sequence[Sequence[int]]:
    """Split each of the model's pieces into the language model's tokens.

    `tokenizer` is None if the two have the same vocabulary.
    """
    if tokenizer is None:
        return [[piece_id] for piece_id in range(size)]
    texts = [" ?"] * size  # a placeholder for control tokens and parts of characters
    for piece_id, piece in subwords.pieces.items():
        spaced = piece.starts_word and piece.text[:1] not in tuple(".,;:!?)'")
        texts[piece_id] = f" {piece.text}" if spaced else (piece.text or " ")
    encoded = tokenizer(texts, add_special_tokens=False)["input_ids"]
    return [ids or [0] for ids in encoded]
