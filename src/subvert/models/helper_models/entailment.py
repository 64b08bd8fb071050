"""Judge whether one text follows from another, with a natural language inference model."""

from collections.abc import Sequence

from transformers import AutoModelForSequenceClassification

from subvert.errors import InputError, listing
from subvert.models.checkpoints import loading
from subvert.models.hardware.runtime import Runtime
from subvert.models.helper_models.helper import HelperNetwork
from subvert.scheduling.scheduler import Search


class EntailmentModel(HelperNetwork):
    def __init__(self, name: str, runtime: Runtime) -> None:
        labels = loading.load_config(name).id2label
        indices = {str(label).lower(): int(index) for index, label in labels.items()}
        if "entailment" not in indices:
            raise InputError(
                f"The meaning check needs a model with an `entailment` label, and {name} has "
                f"{listing(labels.values())}."
            )
        network, _ = loading.load_network(AutoModelForSequenceClassification, name)
        super().__init__(name, network, runtime)
        self._judge = self.operation(
            lambda batch: self.forward(batch).logits.softmax(-1)[:, indices["entailment"]].tolist()
        )

    def probabilities(self, pairs: Sequence[tuple[str, str]]) -> Search[list[float]]:
        """Give the probability that each pair's second text follows from its first."""
        return self._judge([encoding.tokens for encoding in self.subwords.encode(pairs)])
