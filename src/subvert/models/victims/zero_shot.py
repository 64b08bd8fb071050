"""A zero-shot pipeline as a victim."""

from typing import Any

from subvert.models.checkpoints.loading import NO_LIMIT
from subvert.models.inputs.subwords import Encoding, Subwords
from subvert.models.victims.function_victim import FunctionVictim
from subvert.tasks.goal import Goal

_LIBRARY_TEMPLATE = "This example is {}."


class ZeroShotVictim(FunctionVictim):
    """It is called as any function is, but its tokenizer shows where a long text is cut."""

    def __init__(self, pipeline: Any, *arguments: Any) -> None:
        super().__init__(*arguments)
        tokenizer, built_with = pipeline.tokenizer, pipeline._preprocess_params
        self._subwords = None
        if tokenizer.is_fast and tokenizer.model_max_length < NO_LIMIT:
            self._subwords = subwords = Subwords(tokenizer, tokenizer.model_max_length)
            template = built_with.get("hypothesis_template", _LIBRARY_TEMPLATE)
            hypotheses = map(template.format, built_with["candidate_labels"])
            self._longest_hypothesis = max(hypotheses, key=lambda h: len(subwords.first_ids(h)))

    def window(self, goal: Goal, text: str) -> Encoding | None:
        if self._subwords is None:
            return None
        return self._subwords.encode([(text, self._longest_hypothesis)])[0]
