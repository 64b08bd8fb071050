from subvert.attacks.base import Case
from subvert.attacks.charmer.attack import Charmer
from subvert.attacks.charmer.description import CharmerSettings
from subvert.records import Span, Target
from subvert.text import apply_edits


class Victim:
    """Leans on the second character, and flips only when that is an `x`."""

    def __init__(self):
        self.batches = []

    def margins(self, texts):
        self.batches.append(list(texts))
        yield from ()
        return {text: {"ax c": -1.0, "a  c": 0.5}.get(text, 1.0) for text in self.batches[-1]}


def test_it_probes_every_slot_then_tries_each_symbol_in_the_weakest():
    victim, attack = Victim(), Charmer(CharmerSettings(positions=1, alphabet="xy"), None)
    search = attack.search(Case(Target(0, "ab c", "yes"), Span(0, 4), victim, None))
    try:
        next(search)
    except StopIteration as end:
        edits = end.value
    probes = [" ab c", " b c", "a b c", "a  c", "ab  c", "abc", "ab  c", "ab  ", "ab c "]
    assert victim.batches == [probes, ["ax c", "ay c", "a c"]]
    assert apply_edits("ab c", edits) == "ax c"


def test_the_default_alphabet_has_43_symbols():
    assert len(set(CharmerSettings().alphabet)) == 43
