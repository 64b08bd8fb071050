"""Measure one model under noise, and write the result's folder."""

from collections.abc import Sequence
from dataclasses import asdict

from subvert.audit.noise_result import Noise, NoiseConditions, NoiseFolder
from subvert.data.corpus import Corpus
from subvert.models.hardware.runtime import Runtime
from subvert.noisy_text.settings import NoiseSettings
from subvert.operations.attack import open_with_rows
from subvert.operations.clean_answers import clean_answers
from subvert.operations.disguising import Disguise
from subvert.operations.model_kinds import GivenModel
from subvert.operations.noise import answer_caveats, check_size, noise_table, write_noise
from subvert.operations.options import AttackOptions
from subvert.operations.replay import check_answered
from subvert.operations.source import Source
from subvert.operations.terminal import Terminal
from subvert.operations.tricks import check_takes_tricks
from subvert.reporting.noise_loss import losses
from subvert.storage import disk
from subvert.tasks.catalogue import targets_of


def run_noise(
    model: GivenModel,
    data: Source | Corpus,
    options: AttackOptions,
    settings: NoiseSettings,
    folder: NoiseFolder,
    terminal: Terminal,
    labels_trusted: bool = False,
    disguises: Sequence[Disguise] = (),
) -> Noise:
    victim, corpus = open_with_rows(model, data, options, Runtime.choose(options))
    check_size(targets_of(corpus.sample(options.limit, options.seed)), settings)
    clean = clean_answers(victim, corpus, options, check_order=not labels_trusted)
    if disguises:
        check_takes_tricks(victim)
    check_answered(victim, clean)
    terminal.note(*corpus.overview(), *clean.caveats)
    with folder.claimed():
        answers = noise_table(victim, clean, settings, options.seed, terminal, disguises)
        conditions = NoiseConditions(
            data=clean.sample.source,
            settings=settings.plain() | options.model_dump(mode="json", exclude_defaults=True),
            goal=victim.describe_goal(clean.goal),
            answers_repeat=victim.answers_repeat,
            caveats=[*clean.caveats, *answer_caveats(victim, answers)],
        )
        result = Noise(answers, victim.describe(), conditions, losses(answers))
        folder.set_foreign_files_aside()
        parquet, json_file, markdown = folder.outputs()
        write_noise(parquet, answers, victim, asdict(conditions))
        disk.write_json(json_file, result.summary)
        disk.write_text(markdown, result.markdown)
    return result
