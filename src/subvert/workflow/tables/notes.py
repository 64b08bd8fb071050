"""How a table's set-up differs from the paper's, in words, worked out from the config."""

from collections.abc import Iterator
from pathlib import Path

from subvert.data.files import SAMPLE_PREFIX, local_path
from subvert.workflow.config.experiment import Conditions
from subvert.workflow.config.rows import Row
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.config.tables import RunSpec, TableSpec


def set_up_notes(table: TableSpec, config: WorkflowConfig) -> list[str]:
    rows = [row for row in config.rows[table.name] if row.ours]
    runs = [row.run for row in rows if row.run]
    if not table.papers_names:
        notes = [" ".join(dict.fromkeys(n for run in runs for n in _attack_notes(run, config)))]
        return list(filter(None, notes))
    paragraphs = [
        (note for row in rows for note in _data_notes(row, config)),
        (note for row in rows for note in _model_notes(row, config)),
        (note for run in runs for note in _attack_notes(run, config)),
    ]
    notes = [" ".join(dict.fromkeys(sentences)) for sentences in paragraphs]
    if runs and table.sample == "correct" and config.stand_ins.random_rows:
        notes[0] += " Rows are drawn at random; the paper draws those that the victim gets right."
    return [note.strip() for note in notes if note]


def _data_notes(row: Row, config: WorkflowConfig) -> Iterator[str]:
    if row.ours is None:
        return
    ours, papers = row.ours.data, row.declared.data
    source = config.datasets[ours].test
    if ours != papers:
        yield f"{ours} stands in for the paper's {papers}."
    if note := config.datasets[ours].note:
        yield note
    if source.startswith(SAMPLE_PREFIX):
        yield f"{ours} is the bundled sample."
    elif local_path(source):
        yield f"{ours} is a local copy, which may hold only a part of the data set."


def _model_notes(row: Row, config: WorkflowConfig) -> Iterator[str]:
    for key in ("victim", "proxy", "replay_on"):
        if not (ours := getattr(row.ours, key)):
            continue
        model, papers = config.models[ours], getattr(row.declared, key)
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
        else:
            yield f"{ours} is {origin}."


def _attack_notes(run: RunSpec, config: WorkflowConfig) -> Iterator[str]:
    attack = config.attacks[run.attack]
    values = config.options(run.victim, run).model_dump(mode="json", exclude_defaults=True)
    values = {key: values[key] for key in (*Conditions.model_fields, "threshold") if key in values}
    if not attack.worst_of:
        is_own = getattr(config.attack_settings(run), "preset", "paper") != "paper"
        values |= ({"preset": "default"} if is_own else {}) | attack.settings
        values |= attack.by_data.get(run.data, {}) | attack.budget.model_dump(exclude_none=True)
    details = [f"{key} = {value}" for key, value in values.items() if not isinstance(value, dict)]
    details += [f"on {attack.row_share:.0%} of the rows"] * (attack.row_share < 1)
    if details:
        where = f" on {run.data}" if attack.by_data else ""
        yield f"{run.attack}{where}: {', '.join(details)}."
