"""An instruction-tuned model, such as Flan-T5, that picks one of some answers to a question."""

import math
from collections.abc import Sequence

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSeq2SeqLM

from subvert.models.checkpoints import loading
from subvert.models.hardware.runtime import Runtime

_MAX_TOKENS = 512
_ANSWERS_AT_ONCE = 4


class LabelReader:
    def __init__(self, name: str, runtime: Runtime) -> None:
        self._tokenizer, self._device = loading.load_tokenizer(name), runtime.device
        network, _ = loading.load_network(AutoModelForSeq2SeqLM, name)
        self._network = loading.freeze(network, runtime.device, runtime.exact_dtype)

    @torch.no_grad()
    def choose(self, question: str, answers: Sequence[str]) -> int:
        """Return the index of the answer that the model would write. A long question is cut."""
        asked = self._tokenizer(question, truncation=True, max_length=_MAX_TOKENS).input_ids
        ids = torch.tensor([asked], device=self._device)
        states = self._network.get_encoder()(input_ids=ids).last_hidden_state  # (1, length, width)
        written = self._tokenizer(list(answers)).input_ids
        # An answer's loss is at least its first token's, so most need no pass of their own.
        first_losses = self._losses(states, [written[0][:1]])[0, 0]  # (vocabulary,)
        lower_bounds = [float(first_losses[tokens[0]]) for tokens in written]
        order = sorted(range(len(answers)), key=lower_bounds.__getitem__)
        best = (math.inf, 0)
        for start in range(0, len(order), _ANSWERS_AT_ONCE):
            some = order[start : start + _ANSWERS_AT_ONCE]
            if lower_bounds[some[0]] > best[0]:
                break
            losses = self._losses(states, [written[index] for index in some])
            for index, each in zip(some, losses, strict=True):
                tokens = written[index]
                best = min(best, (float(each[range(len(tokens)), tokens].sum()), index))
        return best[1]

    def _losses(self, states: torch.Tensor, written: list[list[int]]) -> torch.Tensor:
        """Give the negative log probabilities at each step: (answers, tokens, vocabulary)."""
        ids = pad_sequence([torch.tensor(tokens) for tokens in written], batch_first=True)
        logits = self._network(
            encoder_outputs=(states.expand(len(written), -1, -1),),
            decoder_input_ids=self._network.prepare_decoder_input_ids_from_labels(
                ids.to(self._device)
            ),
            use_cache=False,
        ).logits
        losses: torch.Tensor = -logits.log_softmax(-1)
        return losses
