"""Algorithm 1: rank the words, split the top ones, search their slots, and widen on failure."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from subvert.attacks.base import Attack, Case, NothingToEdit, Proposal, Toolbox
from subvert.attacks.cwba.description import CwbaDescription, CwbaSettings, GlyphVectors
from subvert.attacks.cwba.optimiser import SlotOptimiser
from subvert.attacks.cwba.retokenising import count_retokenised
from subvert.attacks.cwba.splitting import Slot, Splitter, SplitWord, resplit
from subvert.attacks.pruning import prune
from subvert.attacks.ties import lowest_first
from subvert.errors import InputError
from subvert.lexicon.glyphs import Glyphs, attachable_pieces, cached_glyphs
from subvert.models.classifier import Question
from subvert.models.loading import load_subwords
from subvert.models.runtime import Runtime
from subvert.models.subwords import Encoding
from subvert.models.views import GradientView
from subvert.records import Edit, Span
from subvert.scheduling.scheduler import Search
from subvert.settings.run import Hardware
from subvert.text import (
    apply_edits,
    copy_case,
    edit_distance,
    edits_between,
    single_character_edits,
    word_spans,
)

_SlotEdits = list[list[Edit]]  # for each slot


class Cwba(CwbaDescription, Attack[GradientView]):
    def __init__(self, settings: CwbaSettings, toolbox: Toolbox) -> None:
        model = toolbox.require_white_box()
        attachable = attachable_pieces(model.subwords, settings.glyphs)
        if len(attachable) < 2:
            raise InputError(f"The font can draw none of {model.name}'s pieces. Name another.")
        self._piece_texts, self._piece_ids = list(attachable), list(attachable.values())
        with toolbox.one_off("glyph vectors"):
            if path := toolbox.prepared.get("glyphs"):
                glyphs = Glyphs.read([path], self._piece_texts)
            else:
                glyphs = cached_glyphs(self._piece_texts, settings.glyphs, model.runtime.device)
        self._settings, self._subwords = settings, model.subwords
        self._piece_number = {piece_id: n for n, piece_id in enumerate(attachable.values())}
        self._splitter = Splitter(model.subwords, attachable, settings.min_word_length)
        self._optimiser = SlotOptimiser(model, self._piece_ids, glyphs, settings)

    def search(self, case: Case[GradientView]) -> Search[Proposal]:
        encoding, ranked = yield from self._rank_words(case)
        splits = (self._splitter.split(case.text, word, encoding) for word in ranked)
        words = list(islice(filter(None, splits), max(self._settings.word_counts)))
        if not words:
            raise NothingToEdit
        case.diagnostics["fooled_as_pieces"] = 0
        rounds = dict.fromkeys(
            (min(count, len(words)), self._settings.relaxation**index)
            for index, count in enumerate(self._settings.word_counts)
        )
        for number, (count, strictness) in enumerate(rounds, 1):
            found = yield from self._search_slots(
                case, encoding, words[:count], strictness, is_last=number == len(rounds)
            )
            if found is None:
                continue
            edits = [edit for slot_edits in found for edit in slot_edits]
            if self._settings.prune:
                costliest_first = sorted(found, key=lambda group: -_cost(case.text, group))
                edits = yield from prune(case.victim, case.text, costliest_first)
                edits = yield from prune(
                    case.victim, case.text, [[edit] for edit in single_character_edits(edits)]
                )
            return edits
        return None

    def _rank_words(self, case: Case[GradientView]) -> Search[tuple[Encoding, list[Span]]]:
        """Section 3.2: by the mean, over a word's pieces, of the gradient's norm."""
        encoding, norms = yield from case.victim.saliency(case.text)
        seen, scope = encoding.seen_span, self._settings.scope
        words = [word for word in word_spans(case.text) if seen.start <= word.start < seen.end]
        pieces = {word: encoding.positions_in(word) for word in words}
        means = {word: float(norms[found].mean()) for word, found in pieces.items() if found}
        # A confident model's gradients are all tiny, so ties are judged by ratio.
        ranked = lowest_first(means, lambda word: -math.log(means[word] + 1e-30))
        is_random = self._settings.word_selection == "random"
        if is_random:
            ranked = [words[index] for index in case.rng.permutation(len(words))]
        if scope == "sentence" or (is_random and scope == "entity_first"):
            return encoding, ranked
        inside = [word for word in ranked if case.focus.start <= word.start < case.focus.end]
        return encoding, inside if scope == "entity" else list(dict.fromkeys(inside + ranked))

    def _search_slots(
        self,
        case: Case[GradientView],
        encoding: Encoding,
        words: Sequence[SplitWord],
        strictness: float,
        is_last: bool,
    ) -> Search[_SlotEdits | None]:
        settings, optimiser = self._settings, self._optimiser
        tokens, offsets, positions, slots = resplit(encoding, words, self._subwords.window)
        if not slots:
            return None
        state = optimiser.start(
            Question(tokens, case.victim.goal.clauses(case.text, offsets)),
            positions,
            [self._piece_number[slot.piece_id] for slot in slots],
            strictness,
            seed=int(case.rng.integers(2**31)),
        )
        asked = {case.text}
        while state.step < settings.steps:
            (steps,) = yield from optimiser.advance([state])
            state, likeliest, flips, converged, margin, _ = steps
            is_over = state.step >= settings.steps
            is_judged = not is_last and (is_over or state.step % settings.give_up_every == 0)
            if (
                is_judged
                and settings.give_up_margin is not None
                and margin > settings.give_up_margin
            ):
                return None
            if (settings.require_convergence and not converged) or not (
                settings.check_every or is_over
            ):
                continue
            choices = [likeliest, *flips] if settings.check_every else []
            choices += optimiser.sample(state, settings.samples) or [likeliest]
            # Only the real string decides: it may not tokenise into the pieces that were chosen.
            for tried, (text, found, choice) in enumerate(
                self._spell(case.text, slots, choices), 1
            ):
                if not settings.check_every:
                    case.diagnostics["last_round_samples"] = tried
                if choice in flips or (
                    converged and (settings.require_convergence or not settings.check_every)
                ):
                    case.diagnostics["fooled_as_pieces"] = 1
                if text not in asked and (yield from case.victim.fooling([text])):
                    chosen = {s: self._piece_ids[n] for s, n in zip(slots, choice, strict=True)}
                    edits = [edit for slot_edits in found for edit in slot_edits]
                    case.diagnostics.update(
                        count_retokenised(case.text, edits, words, chosen, self._subwords)
                    )
                    return found
                asked.add(text)
        return None

    def _spell(
        self, text: str, slots: Sequence[Slot], choices: Sequence[Sequence[int]]
    ) -> Iterator[tuple[str, _SlotEdits, Sequence[int]]]:
        """Each choice of pieces with its text and edits, in the order in which to try them."""
        spelled = []
        for choice in choices:
            found = [self._edits(text, *pair) for pair in zip(slots, choice, strict=True)]
            edited = apply_edits(text, (edit for edits in found for edit in edits))
            spelled.append((edited, found, choice))
        if self._settings.nearest_first:
            spelled.sort(key=lambda spelling: edit_distance(text, spelling[0]))
        yield from spelled

    def _edits(self, text: str, slot: Slot, piece: int) -> list[Edit]:
        if piece == self._piece_number[slot.piece_id]:
            return []
        before, after = text[slot.span.start : slot.span.end], self._piece_texts[piece]
        if self._subwords.lowercases:
            after = copy_case(before, after)
        return edits_between(before, after, slot.span.start)


def _cost(text: str, edits: Sequence[Edit]) -> int:
    return edit_distance(text, apply_edits(text, edits))


def write_glyphs(work: GlyphVectors, out: Path, hardware: Hardware) -> None:
    texts = list(attachable_pieces(load_subwords(work.tokenizer), work.settings))
    cached_glyphs(texts, work.settings, Runtime.choose(hardware).device).write(out, work.settings)
