"""Choose the front end that a hardened model is trained and served behind."""

from collections.abc import Sequence

from subvert.errors import InputError
from subvert.lexicon.known_words import KnownWords
from subvert.lexicon.language import shows_another_language
from subvert.lexicon.vocabulary import Vocabulary
from subvert.models.inputs.subwords import Subwords
from subvert.operations.opening import writing_for
from subvert.operations.options import NO_DEFENCE, AttackOptions
from subvert.operations.own_words import own_words
from subvert.records import Example

VOCABULARY = "vocabulary"
_SAMPLED_TEXTS = 1000
_MAX_FOREIGN = 0.1  # of the texts. English data holds some lists of foreign names


def front_end_for(
    own: Vocabulary | None, rows: Sequence[Example], options: AttackOptions, subwords: Subwords
) -> Vocabulary | None:
    """Keep the model's `own` front end, or else learn one if the options ask for it."""
    if VOCABULARY not in options.defence:
        return own
    if own and (options.own_word or options.words_from):
        raise InputError(
            "The model already has a front end, whose words cannot change. To add words, "
            "harden the original model."
        )
    return own or _learned(rows, options, subwords)


def _learned(rows: Sequence[Example], options: AttackOptions, subwords: Subwords) -> Vocabulary:
    """Learn the known words from the training rows, which must be English."""
    texts = [text for row in rows for text in (row.context, row.text) if text]
    sample = texts[:: 1 + len(texts) // _SAMPLED_TEXTS]
    if (foreign := sum(map(shows_another_language, sample))) > _MAX_FOREIGN * len(sample):
        raise InputError(
            f"The vocabulary front end reads English, and {foreign / len(sample):.0%} of the "
            "training texts seem to be in another language. Drop --defence vocabulary."
        )
    return Vocabulary(KnownWords.learn(texts, own_words(options)), writing_for(subwords))


def without_vocabulary(options: AttackOptions) -> AttackOptions:
    """Keep only the defences that are not saved with the model, and so are judged apart."""
    others = tuple(name for name in options.defence if name != VOCABULARY)
    words = {} if "spelling" in others else NO_DEFENCE
    return options.changed(**(words | {"defence": others}))
