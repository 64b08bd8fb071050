"""Build one declared table from saved outcomes and metrics."""

from pathlib import Path

from subvert.reporting.markdown import markdown
from subvert.reporting.sheet import save
from subvert.storage import disk
from subvert.workflow.human_eval.scores import reader_table
from subvert.workflow.tables.examples import example_table
from subvert.workflow.tables.grid import TableJob
from subvert.workflow.tables.latex import latex
from subvert.workflow.tables.runs import run_table

_BUILDERS = {"runs": run_table, "examples": example_table, "readers": reader_table}


def build_table(spec: TableJob, parquet: Path, md: Path, tex: Path) -> None:
    """Write a table as Parquet, Markdown and LaTeX. `spec` comes from `table_job`."""
    built = _BUILDERS[spec.get("kind", "runs")](spec)
    save(parquet, built.records, built.sheet, metric_models=built.metric_models)
    for path, text in ((md, markdown(built.sheet)), (tex, latex(built.sheet))):
        disk.write_text(path, text)
