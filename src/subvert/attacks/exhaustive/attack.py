"""Try every text that is one edit away, the likeliest first."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, cast

import numpy as np

from subvert.attacks.base import Attack, Case, Proposal, Toolbox
from subvert.attacks.characters.neighbourhood import Neighbourhood
from subvert.attacks.characters.preparing import prepared_rules
from subvert.attacks.characters.sites import Site, sites_in_sight
from subvert.attacks.characters.staged_search import Stage, StagedSearch
from subvert.attacks.characters.variants import Expander
from subvert.attacks.exhaustive.description import ExhaustiveDescription, ExhaustiveSettings
from subvert.attacks.exhaustive.screening import screen
from subvert.lexicon.tables import makes_real_word
from subvert.models.victims.classifier import Classifier
from subvert.models.views.access import GradientView, LabelView
from subvert.models.views.evidence import text_key
from subvert.records import Edit, Span, Target, Verified
from subvert.scheduling.scheduler import Search
from subvert.text import words_of

_MIN_AT_ONCE, _TOKENS_PER_TEXT = 4, 8
_MIN_QUERIES_TO_SCREEN = 16  # with fewer, hardly any estimate could be checked
_LONGEST_WORD = 20  # an edit so far past the model's window can still change its last piece


class Choice(NamedTuple):
    """A character or a gap between two, and all that may be written there."""

    start: int
    end: int
    symbols: Sequence[str]


class Exhaustive(ExhaustiveDescription, Attack[LabelView]):
    def __init__(self, settings: ExhaustiveSettings, toolbox: Toolbox) -> None:
        self._settings, self._model = settings, toolbox.white_box
        self.keyboard_layout = settings.layout
        self._most_at_once = max(128, toolbox.runtime.limits.tokens // _TOKENS_PER_TEXT)
        # Each target's goal says whether its spaces may change.
        self._rules, self.lookalikes = prepared_rules(
            settings, toolbox, self._model, keeps_spaces=False
        )
        if self._model:
            self._expander = Expander(self._model.subwords, self._rules, settings.forbid_real_words)

    def search(self, case: Case[LabelView]) -> Search[Proposal]:
        # A defence may shorten the text, and so bring more of it into the model's window.
        sight = None if self._model and self._model.defence else case.sight
        region, words_left_out = self._region(case.text, case.focus, sight)
        if words_left_out:
            case.diagnostics["words_left_out"] = words_left_out
        questions = _Questions(case, self._model, self._settings.forbid_real_words)
        choices, basis = self._choices(case.text, region), Verified.EXACT
        can_screen = self._model and self._model.can_screen
        if can_screen and case.victim.queries_left >= _MIN_QUERIES_TO_SCREEN:
            flip, screened = yield from self._screen(case, region, questions)
            if flip:
                return [flip]
            if screened and self._settings.screen:
                choices, basis = self._not_screened(case, choices, screened), Verified.SCREENED
        # Sites are tokenised by themselves, so only this list is sure to be whole.
        waiting, size = _in_turns(choices), _MIN_AT_ONCE
        while batch := list(islice(waiting, size)):
            edits = {case.text[:a] + new + case.text[b:]: (a, b, new) for a, b, new in batch}
            if flips := (yield from questions.fooling(edits)):
                return [Edit(*edits[flips[0]])]
            size = min(2 * size, self._most_at_once)  # so that an early flip costs few queries
        # The budget may have cut the last batch short.
        return basis if case.victim.queries_left and not words_left_out else None

    def count_edits(self, target: Target) -> int:
        """Count the texts that the exact check would send a function, at most."""
        region = Span(0, min(len(target.text), self._settings.max_characters))
        return sum(len(choice.symbols) for choice in self._choices(target.text, region))

    def _region(self, text: str, focus: Span, sight: Span | None) -> tuple[Span, int]:
        """Choose the part of the text to edit, and count the words in sight that it leaves out."""
        seen, most = sight or Span(0, len(text)), self._settings.max_characters
        start = max(seen.start, min(focus.start - most // 2, seen.end - most))
        end = min(seen.end, start + most)
        if left_out := len(words_of(text[seen.start : start]) + words_of(text[end : seen.end])):
            return Span(start, end), left_out
        return Span(max(0, start - _LONGEST_WORD), min(len(text), end + _LONGEST_WORD)), 0

    def _choices(self, text: str, region: Span) -> list[Choice]:
        """List every edit that the settings allow."""
        blocked = self._rules.protected_spans(text)
        return [
            Choice(a, b, symbols)
            for a, b, symbols in self._rules.all_choices(text, region)
            if symbols and not any(start <= b and a <= end for start, end in blocked)
        ]

    def _screen(
        self, case: Case[LabelView], region: Span, questions: "_Questions"
    ) -> Search[tuple[Edit | None, list[Site]]]:
        """Return a flip, or else the sites that are screened. Poor estimates screen none."""
        victim, text = cast(GradientView, case.victim), case.text
        encoding, found = yield from victim.gradients(text, traced=True)
        if found.trace is None or not found.norms.any():  # no edit would seem to matter
            return None, []
        has_gaps = not cast(Classifier, self._model).head.keeps_spaces
        sites = sites_in_sight(text, region, encoding, has_gaps)
        blocked = self._rules.protected_spans(text)
        expanded = ((site, self._expander.variants(text, site)) for site in sites)
        edits = Neighbourhood(text, encoding)
        search = StagedSearch(edits, victim, found.trace, questions.allows, questions.margins)
        search.add([(s, v, np.flatnonzero(v.clear_of(s, blocked))) for s, v in expanded])
        is_trusted = yield from screen(search, case.rng)
        if search.lowest_margin < 0:
            return edits.edit(int(np.nanargmin(search.scores[Stage.FULL]))), []
        return None, sites if is_trusted else []

    def _not_screened(
        self, case: Case[LabelView], choices: Sequence[Choice], sites: Sequence[Site]
    ) -> list[Choice]:
        """Keep the edits that lie in no site, and those that split or join an entity's words.

        The second kind changes which positions the goal reads, which no estimate follows.
        """
        in_a_site = np.zeros(2 * len(case.text) + 1, bool)  # gaps and characters in turn
        for site in sites:
            in_a_site[2 * site.region.start : 2 * site.region.end + 1] = True
        reads_words, focus = cast(GradientView, case.victim).goal.reads_offsets, case.focus
        left = []
        for start, end, symbols in choices:
            if not in_a_site[2 * start : 2 * end + 1].all():
                left.append(Choice(start, end, symbols))
            elif reads_words and focus.start <= end and start <= focus.end:
                in_a_word = case.text[start:end].isalnum() or start == end
                splitting = [each for each in symbols if not (in_a_word and each.isalnum())]
                left.append(Choice(start, end, splitting))
        return left


class _Questions:
    """Asks the victim about one target's edited texts, and about no two that it reads alike."""

    def __init__(
        self, case: Case[LabelView], model: Classifier | None, no_real_words: bool
    ) -> None:
        self._case, self._no_real_words = case, no_real_words
        # A constraint may tell apart texts that the network cannot.
        self._model = None if case.victim.has_constraint else model
        # With the view's own goal, the model need not tokenise a text again to score it.
        own = view.goal if isinstance(view := case.victim, GradientView) else None
        self._goal = own or (model and model.goal(case.target))
        self._reading_key = text_key if view.has_constraint else view.reading_key
        self._readings = {self._reading_key(case.text)}
        self._asked = set(self._keys([case.text]))
        self._margins: dict[bytes, float] = {}

    def allows(self, text: str) -> bool:
        if self._no_real_words and makes_real_word(self._case.text, text):
            return False
        return self._case.victim.permits(text)

    def fooling(self, texts: Iterable[str]) -> Search[list[str]]:
        allowed = []
        for text in texts:
            # A defence may read most edits alike, and those need not even be tokenised.
            if (reading := self._reading_key(text)) not in self._readings and self.allows(text):
                self._readings.add(reading)
                allowed.append(text)
        new = self._new(allowed, self._keys(allowed))
        return (yield from self._case.victim.fooling(new.values()))

    def margins(self, texts: Iterable[str]) -> Search[dict[str, float]]:
        """Give the margins of allowed texts. One that is read as an earlier one gets its margin."""
        listed = list(texts)
        keys = self._keys(listed)
        new = self._new(listed, keys)
        answers = yield from cast(GradientView, self._case.victim).margins(new.values())
        self._margins |= {key: answers[text] for key, text in new.items() if text in answers}
        pairs = zip(listed, keys, strict=True)
        return {text: self._margins[key] for text, key in pairs if key in self._margins}

    def _new(self, texts: Sequence[str], keys: Sequence[bytes]) -> dict[bytes, str]:
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._asked}
        self._asked.update(new)
        return new

    def _keys(self, texts: Sequence[str]) -> list[bytes]:
        """A network reads two texts alike if it gets the same pieces, and the same are judged."""
        if not (self._model and self._goal):
            return list(map(text_key, texts))
        asked = self._model.questions(self._goal, texts)
        return [
            text_key(repr((q.tokens.ids, q.tokens.type_ids, q.clauses.positions))) for q in asked
        ]


def _in_turns(choices: Sequence[Choice]) -> Iterator[tuple[int, int, str]]:
    """Give each place one symbol a turn, since a weak word falls to most of its edits."""
    for turn in range(max((len(choice.symbols) for choice in choices), default=0)):
        for number, (start, end, symbols) in enumerate(choices):
            if turn < len(symbols):
                yield start, end, symbols[(turn + number) % len(symbols)]
