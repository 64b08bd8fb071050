"""The rules of one attack on characters, for the model whose pieces and gradients it reads."""

from collections.abc import Mapping

from subvert.attacks.base import Toolbox
from subvert.attacks.characters.rules import Rules
from subvert.attacks.characters.settings import EditSettings
from subvert.lexicon.glyphs import lookalike_table
from subvert.models.victims.classifier import Classifier


def prepared_rules(
    settings: EditSettings, toolbox: Toolbox, model: Classifier | None, keeps_spaces: bool
) -> tuple[Rules, Mapping[str, str]]:
    """Make the rules, and the look-alikes of each character if they use those."""
    lookalikes: Mapping[str, str] = {}
    if settings.characters == "lookalike":
        with toolbox.one_off("glyph vectors"):
            glyphs, device = settings.lookalike_glyphs, toolbox.runtime.device
            lookalikes = lookalike_table(glyphs, settings.lookalikes, device)
    if model is None:
        return Rules(settings, lookalikes, keeps_spaces), lookalikes
    # A defence may tell apart symbols that the tokenizer reads alike.
    normalise = str if model.defence else model.subwords.normalise
    return Rules(settings, lookalikes, keeps_spaces, normalise), lookalikes


def say_if_no_estimates(toolbox: Toolbox, model: Classifier | None) -> None:
    if model is not None and not model.can_estimate:
        cause = (
            "for a tagger behind a defence"
            if model.layered
            else f"for this {model.network.config.model_type} network"
        )
        toolbox.caveats.append(
            f"There are no local estimates {cause}, so each candidate took a full pass."
        )
