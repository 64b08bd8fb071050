"""Words that share a sense's sememes, from a copy of HowNet's dictionary in its text format."""

import re
from collections import defaultdict
from pathlib import Path

from subvert.errors import InputError, first_line

_FIELD = re.compile(r"^(W_E|G_E|DEF)=(.*)$", re.MULTILINE)
_SEMEME = re.compile(r"[\w ]+\|\w+")
_CLASSES = {"noun": "NOUN", "verb": "VERB", "adj": "ADJ", "adv": "ADV"}

_Sense = tuple[str, frozenset[str]]  # a word class and its sememes


class HowNet:
    def __init__(self, path: str) -> None:
        try:
            records = Path(path).read_text(encoding="utf-8-sig").split("NO.=")
        except (OSError, UnicodeError) as error:
            raise InputError(f"Cannot read HowNet from {path}: {first_line(error)}") from error
        self._senses: dict[str, set[_Sense]] = defaultdict(set)
        self._words: dict[_Sense, set[str]] = defaultdict(set)
        for record in records:
            fields = defaultdict(str, _FIELD.findall(record))
            word, grammar = fields["W_E"].strip().lower(), fields["G_E"].lower().split()
            sememes = frozenset(_SEMEME.findall(fields["DEF"]))
            if word.isalpha() and sememes and grammar and grammar[0] in _CLASSES:
                self._senses[word].add(sense := (_CLASSES[grammar[0]], sememes))
                self._words[sense].add(word)
        if not self._words:
            raise InputError(f"{path} is not HowNet.txt: it has no W_E=, G_E= and DEF= lines.")

    def synonyms(self, lemma: str, word_class: str) -> list[str]:
        senses = [sense for sense in self._senses.get(lemma, ()) if sense[0] == word_class]
        return sorted({word for sense in senses for word in self._words[sense]} - {lemma})
