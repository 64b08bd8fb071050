"""How a tagger answers, and what an attack on it aims for."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from subvert.data.corpus import Corpus
from subvert.errors import InputError, first_line
from subvert.records import Example, Target, Task
from subvert.tasks.asked_model import AskedModel
from subvert.tasks.classification import ROWS_ASKED, Head, LabelMatch
from subvert.tasks.goal import ALWAYS, Goal, Offsets
from subvert.tasks.goal_scope import GoalOptions, GoalScope
from subvert.tasks.labels import UnknownLabels, is_anonymous, with_folded_keys
from subvert.tasks.mixups import Answers, best_fit, far_better_fit, order_caveats, pairs_of
from subvert.tasks.tagging.entity_counts import entity_counts, pieces_and_outputs, predicted_tags
from subvert.tasks.tagging.goal import EntityGoal, first_pieces
from subvert.tasks.tagging.matching import in_model_scheme, match_tags, proxy_tags
from subvert.tasks.tagging.raw_text import OVERLAP_LEFT_OUT, row_spans, with_overlaps_split
from subvert.tasks.tagging.span_goals import span_goal
from subvert.tasks.tagging.tags import OUTSIDE, entities, entity_types

_SPACES = re.compile(r"(\s+)")


class EntityScope(GoalScope):
    has_tags, usual_goal = True, "lose the entity"

    def __init__(self, model: str, labels: Sequence[str], options: GoalOptions) -> None:
        if options.to_label is not None:
            raise InputError("A tagger's goal is to lose the entity. Drop --to-label.")
        super().__init__(model, entity_types(labels), options)
        if options.first_tag:
            self.usual_goal = "change the entity's first tag"
        if options.leak:
            self.usual_goal = "leave a letter or digit of the entity with no tag"

    def rows(self, corpus: Corpus) -> Corpus:
        wanted = [e for e in corpus.examples if any(self.covers(x.type) for x in entities(e.tags))]
        return replace(corpus, examples=wanted) if self.from_labels else corpus


class TagHead(Head):
    goal_scope, tasks = EntityScope, (Task.TAGGING,)
    architecture = "ForTokenClassification"
    per_token = keeps_spaces = True
    epochs, rate_factor = 5.0, 2  # rare tags learn slowly

    def goal(self, target: Target, labels: tuple[str, ...]) -> Goal:
        return (span_goal if target.is_raw or target.aim.leak else EntityGoal)(target, labels)

    def classes(self, labels: Iterable[str]) -> list[str]:
        return entity_types(sorted(labels))

    def defended(self, text: str, defence: Callable[[str], str]) -> str:
        """Apply the defence to each token, and keep any token that it would split or empty."""
        # The defence sees the whole text first, since one token may not show its language.
        parts, whole = _SPACES.split(text), defence(text).split()
        tokens = [part for part in parts[::2] if part]
        mended = iter(whole if len(whole) == len(tokens) else map(defence, tokens))
        parts[::2] = [
            old and (new if (new := next(mended)).split() == [new] else old) for old in parts[::2]
        ]
        return "".join(parts)

    def check_task(self, corpus: Corpus, model: str) -> None:
        if corpus.task not in self.tasks:
            raise InputError(
                f"{model} is a tagger, and {corpus.source} has no tokens and tags, nor spans."
            )

    def for_goal(self, corpus: Corpus, goal: GoalOptions, given: Mapping[str, str]) -> Corpus:
        """Under `leak`, keep every marked character: one that is left out could leak unnoticed."""
        if not goal.leak:
            return corpus
        mapped, wanted = with_folded_keys(given), set(map(str.casefold, goal.from_label))

        def rank(data_type: str) -> int:
            """Rank the types that the goal names first, and those that are mapped to O last."""
            folded = data_type.casefold()
            name = (mapped.get(folded) or mapped.get(f"b-{folded}", data_type)).casefold()
            return 2 if name == OUTSIDE.casefold() else int(name.removeprefix("b-") not in wanted)

        return replace(
            corpus,
            examples=[with_overlaps_split(example, rank) for example in corpus.examples],
            caveats=tuple(caveat for caveat in corpus.caveats if OVERLAP_LEFT_OUT not in caveat),
            keeps_all_types=True,
        )

    def match(
        self, corpus: Corpus, labels: Sequence[str], model: str, given: Mapping[str, str]
    ) -> LabelMatch:
        return match_tags(corpus, labels, model, given)

    def match_with_answers(
        self, victim: AskedModel, corpus: Corpus, given: Mapping[str, str], labelled: bool = True
    ) -> LabelMatch:
        """Match the data's tags, and name any outputs whose labels are only numbers."""
        labels = victim.labels
        if not labelled:
            corpus = replace(corpus, examples=[replace(e, tags=()) for e in corpus.examples])
        try:
            match = match_tags(corpus, labels, victim.name, given, victim.learns_labels)
        except UnknownLabels as error:
            if given or not is_anonymous(labels) or len(corpus.used_labels()) > len(labels):
                raise
            fit = best_fit(_answers(victim, corpus), labels)
            raise InputError(
                f"{first_line(error)}\nOn a sample of tokens, {fit}\n"
                "Add those flags if that is the order in which the model was trained."
            ) from None
        if match.by_order:
            # Most tokens are O, and would hide that the entities' tags are mixed up.
            blank = {label for label in labels if match.names.get(label, label).upper() == OUTSIDE}
            everything = _answers(victim, corpus)
            answers = [(tag, got) for tag, got in everything if {match.mapping[tag], got} - blank]
            if far_better_fit(answers, labels, match.mapping) and not given:
                raise InputError(
                    f"The tags seem mixed up. In a sample, {best_fit(everything, labels)}\n"
                    f"Add those flags, or confirm {pairs_of(match.mapping)} with the same flag. In "
                    "a workflow, name numbered tags with the data set's label_names."
                )
            caveats = (*match.corpus.caveats, *order_caveats(answers, labels, match.mapping, given))
            match = match._replace(corpus=replace(match.corpus, caveats=caveats), by_order=False)
        victim.name_tags(match.names)
        return match

    def relabelled(self, victim: AskedModel, corpus: Corpus) -> Corpus:
        tags = predicted_tags(victim, corpus.examples, [e.text for e in corpus.examples])
        pairs = zip(corpus.examples, tags, strict=True)
        return replace(corpus, examples=[replace(e, tags=tuple(new)) for e, new in pairs])

    def counts(self, victim: AskedModel, corpus: Corpus, successes: Sequence[Any] = ()) -> pa.Table:
        return entity_counts(victim, corpus.examples, successes)

    def proxy_labels(
        self, labels: Sequence[str], victim_labels: Sequence[str], names: Mapping[str, str]
    ) -> tuple[str, ...] | None:
        """Match a proxy's tags to the victim's, which may use another scheme."""
        by_type = proxy_tags(labels, victim_labels, names)
        return by_type or super().proxy_labels(labels, victim_labels, names)

    def for_training(self, corpus: Corpus, labels: Sequence[str], model: str) -> Corpus:
        return in_model_scheme(corpus, labels, model).labelled()

    def wanted(
        self, example: Example, offsets: Offsets, index: Mapping[str, int]
    ) -> list[tuple[int, int]]:
        """List each token's first position, with the output that training wants there."""
        pieces = first_pieces(row_spans(example), offsets)
        return [(piece, index[tag]) for piece, tag in zip(pieces, example.tags, strict=True)]


def _answers(tagger: AskedModel, corpus: Corpus) -> Answers:
    """Pair the data's tag with the model's label, for the tokens of some rows."""
    rows = corpus.sample(ROWS_ASKED, 0).examples
    outputs = pieces_and_outputs(tagger, rows, [row.text for row in rows])
    return [
        (tag, tagger.labels[best[piece]])
        for row, (pieces, best) in zip(rows, outputs, strict=True)
        for tag, piece in zip(row.tags, pieces, strict=False)  # a row may have no tags
        if piece != ALWAYS
    ]
