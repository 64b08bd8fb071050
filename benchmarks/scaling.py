"""How scalpel's cost grows with the count of rows and the length of the texts."""

from pathlib import Path

import harness
import pandas as pd
import typer

WORDS = (20, 60, 200)


def main(data: Path, rows: int = 200, long_rows: int = 10, precision: str = "auto") -> None:
    """DATA is a folder with sst2/train.parquet and imdb/test.parquet."""
    sst2 = data / "sst2/train.parquet"  # the test split has too few rows
    runs = {f"SST-2, {count} rows": (sst2, "--limit", count) for count in (rows, 10 * rows)}
    reviews = pd.read_parquet(data / "imdb/test.parquet")
    reviews = reviews.assign(words=reviews["text"].str.split())
    reviews = reviews[reviews["words"].str.len() >= max(WORDS)].sample(long_rows, random_state=0)
    harness.OUT.mkdir(parents=True, exist_ok=True)
    for count in WORDS:
        path = harness.OUT / f"imdb-{count}.parquet"
        cut = reviews.assign(text=reviews["words"].str[:count].str.join(" "))
        cut[["text", "label"]].to_parquet(path)
        runs[f"IMDB, first {count} words"] = (path,)
    table = []
    for name, arguments in runs.items():
        result = harness.attack(
            "scaling", harness.SST2_VICTIM, *arguments, "--precision", precision
        )
        table.append([name, *result.cells(), f"{result.seconds / len(result.attacked):.2f}"])
    harness.report("Scaling", ["Rows", *harness.HEADINGS, "Seconds a target"], table)


if __name__ == "__main__":
    typer.run(main)
