"""Each data set of the paper preset, from a local file that has its hub layout."""

import datasets
import pandas as pd
import pytest
import yaml
from commands import ROOT
from steps import prepared

from subvert.data.layout import Layout
from subvert.errors import InputError
from subvert.tasks.reading import read_corpus
from subvert.workflow.config.experiment import DataSpec

SPECS = yaml.safe_load((ROOT / "workflow/presets/paper.yaml").read_text())["datasets"]
TOKENS = [["to", "New", "York"], ["Anna"]]
JOINED = [" ".join(tokens) for tokens in TOKENS]
TEXTS, POLAR = ["first", "second"], ["positive", "negative"]
SLOTS = [["O", "B-city", "I-city"], ["B-name"]]
WRITTEN_SLOTS = [" ".join(slots) for slots in SLOTS]

# By data set: the hub's columns, and the labels or tags that they stand for.
LAYOUTS = {
    "sst2": ({"text": TEXTS, "label": [1, 0], "label_text": POLAR}, POLAR),
    "ag_news": ({"text": TEXTS, "label": [3, 0]}, ["Sci/Tech", "World"]),
    "imdb": ({"text": TEXTS, "label": [1, 0]}, POLAR),
    "yelp": ({"text": TEXTS, "label": [1, 0]}, POLAR),
    "amazon": ({"label": [1, 0], "title": ["a", "b"], "content": TEXTS}, POLAR),
    "dbpedia": (
        {"label": [13, 0], "title": ["a", "b"], "content": TEXTS},
        ["WrittenWork", "Company"],
    ),
    "mnli": (
        {"premise": ["a", "b"], "hypothesis": TEXTS, "genre": ["x", "y"], "label": [2, 0]},
        ["contradiction", "entailment"],
    ),
    "conll2003": (
        {"tokens": TOKENS, "pos_tags": [[1, 2, 3], [4]], "ner_tags": [[0, 5, 6], [1]]},
        [["O", "B-LOC", "I-LOC"], ["B-PER"]],
    ),
    "ontonotes": (
        {"tokens": TOKENS, "tags": [[0, 7, 8], [4]]},
        [["O", "B-GPE", "I-GPE"], ["B-PERSON"]],
    ),
    "atis": ({"id": [0, 1], "intent": ["a", "b"], "text": JOINED, "slots": WRITTEN_SLOTS}, SLOTS),
    "snips": ({"input": JOINED, "intent": ["a", "b"], "slots": WRITTEN_SLOTS}, SLOTS),
}


@pytest.mark.parametrize("name", SPECS)
@pytest.mark.parametrize("form", ["data.parquet", "data.csv", "data.jsonl"])
def test_a_hub_layout_becomes_the_standard_one(tmp_path, name, form):
    columns, expected = LAYOUTS[name]
    file, frame = tmp_path / form, pd.DataFrame(columns)
    writers = {
        ".parquet": lambda: frame.to_parquet(file),
        ".csv": lambda: frame.to_csv(file, index=False),
        ".jsonl": lambda: frame.to_json(file, orient="records", lines=True),
    }
    writers[file.suffix]()
    for split in ("train", "test"):
        out = tmp_path / f"{split}.parquet"
        prepared(SPECS[name] | {"train": str(file), "test": str(file)}, split, out)
        examples = read_corpus(str(out)).examples
        assert [e.label or list(e.tags) for e in examples] == expected
        assert [e.text for e in examples] == (JOINED if examples[0].tags else TEXTS)


@pytest.mark.parametrize(
    ("name", "split", "revision"),
    [
        ("imdb", "test", None),
        ("mnli", "validation_mismatched", None),
        ("ontonotes", "test", "refs/convert/parquet"),
    ],
)
def test_the_hub_is_asked_for_the_presets_split_and_our_label_names_win(
    monkeypatch, name, split, revision
):
    columns, expected = LAYOUTS[name]
    dataset = datasets.Dataset.from_dict(columns)
    if "label" in columns:
        dataset = dataset.cast_column(
            "label", datasets.ClassLabel(names=["a", "b", "c"][: 1 + max(columns["label"])])
        )
    asked = []
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, **keys: asked.append(keys) or dataset)
    spec = DataSpec.parse(SPECS[name])
    examples = read_corpus(spec.test, spec.test_split, spec).examples
    assert asked == [{"split": split, "revision": revision}]
    assert [e.label or list(e.tags) for e in examples] == expected


def test_a_chosen_column_wins_over_its_namesake_and_must_exist(tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("Text;Body;label\ntitle;review;a\n")
    assert (
        read_corpus(str(file), layout=Layout(columns={"text": "body"})).examples[0].text == "review"
    )
    with pytest.raises(InputError, match="has no column 'content'; it has 'Text', 'Body'"):
        read_corpus(str(file), layout=Layout(columns={"text": "content"}))
