"""Build one HTML page of all tables and figures, which needs no other file and no script."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from subvert import __version__
from subvert.reporting.sheet import NOT_RUN, load
from subvert.storage import disk, store

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("subvert.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def build_report(tables: Sequence[Path], out: Path) -> None:
    """Write the page from the tables' Parquet files. A figure's file has its PNG beside it."""
    sections: list[dict[str, Any]] = []
    for path in tables:
        is_figure = store.read_metadata(path, "table").get("figure")
        image = b64encode(path.with_suffix(".png").read_bytes()).decode() if is_figure else None
        sections.append({"name": path.stem, "sheet": load(path), "image": image})
    label = next((section["sheet"].label for section in sections if section["sheet"].label), "")
    page = TEMPLATES.get_template("tables.html").render(
        sections=sections, label=label, version=__version__, not_run=NOT_RUN
    )
    disk.write_text(out, page)
