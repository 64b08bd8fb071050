"""What a table's, a figure's or a rating sheet's job is told: its rows, their files, its notes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from subvert.workflow.config.rows import Row
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.config.tables import TableSpec, run_name
from subvert.workflow.human_eval.scores import READER_COLUMNS
from subvert.workflow.paths import Paths
from subvert.workflow.tables.columns import source_of
from subvert.workflow.tables.notes import attack_title, set_up_notes


def table_job(
    table: TableSpec, config: WorkflowConfig, paths: Paths, earlier: Sequence[WorkflowConfig] = ()
) -> dict[str, Any]:
    """Plan a table. The `earlier` configs of published results fill rows that this one does not."""
    rows, computed = config.rows[table.name], config.columns(table)
    shown = [(row, config) for row in rows if row.ours]
    unfilled = [row.declared for row in rows if not row.ours]
    for other in earlier:
        own = [row for row in other.rows[table.name] if row.ours and row.declared in unfilled]
        unfilled = [spec for spec in unfilled if spec not in [row.declared for row in own]]
        shown += [(row, other) for row in own]
    if earlier:
        declared = [row.declared for row in rows]
        shown.sort(key=lambda pair: declared.index(pair[0].declared))
    notes = _notes(table, shown) if shown else set_up_notes(table, config)
    shown += [(Row(spec), config) for spec in unfilled if spec.paper]
    job = {
        **table.model_dump(
            mode="json",
            include={"title", "note", "kind", "test_against", "hidden", "same_rows", "main"},
        ),
        "label": config.label if table.papers_names else "",
        "set_up": notes,
        "columns": table.columns,
        "computed": computed,
        "runs": [_row_job(row, table, own, paths, computed) for row, own in shown],
    }
    if table.kind == "examples":
        job |= {"examples": table.examples, "seed": config.seed}
    if table.kind == "sweep":
        job["swept"] = next(iter(table.sweep))
    if table.kind == "readers":
        job |= {
            "key": paths.rating_key(table.name),
            "sheets": paths.rating_sheets(table.name),
            "folder": rating_folder(table, config),
        }
    return job


def rating_folder(table: TableSpec, config: WorkflowConfig) -> str:
    return str(Path(config.readers.folder) / table.name)


def sheet_job(table: TableSpec, config: WorkflowConfig, paths: Paths) -> dict[str, Any]:
    rows = [row for row in config.rows[table.name] if row.ours]
    runs = [_row_job(row, table, config, paths, {}) for row in rows]
    return {
        "runs": [{key: run[key] for key in ("data", "source", "outcomes")} for run in runs],
        "questions": list(
            dict.fromkeys(READER_COLUMNS[c].source for c in table.columns if c in READER_COLUMNS)
        ),
        "raters": config.readers.raters,
        "texts": config.readers.texts,
        "seed": config.seed,
    }


def job_inputs(job: Mapping[str, Any]) -> list[str]:
    files = [job.get("key")]
    for run in job["runs"]:
        files += [run["outcomes"], *run.get("metrics", {}).values()]
    return list(dict.fromkeys(filter(None, files)))


def _notes(table: TableSpec, rows: Sequence[tuple[Row, WorkflowConfig]]) -> list[str]:
    """Describe the set-up of each config that fills rows, with its victims if there are more."""
    configs = list({id(config): config for _, config in rows}.values())
    if len(configs) == 1:
        return set_up_notes(table, configs[0])
    notes = []
    for config in configs:
        victims = dict.fromkeys(row.ours.victim for row, own in rows if own is config and row.ours)
        notes.append(f"The rows of {', '.join(victims)}: {' '.join(set_up_notes(table, config))}")
    return notes


def _row_job(
    row: Row,
    table: TableSpec,
    config: WorkflowConfig,
    paths: Paths,
    computed: Mapping[str, str | None],
) -> dict[str, Any]:
    spec = row.ours or row.declared
    job: dict[str, Any] = {
        **spec.model_dump(mode="json", exclude={"paper"}),
        "paper": dict(zip(table.paper_columns, spec.paper, strict=False)),
        "filled": row.ours is not None,
        "source": row.run and run_name(row.run),
        "outcomes": row.run and paths.outcomes(run_name(row.run)),
        "metrics": {},
        "title": attack_title(row, table, config),
    }
    if row.ours is None:
        return job
    elsewhere = {
        "evaluation": paths.evaluation(spec.data, spec.victim),
        "pieces": paths.pieces(spec.victim),
        "replay": row.replay and paths.replay(run_name(row.replay[0]), row.replay[1]),
    }
    task = config.datasets[spec.data].task
    sources = {source_of(column, task) for column in computed.values() if column}
    for source in sorted(filter(None, sources)):
        if path := elsewhere.get(source, row.run and paths.metric(job["source"], source)):
            job["metrics"][source] = path
    return job
