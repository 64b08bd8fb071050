"""Charmer (Abad Rocamora et al., ICML 2024): probe each position, then try every symbol."""

from collections.abc import Sequence

from subvert.attacks.base import Attack, Case, Proposal, Toolbox
from subvert.attacks.charmer.description import CharmerDescription, CharmerSettings
from subvert.attacks.ties import lowest, lowest_first
from subvert.models.views.access import BudgetSpent, ScoreView
from subvert.records import Edit
from subvert.scheduling.scheduler import Search
from subvert.text import apply_edits, edits_between, words_of

_TEXTS_AT_ONCE = 256  # Limits the memory that copies of a long text take.


class Charmer(CharmerDescription, Attack[ScoreView]):
    def __init__(self, settings: CharmerSettings, toolbox: Toolbox) -> None:
        self._settings = settings

    def search(self, case: Case[ScoreView]) -> Search[Proposal]:
        settings, text = self._settings, case.text
        start = case.focus.start  # where the part that the model reads begins
        if beyond := words_of(text[start + settings.max_characters : case.focus.end]):
            case.diagnostics["words_left_out"] = len(beyond)
        for _ in range(settings.rounds):
            # Even slots are the gaps between characters, and odd ones the characters.
            end = min(case.focus.end + len(text) - len(case.text), start + settings.max_characters)
            slots = range(2 * start, 2 * end + 1)
            spans = [(slot // 2, (slot + 1) // 2) for slot in slots]
            probes = [Edit(a, b, "" if text[a:b] == " " else " ") for a, b in spans]
            probed = yield from _margins(case.victim, text, probes)
            weakest = lowest_first(probed, probed.__getitem__)[: settings.positions]
            symbols = [*settings.alphabet, ""]
            edits = [probe._replace(replacement=symbol) for probe in weakest for symbol in symbols]
            try:
                margins = yield from _margins(case.victim, text, edits)
            except BudgetSpent:
                margins = probed
            if not margins:
                return None
            flips = [edit for edit, margin in margins.items() if margin < 0]
            best = lowest(flips or margins, margins.__getitem__)
            text = apply_edits(text, [best])
            if margins[best] < 0:
                return edits_between(case.text, text)
        return None


def _margins(victim: ScoreView, text: str, edits: Sequence[Edit]) -> Search[dict[Edit, float]]:
    """Score each edit that changes the text by its margin, until the query budget runs out."""
    margins: dict[Edit, float] = {}
    edits = [edit for edit in edits if text[edit.start : edit.end] != edit.replacement]
    for start in range(0, len(edits), _TEXTS_AT_ONCE):
        texts = {edit: apply_edits(text, [edit]) for edit in edits[start : start + _TEXTS_AT_ONCE]}
        try:
            answers = yield from victim.margins(texts.values())
        except BudgetSpent:
            if not margins:
                raise
            break
        margins.update({edit: answers[new] for edit, new in texts.items() if new in answers})
    return margins
