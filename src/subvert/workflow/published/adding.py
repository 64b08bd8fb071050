"""Add a workflow's finished runs to the published records, without the data's texts."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import subvert
from subvert.errors import InputError, listing
from subvert.storage import store
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.plan import WorkflowPlan
from subvert.workflow.published.folder import Published
from subvert.workflow.row_digests import write_digests
from subvert.workflow.steps.data import read_test, read_train
from subvert.workflow.tables.examples import drawn_examples
from subvert.workflow.tables.jobs import job_inputs

_TEXTS = ("text", "adversarial_text", "context")


def files_to_publish(plan: WorkflowPlan) -> list[str]:
    jobs = (plan.table(name) | {"key": None} for name in plan.tables)
    return list(dict.fromkeys(file for job in jobs for file in job_inputs(job)))


def check_whole_blocks(config: WorkflowConfig) -> None:
    """Refuse a config that would replace only some of a table's published rows on one victim.

    It trains its victims anew, so its rows and the others would not have met the same weights.
    """
    published, left_out = Published(Path(config.published)), []
    for part in [] if published.is_empty else published.parts():
        for table, rows in config.rows.items():
            filled = [row.declared for row in rows if row.ours]
            blocks = {(spec.data, spec.victim) for spec in filled}
            left_out += [
                row.name
                for row in part.config.rows.get(table, ())
                if row.ours and row.declared not in filled
                if (row.declared.data, row.declared.victim) in blocks
            ]
    if left_out:
        raise InputError(
            f"This config leaves out the published {listing(dict.fromkeys(left_out))}. A table's "
            "rows on one victim are published together. Add those to `only`, or name in `tables` "
            "just the tables to replace."
        )


def publish(values: Mapping[str, Any]) -> None:
    """Add a part to the published results. `values` is its config as it was given."""
    plan = WorkflowPlan.from_config(values)
    check_whole_blocks(plan.config)
    published = Published(Path(plan.config.published))
    part, commit, quoted = published.next_part(), current_commit(), _quoted_rows(plan)
    for file in files_to_publish(plan):
        copy = Path(part.records.results, Path(file).relative_to(plan.paths.results))
        about = store.read_stamp(pq.read_schema(file)) | {"commit": commit}
        table = _without_texts(store.read_table(Path(file), about["kind"]), quoted.get(file, set()))
        store.write_table(copy, table, about["kind"], about)
    _write_digests(plan, published)
    frozen = {key: value for key, value in values.items() if key != "progress"}
    frozen |= {"standalone": True, "results": "results/rerun", "published": part.folder.as_posix()}
    part.write_config(frozen | {"only": sorted({row.name for row in plan.config.filled_rows})})
    published.build_tables()


def _write_digests(plan: WorkflowPlan, published: Published) -> None:
    """List the rows of each data set, unless such a list is what chose them."""
    for name in plan.data_in_use():
        if not (spec := plan.config.datasets[name]).digests:
            for split, read in (("train", read_train), ("test", read_test)):
                write_digests(read(spec), published.digests(name, split))


def current_commit() -> str:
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
