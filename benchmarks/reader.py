"""How far the model that reads labels agrees with people, on IMDB reviews that they rated."""

from pathlib import Path

import harness
import numpy as np
import pandas as pd
import typer

from subvert.metrics.reader import ModelReader
from subvert.reporting.rates import Rate
from subvert.settings.run import Hardware

LABELS, NEUTRAL = ("negative", "positive"), 3


def main(data: Path, model: str = "google/flan-t5-base", reviews: int = 170) -> None:
    """DATA is a folder with ratings/sentiment.parquet: the ratings of Mozes et al. (2021)."""
    rated = pd.read_parquet(data / "ratings/sentiment.parquet")
    rated = rated[rated["review"].isin(rated["review"].drop_duplicates().head(reviews))]
    lean = np.sign(rated["sentiment_ratings"].map(np.mean) - NEUTRAL)
    rated = rated.assign(people=lean.map({-1: LABELS[0], 1: LABELS[1]})).dropna(subset="people")
    reader = ModelReader(ModelReader.Settings(model=model), Hardware())
    reader.labels = LABELS
    rows = [
        {
            "text": text,
            "adversarial_text": text,
            "label": label,
            "context": None,
            "token_start": None,
        }
        for text, label in zip(rated["text"], rated["people"], strict=True)
    ]
    rated["agrees"] = np.array(reader.measure(rows)["value"], bool)
    rated["people_right"] = rated["people"] == rated["label"]
    rated["model_right"] = rated["agrees"] == rated["people_right"]
    groups = rated.groupby(rated["attack"].eq("orig").map({True: "Clean", False: "Attacked"}))
    table = [
        [
            str(name),
            *(
                str(Rate(int(part[key].sum()), len(part)))
                for key in ("agrees", "people_right", "model_right")
            ),
        ]
        for name, part in groups
    ]
    headings = [
        "Reviews",
        "The model agrees with the people",
        "People read the label",
        "The model does",
    ]
    harness.report(model, headings, table, "Texts whose mean rating is neutral are left out.")


if __name__ == "__main__":
    typer.run(main)
