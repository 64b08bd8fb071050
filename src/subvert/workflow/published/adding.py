"""Add a workflow's finished runs to the published records, without the data's texts."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import subvert
from subvert.errors import InputError, listing
from subvert.metrics.catalogue import METRICS
from subvert.settings.base import flattened
from subvert.storage import store
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.config.tables import run_name
from subvert.workflow.plan import WorkflowPlan
from subvert.workflow.published.folder import Published
from subvert.workflow.tables.examples import drawn_examples
from subvert.workflow.tables.jobs import job_inputs, table_job

_TEXTS = ("text", "adversarial_text", "context")
_RECIPES = "recipes"


def files_to_publish(plan: WorkflowPlan) -> list[str]:
    jobs = (plan.table(name) | {"key": None} for name in plan.tables)
    return list(dict.fromkeys(file for job in jobs for file in job_inputs(job)))


def merged(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Merge these runs into the published config, and list each row's recipe.

    `values` is the config as it was given. Earlier pieces stay, if it still describes them.
    """
    config = WorkflowConfig.parse(values)
    published, names = Published(Path(config.published)), {row.name for row in config.filled_rows}
    frozen = {key: value for key, value in values.items() if key != "progress"}
    frozen |= {"standalone": True, "results": "results/rerun", "only": sorted(names)}
    kept = {}
    if published.config_file.exists():
        frozen["only"] = sorted(names | set(published.config().only))
        stored = store.read_table(Path(published.records.file(_RECIPES)), _RECIPES).to_pylist()
        earlier = {row["name"]: json.loads(row["recipe"]) for row in stored}
        kept = {name: earlier[name] for name in frozen["only"] if name not in names}
        _check_merge(kept, WorkflowConfig.parse(frozen), published)
    return frozen, kept | {name: _recipe(name, config) for name in sorted(names)}


def publish(values: Mapping[str, Any]) -> None:
    plan, (frozen, recipes) = WorkflowPlan.from_config(values), merged(values)
    published = Published(Path(plan.config.published))
    commit, quoted = _commit(), _quoted_rows(plan)
    for file in files_to_publish(plan):
        copy = Path(published.records.results, Path(file).relative_to(plan.paths.results))
        about = store.read_stamp(pq.read_schema(file)) | {"commit": commit}
        table = _without_texts(store.read_table(Path(file), about["kind"]), quoted.get(file, set()))
        store.write_table(copy, table, about["kind"], about)
    table = pa.table({"name": list(recipes), "recipe": list(map(json.dumps, recipes.values()))})
    store.write_table(Path(published.records.file(_RECIPES)), table, _RECIPES)
    published.write_config(frozen)
    published.build_tables()


def _check_merge(
    kept: Mapping[str, Mapping[str, Any]], merged: WorkflowConfig, published: Published
) -> None:
    """Refuse a config that no longer describes a kept record, since the notes come from it."""
    stale = [name for name, was in kept.items() if not was.items() <= _recipe(name, merged).items()]
    for table in merged.tables:
        job = table_job(table, merged, published.records)
        rows = (row for row in merged.rows[table.name] if row.ours)
        for row, run in zip(rows, job["runs"], strict=False):
            if row.name in kept and (
                not all(map(os.path.exists, job_inputs({"runs": [run]})))
                or (table.kind == "examples" and drawn_examples(job, run)["text"].isna().any())
            ):
                stale.append(row.name)
    if stale:
        raise InputError(
            f"The config has changed for the published {listing(dict.fromkeys(stale))}. Add them "
            f"to `only` to run them again, or take them out of {published.config_file}."
        )


def _recipe(name: str, config: WorkflowConfig) -> dict[str, Any]:
    """Collect, by dotted key, all that the config says of the rows with this name."""
    rows = [row for row in config.filled_rows if row.name == name]
    specs = [row.ours or row.declared for row in rows]
    models = {m for s in specs for m in (s.victim, s.proxy, s.replay_on, s.replay_from) if m}
    runs = [row.run for row in rows] + [row.replay[0] for row in rows if row.replay]
    data = {spec.data for spec in specs} | {config.recipe(model).data for model in models}
    parts: dict[str, Any] = {"seed": config.seed} if rows else {}
    parts |= {f"metric {name}": config.metric(name).plain() for name in METRICS.ours}
    parts |= {f"data {d}": config.datasets[d].changed(note="").plain() for d in data if d}
    for model in models:
        parts[f"model {model}"] = config.models[model].plain()
        parts[f"recipe {model}"] = config.recipe(model).plain()
    for run in filter(None, [*runs, *map(config.source_run, models)]):
        parts[f"run {run_name(run)}"] = {
            "rows": config.rows_attacked(run),
            "options": config.options(run.victim, run).plain(),
            **{part.attack: config.attack_plan(part).plain() for part in config.parts(run)},
        }
    return json.loads(json.dumps(flattened(parts)))


def _commit() -> str:
    """Name the current commit. A change to the code reruns the jobs, so all come from it."""

    def git(*words: str) -> str:
        done = subprocess.run(
            ["git", *words], cwd=Path(subvert.__file__).parent, capture_output=True, text=True
        )
        return "" if done.returncode else done.stdout.strip()

    if not git("ls-files", "__init__.py"):
        return f"v{subvert.__version__}"
    commit = git("rev-parse", "--short=10", "HEAD")
    return f"{commit}+changes" if git("status", "--porcelain", ".") else commit


def _quoted_rows(plan: WorkflowPlan) -> dict[str, set[int]]:
    """Find, for each file of outcomes, the positions of the examples that a table shows."""
    quoted: dict[str, set[int]] = {}
    for job in (plan.table(name) for name, t in plan.tables.items() if t.kind == "examples"):
        for run in (run for run in job["runs"] if run["outcomes"]):
            quoted.setdefault(run["outcomes"], set()).update(drawn_examples(job, run).index)
    return quoted


def _without_texts(table: pa.Table, kept: set[int]) -> pa.Table:
    """Blank the texts. The edits stay, so that whoever has the data can make each text again."""
    is_kept = pa.array([position in kept for position in range(len(table))], pa.bool_())
    for name in (name for name in _TEXTS if name in table.column_names):
        blanked = pc.if_else(is_kept, table[name], pa.scalar(None, table[name].type))
        table = table.set_column(table.column_names.index(name), name, blanked)
    return table
