"""How a table's set-up differs from the paper's, in words, worked out from the config."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from subvert.attacks.catalogue import ATTACKS
from subvert.data.files import SAMPLE_PREFIX, local_path
from subvert.metrics.catalogue import METRICS
from subvert.records import Task
from subvert.settings.base import flattened
from subvert.workflow.config.experiment import Conditions
from subvert.workflow.config.rows import Row
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.config.tables import RunSpec, TableSpec
from subvert.workflow.tables.columns import source_of


def set_up_notes(table: TableSpec, config: WorkflowConfig, rows: Sequence[Row]) -> list[str]:
    runs = [row.run for row in rows if row.run]
    if not table.papers_names:
        notes = [" ".join(dict.fromkeys(n for run in runs for n in _attack_notes(run, config)))]
        notes.append(" ".join(_metric_notes(table, config)))
        return list(filter(None, notes))
    paragraphs = [
        (note for row in rows for note in _data_notes(row, table, config)),
        _model_notes(rows, config),
        (note for run in runs for note in _attack_notes(run, config)),
        _metric_notes(table, config),
    ]
    notes = [" ".join(dict.fromkeys(sentences)) for sentences in paragraphs]
    if any(row.ours and config.seed_of(row.ours.victim) != config.seed for row in rows):
        notes.append("A model named NAME.seedN was trained and attacked with the seed N.")
    if runs and table.sample == "correct" and config.stand_ins.random_rows:
        notes[0] += " Rows are drawn at random; the paper draws those that the victim gets right."
    return [note.strip() for note in notes if note]


def attack_title(row: Row, table: TableSpec, config: WorkflowConfig) -> str | None:
    """Title the row's attack. It bears its paper's name only where it runs its paper's method."""
    name = (row.ours or row.declared).attack
    if row.run is None:
        return name and (ATTACKS[name].title if name in ATTACKS.ours else name)
    if given := config.attacks[row.run.attack].title:
        return given
    titles = {r.run.attack: _title(r.run, config) for r in config.rows[table.name] if r.run}
    title = titles[row.run.attack]
    is_clear = list(titles.values()).count(title) == 1
    return title if is_clear and (table.papers_names or name in ATTACKS.ours) else name


def _title(run: RunSpec, config: WorkflowConfig) -> str:
    method = config.attacks[run.attack].method
    if not (method and ATTACKS[method].title):
        return run.attack
    title = ATTACKS[method].title
    return f"{title} (our settings)" if _is_tuned(run, config) else title


def _is_tuned(run: RunSpec, config: WorkflowConfig) -> bool:
    return getattr(config.attack_settings(run), "preset", "paper") != "paper"


def _metric_notes(table: TableSpec, config: WorkflowConfig) -> Iterator[str]:
    sources = {source_of(key or "", Task.TEXT) for key in config.columns(table).values()}
    for name in (name for name in METRICS if name in sources):
        values = config.metric(name).model_dump(exclude={"model"}, exclude_defaults=True)
        if values:
            yield f"The metric {name}: {', '.join(f'{k} = {v}' for k, v in values.items())}."


def _data_notes(row: Row, table: TableSpec, config: WorkflowConfig) -> Iterator[str]:
    if row.ours is None:
        return
    ours, papers = row.ours.data, row.declared.data
    source = config.datasets[ours].test
    if ours != papers:
        yield f"{ours} stands in for the paper's {papers}."
    if note := config.datasets[ours].note:
        yield note
    if words := config.datasets[ours].max_words:
        yield f"The texts of {ours} are cut to {words} words."
    if "test_score" in table.columns and (most := config.datasets[ours].evaluated_rows):
        yield f"Clean test scores on {ours} are from {most:,} of its rows."
    if source.startswith(SAMPLE_PREFIX):
        yield f"{ours} is the bundled sample."
    elif local_path(source):
        yield f"{ours} is a local copy, which may hold only a part of the data set."


def _model_notes(rows: Sequence[Row], config: WorkflowConfig) -> Iterator[str]:
    names = [
        (ours, getattr(row.declared, key))
        for row in rows
        for key in ("victim", "proxy", "replay_on")
        if (ours := getattr(row.ours, key))
    ]
    stand_ins = {ours for ours, papers in names if ours != papers}
    for ours, papers in names:
        model = config.models[ours]
        if source := config.source_run(ours):
            yield (
                f"{ours} is {model.retrain} trained anew, with the successes of {model.attack} on "
                f"{config.rows_attacked(source):,} of its training rows added."
            )
            continue
        origin = Path(model.checkpoint or model.base or "").name
        if model.data:
            limit = f"up to {model.training.limit:,} rows of " if model.training.limit else ""
            origin += f", fine-tuned on {limit}{model.data}"
        if model.skip_rows:
            origin += f" after its first {model.skip_rows:,}"
        if ours != papers:
            yield f"{ours} ({origin}) stands in for the paper's {papers}."
        elif ours not in stand_ins:
            yield f"{ours} is {origin}."


def _attack_notes(run: RunSpec, config: WorkflowConfig) -> Iterator[str]:
    attack = config.attacks[run.attack]
    values = config.options(run.victim, run).model_dump(mode="json", exclude_defaults=True)
    shown = (*Conditions.model_fields, "positive", "threshold")
    values = {key: values[key] for key in shown if key in values}
    if not attack.worst_of:
        values |= ({"preset": "default"} if _is_tuned(run, config) else {}) | attack.settings
        values |= attack.by_data.get(run.data, {}) | attack.budget.model_dump(exclude_none=True)
    if values.pop("first_tag", False):
        yield "An entity counts as broken only if its first tag changes, as in CWBA's paper."
    details = [f"{key} = {value}" for key, value in flattened(values).items()]
    if details:
        where = f" on {run.data}" if attack.by_data else ""
        yield f"{run.attack}{where}: {', '.join(details)}."
    if attack.note:
        yield attack.note
