"""All twelve attacks on the same SST-2 rows, with the quality of their texts."""

from pathlib import Path

import harness
import typer

from subvert.attacks.catalogue import ATTACKS
from subvert.metrics.catalogue import metric_settings
from subvert.models.helper_models.names import BERT
from subvert.operations.measure import measure
from subvert.reporting.columns import run_columns
from subvert.reporting.measured import Measured
from subvert.settings.run import Hardware
from subvert.storage import store

SLOW = ("charmer", "pso", "gbda")
SAVED_AS = {"scalpel": "sst2-now", "charmer": "charmer"}
METRICS = ("meaning", "edit_distance", "similarity", "harper")
SHOWN = (
    *("success", "meaning_kept_success", "edit_distance", "similarity", "harper_errors"),
    *("queries", "work", "proxy_passes"),
)


def main(
    data: Path,
    rows: int = 100,
    slow_rows: int = 40,
    precision: str = "auto",
    reuse: bool = False,
) -> None:
    """DATA is a folder with sst2/{train,test}.parquet.

    Charmer, PSO and GBDA get the first --slow-rows.
    --reuse takes the outcomes that this script, speed.py or strength.py has saved.
    """
    table = []
    for name in (name for name in ATTACKS.ours if name != "exhaustive"):  # strength.py has it
        folder = f"{name}-sst2-{precision}"
        names = (folder, SAVED_AS.get(name, f"{name}-now"))
        saved = [f for f in names if (harness.OUT / f / "outcomes.parquet").exists()]
        if reuse and saved:
            folder = saved[0]
        else:
            flags: list[object] = [
                "--limit",
                slow_rows if name in SLOW else rows,
                "--precision",
                precision,
            ]
            if name == "tpgd":
                train = data / "sst2/train.parquet"
                flags += ["--proxy", harness.trained("bert-sst2", BERT, train, 2000)]
            test = data / "sst2/test.parquet"
            harness.attack(folder, harness.SST2_VICTIM, test, "--attack", name, *flags)
        headings, cells = measured_cells(harness.OUT / folder)
        table.append([name, *cells])
    harness.report("Twelve attacks on SST-2", ["Attack", *headings], table)


def measured_cells(folder: Path) -> tuple[list[str], list[str]]:
    outcomes = folder / "outcomes.parquet"
    paths = {metric: folder / "metrics" / f"{metric}.parquet" for metric in METRICS}
    for metric, path in paths.items():
        measure(metric, metric_settings(metric, {}), outcomes, path, Hardware())
    run, stamp = Measured.read(outcomes, paths), store.read_metadata(outcomes, "outcomes")
    (about,) = stamp["attacks"].values()
    cells = {cell.heading: cell.text for cell in (run_columns()[key](run) for key in SHOWN)}
    cells["Seconds a row"] = f"{about['seconds'] / len(run.outcomes):.2f}"
    cells["Search"] = stamp["hardware"]["precision"]
    return list(cells), list(cells.values())


if __name__ == "__main__":
    typer.run(main)
