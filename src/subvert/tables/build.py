"""Build one declared table from saved outcomes and metrics."""

from pathlib import Path

from subvert import disk
from subvert.tables.examples import example_table
from subvert.tables.grid import Job
from subvert.tables.latex import latex
from subvert.tables.readers.scores import reader_table
from subvert.tables.render import markdown
from subvert.tables.runs import run_table
from subvert.tables.sheet import save

_BUILDERS = {"runs": run_table, "examples": example_table, "readers": reader_table}


def build_table(spec: Job, parquet: Path, md: Path, tex: Path) -> None:
    """`spec` has a title, a note, column keys, and for each run its names and its files."""
    built = _BUILDERS[spec.get("kind", "runs")](spec)
    save(parquet, built.records, built.sheet, metric_models=built.metric_models)
    for path, text in ((md, markdown(built.sheet)), (tex, latex(built.sheet))):
        disk.write_text(path, text)
