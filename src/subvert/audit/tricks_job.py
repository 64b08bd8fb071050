"""Search one model for tricks, judge them on other rows, and write the result's folder."""

from collections.abc import Mapping, Sequence
from itertools import islice

from subvert.attacks.tricks.settings import TrickSettings
from subvert.audit.tricks_result import MeasuredTrick, Tricks, TricksConditions, TricksFolder
from subvert.errors import InputError, listing
from subvert.models.hardware.runtime import Runtime
from subvert.noisy_text.tricks import Trick, TrickKind
from subvert.operations.attack import open_with_rows
from subvert.operations.clean_answers import clean_answers
from subvert.operations.model_kinds import GivenModel
from subvert.operations.options import AttackOptions
from subvert.operations.replay import check_answered
from subvert.operations.source import Source
from subvert.operations.steady_answers import SteadyAnswers
from subvert.operations.terminal import Terminal
from subvert.operations.tricks import (
    SplitClass,
    check_takes_tricks,
    keeps_label,
    search_tricks,
    split_classes,
)
from subvert.reporting.rates import Rate
from subvert.storage import disk


def run_tricks(
    model: GivenModel,
    data: Source,
    options: AttackOptions,
    settings: TrickSettings,
    folder: TricksFolder,
    terminal: Terminal,
) -> Tricks:
    if options.positive and not options.from_label:
        options = options.changed(from_label=(options.positive,))
    victim, corpus = open_with_rows(model, data, options, Runtime.choose(options))
    if victim.head.per_token:
        check_takes_tricks(victim)
    clean = clean_answers(victim, corpus, options, check_order=True)
    check_takes_tricks(victim)  # only its answers show whether a function gives several labels
    check_answered(victim, clean)
    terminal.note(*corpus.overview(), *clean.caveats)
    wanted = {target.label for target in clean.targets if target.label}
    classes = split_classes(clean, options.seed)
    rows = sum(len(split.searched) + len(split.judging) for split in classes.values())
    with folder.claimed():
        words, kept_calls = settings.max_words, len(TrickKind) * rows
        unmeasured = search_tricks(
            victim, classes, clean.predictions, words, options.seed, terminal, kept_calls
        )
        if not unmeasured:
            raise InputError(
                f"There is nothing to search for {listing(sorted(wanted))}. A class needs "
                "several different rows, and the model must get some of them right."
            )
        tricks = _measured(SteadyAnswers(victim, clean.predictions), unmeasured, classes)
        caveats = list(clean.caveats)
        if missing := sorted(wanted - {trick.label for trick in tricks}):
            caveats.append(f"Too few rows were right for a search in: {listing(missing)}.")
        if not victim.answers_repeat:
            caveats.append("The model's answers do not repeat, so each text's commonest counts.")
        conditions = TricksConditions(
            data=clean.sample.source,
            columns=dict(corpus.columns),
            settings=settings.plain() | options.model_dump(mode="json", exclude_defaults=True),
            goal=victim.describe_goal(clean.goal),
            searched_rows=sorted(t.row for split in classes.values() for t in split.searched),
            calls=victim.tally.forward,
            caveats=caveats,
        )
        result = Tricks(tricks, victim.describe(), conditions)
        folder.set_foreign_files_aside()
        json_file, markdown = folder.outputs()
        disk.write_json(json_file, result.summary)
        disk.write_text(markdown, result.markdown)
    return result


def _measured(
    answers: SteadyAnswers, tricks: Sequence[Trick], classes: Mapping[str, SplitClass]
) -> list[MeasuredTrick]:
    """Measure each trick, and put first the one that gets most of the search's own rows through."""
    rows = {label: [*split.searched, *split.judging] for label, split in classes.items()}
    questions = [(t, trick.apply(t.text)) for trick in tricks for t in rows[trick.label]]
    kept, measured = iter(keeps_label(answers, questions)), []
    for trick in tricks:
        split = classes[trick.label]
        searched = [each is not False for each in islice(kept, len(split.searched))]
        judged = [
            (answers.clean[target] == target.label, holds)
            for target, holds in zip(split.judging, kept, strict=False)
            if holds is not None and target in answers.clean
        ]
        measured.append(
            MeasuredTrick(
                **vars(trick),
                searched_recall=Rate(sum(searched), len(searched)),
                clean_recall=Rate(sum(clean for clean, _ in judged), len(judged)),
                recall=Rate(sum(holds for _, holds in judged), len(judged)),
                unanswered=len(split.judging) - len(judged),
            )
        )
    return sorted(measured, key=lambda trick: (trick.searched_recall.value, len(trick.words)))
