"""An instruction-tuned model, such as Flan-T5, that picks one of some answers to a question."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForSeq2SeqLM

from subvert.models import loading
from subvert.models.runtime import Runtime

_MOST_TOKENS = 512
_ANSWERS_AT_ONCE = 32


class LabelReader:
    def __init__(self, name: str, runtime: Runtime) -> None:
        self._tokenizer, self._device = loading.load_tokenizer(name), runtime.device
        network, _ = loading.load_network(AutoModelForSeq2SeqLM, name)
        self._network = loading.freeze(network, runtime.device, runtime.exact_dtype)

    @torch.no_grad()
    def choose(self, question: str, answers: Sequence[str]) -> int:
        """The index of the answer that the model is likeliest to write. A long question is cut."""
        asked = self._tokenizer(question, truncation=True, max_length=_MOST_TOKENS).input_ids
        ids = torch.tensor([asked], device=self._device)
        states = self._network.get_encoder()(input_ids=ids).last_hidden_state  # (1, length, width)
        surprises = []
        for start in range(0, len(answers), _ANSWERS_AT_ONCE):
            some = list(answers[start : start + _ANSWERS_AT_ONCE])
            written = self._tokenizer(some, padding=True, return_tensors="pt").to(self._device)
            logits = self._network(
                encoder_outputs=(states.expand(len(some), -1, -1),),
                decoder_input_ids=self._network.prepare_decoder_input_ids_from_labels(
                    written.input_ids
                ),
                use_cache=False,
            ).logits  # (answers, tokens, vocabulary)
            each = torch.nn.functional.cross_entropy(logits.mT, written.input_ids, reduction="none")
            surprises.append((each * written.attention_mask).sum(1))
        return int(torch.cat(surprises).argmin())
