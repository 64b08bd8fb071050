"""What a gate demands, and the attack that it judges by."""

from subvert.attacks.catalogue import ATTACKS
from subvert.errors import InputError
from subvert.operations.options import AttackOptions
from subvert.settings.base import Settings, option


class GateSettings(Settings):
    tolerance: float = option(
        0.05, "The largest loss against the baseline that passes.", ge=0, le=1
    )
    min_clean_accuracy: float | None = option(
        None, "The floor for clean accuracy and a tagger's precision, from 0 to 1.", ge=0, le=1
    )
    min_accuracy_under_attack: float | None = option(
        None, "The floor for accuracy under one edit, from 0 to 1.", ge=0, le=1
    )
    by_class: bool = option(False, "Make every class pass each check, on its own rows.")


def with_gate_defaults(settings: AttackOptions) -> AttackOptions:
    """Add the gate's defaults. With no cap on edits, an attack would break every model alike."""
    given = settings.model_fields_set
    capped = settings.max_words_changed is not None or "max_edits" in given or settings.preset
    if not capped and (words := [name for name in settings.attack if ATTACKS[name].swaps_words]):
        raise InputError(
            f"The default cap of one edit would stop {words[0]}, which swaps whole words. "
            "Add a cap such as --max-words-changed 0.25, which allows one word in four."
        )
    return settings.changed(
        max_edits=settings.max_edits if capped else 1,
        check_meaning=settings.check_meaning and "check_meaning" in given,
        noise=bool(settings.noise),
    )
