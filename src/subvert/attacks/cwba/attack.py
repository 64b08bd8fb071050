"""Run CWBA's Algorithm 1: rank the words, split the top ones, and search their slots.

Each round that fails is followed by one that attacks more words.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from subvert.attacks.base import Attack, Case, NothingToEdit, Proposal, Toolbox
from subvert.attacks.cwba.description import CwbaDescription, CwbaSettings, GlyphVectors
from subvert.attacks.cwba.optimiser import SlotOptimiser
from subvert.attacks.cwba.retokenising import count_retokenised
from subvert.attacks.cwba.splitting import PieceSlot, Splitter, SplitWord, resplit
from subvert.attacks.pruning import prune
from subvert.attacks.ties import LOG_TOLERANCE, lowest_first
from subvert.errors import InputError
from subvert.lexicon.glyphs import Glyphs, attachable_pieces, cached_glyphs
from subvert.models.checkpoints.loading import load_subwords
from subvert.models.hardware.runtime import Runtime
from subvert.models.inputs.subwords import Encoding
from subvert.models.victims.classifier import Question
from subvert.models.views.access import GradientView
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

_SlotEdits = list[list[Edit]]  # a list of edits for each slot


class Cwba(CwbaDescription, Attack[GradientView]):
    def __init__(self, settings: CwbaSettings, toolbox: Toolbox) -> None:
        model = toolbox.require_white_box()
        attachable = attachable_pieces(model.subwords, settings.glyphs)
        if len(attachable) < 2:
            raise InputError(
                f"The font cannot draw the pieces of {model.name}. "
                "Name another font with --set cwba.glyphs.font=FILE."
            )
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
            edits_by_slot = yield from self._search_slots(
                case, encoding, words[:count], strictness, is_last=number == len(rounds)
            )
            if edits_by_slot is None:
                continue
            edits = [edit for slot_edits in edits_by_slot for edit in slot_edits]
            if self._settings.prune:
                costliest_first = sorted(edits_by_slot, key=lambda group: -_cost(case.text, group))
                edits = yield from prune(case.victim, case.text, costliest_first)
                edits = yield from prune(
                    case.victim, case.text, [[edit] for edit in single_character_edits(edits)]
                )
            return edits
        return None

    def _rank_words(self, case: Case[GradientView]) -> Search[tuple[Encoding, list[Span]]]:
        """Rank the words by the mean norm of the gradient at their pieces (section 3.2)."""
        encoding, norms = yield from case.victim.saliency(case.text)
        seen, scope = encoding.seen_span, self._settings.scope
        words = [word for word in word_spans(case.text) if seen.start <= word.start < seen.end]
        pieces = {word: encoding.positions_in(word) for word in words}
        means = {
            word: float(norms[positions].mean()) for word, positions in pieces.items() if positions
        }
        # A confident model's gradients are all tiny. Taking logs makes ties depend on their ratio.
        ranked = lowest_first(means, lambda word: -math.log(means[word] + 1e-30), LOG_TOLERANCE)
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
        """Run one round: optimise these words' slots, and try samples of them on the victim.

        Returns the edits of the first sample that fools the victim, or None.
        """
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
            may_give_up = not is_last and (is_over or state.step % settings.give_up_every == 0)
            if (
                may_give_up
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
            for tried, (text, edits_by_slot, choice) in enumerate(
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
                    edits = [edit for slot_edits in edits_by_slot for edit in slot_edits]
                    case.diagnostics.update(
                        count_retokenised(case.text, edits, words, chosen, self._subwords)
                    )
                    return edits_by_slot
                asked.add(text)
        return None

    def _spell(
        self, text: str, slots: Sequence[PieceSlot], choices: Sequence[Sequence[int]]
    ) -> Iterator[tuple[str, _SlotEdits, Sequence[int]]]:
        """Write out each choice of pieces as a text with its edits, in the order to try them."""
        spelled = []
        for choice in choices:
            edits_by_slot = [self._edits(text, *pair) for pair in zip(slots, choice, strict=True)]
            edited = apply_edits(text, (edit for edits in edits_by_slot for edit in edits))
            spelled.append((edited, edits_by_slot, choice))
        if self._settings.nearest_first:
            spelled.sort(key=lambda spelling: edit_distance(text, spelling[0]))
        yield from spelled

    def _edits(self, text: str, slot: PieceSlot, piece: int) -> list[Edit]:
        """List the edits that write attachable piece number `piece` into the slot."""
        if piece == self._piece_number[slot.piece_id]:
            return []
        before, after = text[slot.span.start : slot.span.end], self._piece_texts[piece]
        if self._subwords.lowercases:
            after = copy_case(before, after)
        return edits_between(before, after, slot.span.start)


def _cost(text: str, edits: Sequence[Edit]) -> int:
    return edit_distance(text, apply_edits(text, edits))


def write_glyphs(work: GlyphVectors, out: Path, hardware: Hardware) -> None:
    """Compute the glyph vectors of a tokenizer's attachable pieces, and save them to `out`."""
    texts = list(attachable_pieces(load_subwords(work.tokenizer), work.settings))
    cached_glyphs(texts, work.settings, Runtime.choose(hardware).device).write(out, work.settings)
