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

_Origin = tuple[WorkflowConfig, Paths]  # a config, and where its results lie


def table_job(
    table: TableSpec, config: WorkflowConfig, paths: Paths, earlier: Sequence[_Origin] = ()
) -> dict[str, Any]:
    """Plan a table. The `earlier` parts of published results fill rows that this one does not."""
    declared, computed = [row.declared for row in config.rows[table.name]], config.columns(table)
    unfilled, shown, notes = declared, [], []
    for source, folder in [(config, paths), *earlier]:
        rows = [row for row in source.rows[table.name] if row.ours and row.declared in unfilled]
        filled = [row.declared for row in rows]
        unfilled = [spec for spec in unfilled if spec not in filled]
        shown += [(row, source, folder) for row in rows]
        notes += [(rows, set_up_notes(table, source, rows))] if rows else []
    shown.sort(key=lambda entry: (_further_seed(*entry[:2]), declared.index(entry[0].declared)))
    shown += [(Row(spec), config, paths) for spec in unfilled if spec.paper]
    job = {
        **table.model_dump(
            mode="json",
            include={"title", "note", "kind", "test_against", "hidden", "same_rows", "main"},
        ),
        "label": config.label if table.papers_names else "",
        "set_up": _joined(notes) if notes else set_up_notes(table, config, []),
        "columns": table.columns,
        "computed": computed,
        "runs": [_row_job(row, table, source, folder, computed) for row, source, folder in shown],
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


def _further_seed(row: Row, config: WorkflowConfig) -> int:
    """Number the row's seed: 0 for the config's `seed`, and from 1 for its `more_seeds`."""
    return [config.seed, *config.more_seeds].index(config.seed_of(row.name.split("/")[1]))


def _joined(notes: Sequence[tuple[list[Row], list[str]]]) -> list[str]:
    """Join the notes of the configs that fill rows. If there are several, name their victims."""
    if len(notes) == 1:
        return notes[0][1]
    return [
        f"The rows of {', '.join(dict.fromkeys(row.ours.victim for row in rows if row.ours))}: "
        + " ".join(paragraphs)
        for rows, paragraphs in notes
    ]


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
