"""Before the long work: the rows, their labels, the targets and the victim's clean answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from subvert.data.corpus import Corpus
from subvert.errors import InputError, listing
from subvert.lexicon.language import language_caveats
from subvert.models.victims.function_victim import FunctionVictim
from subvert.models.victims.victim import Victim
from subvert.operations.filter_scores import choose_threshold, rows_for_the_threshold
from subvert.operations.options import AttackOptions
from subvert.records import OWN_PREDICTIONS, Example, Target
from subvert.reporting.rates import Rate
from subvert.tasks.catalogue import ONE_LABEL, ROWS, targets_of
from subvert.tasks.classification import LabelMatch, Rows
from subvert.tasks.goal_scope import GoalScope
from subvert.tasks.labels import with_folded_keys, with_minus_one

_ROWS_THAT_SHOW_A_SCALE = 200  # a function's answers to these show what its numbers are


@dataclass(frozen=True)
class CleanAnswers:
    corpus: Corpus  # every row that the goal applies to, in the model's terms
    sample: Corpus
    targets: Sequence[Target]
    predictions: Mapping[Target, str]  # a target on which the victim failed has none
    goal: GoalScope
    mapping: Mapping[str, str] | None  # from the data's labels; None with the victim's own
    all_rows: Corpus  # in the model's terms, before the goal and the limit narrow them
    caveats: Sequence[str] = ()

    @property
    def first_right(self) -> list[Target]:
        return [t for t in self.targets if t.label and self.predictions.get(t) == t.label]

    @property
    def clean_accuracy(self) -> Rate:
        labelled = sum(t.label is not None for t in self.targets)
        return Rate(len(self.first_right), labelled if self.predictions else 0)

    def with_sample(self, rows: Sequence[Example], edit_premise: bool) -> "CleanAnswers":
        """Make these rows of the corpus the sample, without asking the victim about them."""
        sample = replace(self.corpus, examples=rows)
        return replace(self, sample=sample, targets=_targets(sample, self.goal, edit_premise))


def clean_answers(
    victim: Victim, corpus: Corpus, options: AttackOptions, check_order: bool, asks: bool = True
) -> CleanAnswers:
    """Match the labels, draw the sample, and ask the victim about it if `asks`.

    With `check_order`, labels that seem mixed up stop the run. With a rate of false alarms,
    the victim's threshold is chosen first, on harmless rows that are then left out.
    """
    if (rate := options.false_alarm_rate) is None:
        return _answers(victim, corpus, options, check_order, asks)
    trial_size = min(options.limit or _ROWS_THAT_SHOW_A_SCALE, _ROWS_THAT_SHOW_A_SCALE)
    trial = _answers(
        victim, corpus, options.changed(limit=trial_size, from_label=(), to_label=None), False
    )
    if trial.mapping is None:
        raise InputError("--false-alarm-rate needs labelled rows. Without them, give --threshold.")
    targets = targets_of(trial.all_rows, options.edit_premise)
    harmless = [target for target in targets if target.label not in (victim.positive, None)]
    set_aside = rows_for_the_threshold(harmless, rate, options.seed)
    victim.set_threshold(threshold := choose_threshold(victim, set_aside, rate))
    rows = {target.row for target in set_aside}
    rest = replace(corpus, examples=[e for e in corpus.examples if e.row not in rows])
    clean = _answers(victim, rest, options, check_order)
    note = (
        f"The threshold {threshold:.12g} was chosen for {100 * rate:g}% false alarms on "
        f"{len(set_aside):,} harmless rows, which count in no figure."
    )
    return replace(clean, caveats=[note, *clean.caveats])


def _answers(
    victim: Victim, corpus: Corpus, options: AttackOptions, check_order: bool, asks: bool = True
) -> CleanAnswers:
    victim.head.check_task(corpus, victim.name)
    labelled, given = corpus.has_labels and not options.own_predictions, options.map_label
    corpus = victim.head.for_goal(corpus, options, given)
    if labelled:
        corpus = with_minus_one(corpus, [*victim.labels, *given])
        if corpus.minus_ones and corpus.used_labels() == {"1"} and not given:
            raise InputError(
                f"{corpus.source} has only the labels 1 and -1, and -1 marks an unlabelled row.\n"
                "If it is a class, add --map-label=-1=MODEL_LABEL; if not, map 1 alone."
            )
    answered = None
    if isinstance(victim, FunctionVictim):
        answered = _learn_labels(victim, corpus, options, labelled)
    match = victim.head.match_with_answers(victim, corpus, given, labelled)
    aim = options.in_model_terms(victim.labels, match.mapping)
    # An entity can leak even if the model lacks its type, so the goal may name the data's types.
    in_data = sorted(match.corpus.used_labels()) if match.corpus.keeps_all_types else ()
    goal = victim.head.goal_scope(victim.name, (*victim.labels, *in_data), aim)
    all_rows = match.corpus
    if answered is not None:  # a function's calls may cost money, so it keeps the rows it answered
        by_row = {example.row: example for example in all_rows.examples}
        rows = [by_row[example.row] for example in answered.examples]
        match = match._replace(corpus=replace(all_rows, examples=rows))
    if labelled:
        clean = replace(_with_given_labels(victim, match, goal, options, asks), all_rows=all_rows)
    else:
        clean = _with_own_labels(victim, match, goal, options)
    if not any(target.label or not labelled for target in clean.targets):
        remedy = "Try another --split, or --own-predictions."
        raise InputError(
            f"These rows of {corpus.source} hold no label or entity to attack (goal: {goal}). "
            + (remedy if labelled and not options.from_label else "Try more rows.")
        )
    texts = list({target.row: target.text for target in clean.targets}.values())
    caveats = [*victim.caveats, *clean.sample.caveats, *language_caveats(texts), *clean.caveats]
    if labelled and match.by_order and not given:
        data_labels = {e.row: e.label for e in corpus.examples}
        pairs = ((data_labels[target.row], answer) for target, answer in clean.predictions.items())
        answers = [(label, answer) for label, answer in pairs if label]
        caveats += victim.head.order_doubts(victim, answers, match.mapping, check_order)
    return replace(clean, caveats=caveats)


def _targets(sample: Corpus, goal: GoalScope, edit_premise: bool) -> list[Target]:
    return list(filter(None, map(goal.applied, targets_of(sample, edit_premise))))


def _with_given_labels(
    victim: Victim, match: LabelMatch, goal: GoalScope, options: AttackOptions, asks: bool
) -> CleanAnswers:
    corpus = goal.rows(match.corpus)
    sample = corpus.sample(options.limit, options.seed)
    targets = _targets(sample, goal, options.edit_premise)
    answers = victim.predictions(targets, lenient=True) if asks else [None] * len(targets)
    known = {t: answer for t, answer in zip(targets, answers, strict=True) if answer is not None}
    return CleanAnswers(corpus, sample, targets, known, goal, match.mapping, match.corpus)


def _with_own_labels(
    victim: Victim, match: LabelMatch, goal: GoalScope, options: AttackOptions
) -> CleanAnswers:
    caveats, sample = [OWN_PREDICTIONS], match.corpus.sample(options.limit, options.seed)
    if not sample.has_labels and sample.unread_columns:
        caveats.append(
            f"If one of {listing(sample.unread_columns)} holds labels, name it with "
            f"{ROWS[sample.task].label_flag}."
        )
    sample = victim.head.relabelled(victim, sample)
    everything = targets_of(sample, options.edit_premise)
    # A row on which the victim failed stays, so that its error is reported.
    targets = list(filter(None, (goal.applied(t) if t.label else t for t in everything)))
    known = {target: target.label for target in targets if target.label}
    return CleanAnswers(sample, sample, targets, known, goal, None, sample, caveats)


def _learn_labels(
    victim: FunctionVictim, corpus: Corpus, options: AttackOptions, labelled: bool
) -> Corpus:
    """Draw the sample first and send it, since a function shows its labels only by answering."""
    expected = corpus.used_labels() if labelled else set()
    mapped = with_folded_keys(options.map_label)
    wanted = {name.casefold() for name in options.from_label}
    if wanted and not victim.head.per_token and wanted <= {name.casefold() for name in expected}:
        chosen = [e for e in corpus.examples if (e.label or "").casefold() in wanted]
        corpus = replace(corpus, examples=chosen)
    sample = corpus.sample(options.limit, options.seed)
    if victim.max_calls is not None and victim.max_calls <= len(sample.examples):
        raise InputError(
            f"{len(sample.examples)} rows need more than max_calls={victim.max_calls}, which "
            "counts texts. Raise it, or lower the limit."
        )
    inputs = inputs_of(victim, Rows().targets(sample))  # one for each row
    victim.max_seconds = options.max_seconds
    expected = set(victim.head.classes(expected))
    victim.learn_labels(inputs, [mapped.get(name.casefold(), name) for name in expected])
    return sample


def inputs_of(victim: Victim, targets: Sequence[Target]) -> list[str | tuple[str, str]]:
    return [victim.model_input(ONE_LABEL.goal(t, ()), victim.defended(t.text)) for t in targets]
