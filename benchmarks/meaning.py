"""The meaning check against people's ratings, and against model-labelled outcomes.

The rated pairs are split by their original text, and two thirds of the originals were for tuning.
meaning_labels.jsonl names each sentence by its split and row, and holds only the edits, since SST-2
is not ours to pass on. A label says whether a reader, seeing through typos, would take the edited
text to say what the original says. The check was tuned on the outcomes marked `tuning` alone.
"""

from hashlib import sha256
from pathlib import Path

import harness
import pandas as pd
from rapidfuzz.distance import Levenshtein

import subvert
from subvert.lexicon.language import is_known
from subvert.meaning.settings import MeaningSettings
from subvert.records import Edit
from subvert.reporting.rates import Rate
from subvert.text import apply_edits, words_of

LABELS = Path(__file__).with_name("meaning_labels.jsonl")
CHARACTER_ATTACKS = ("scalpel", "charmer", "cwba", "deepwordbug", "zeroe")
USUAL = MeaningSettings()


def model_labelled(data: Path) -> pd.DataFrame:
    rows = pd.read_json(LABELS, lines=True)
    texts = {s: pd.read_parquet(data / f"sst2/{s}.parquet")["text"] for s in ("train", "test")}
    rows["text"] = [texts[s][row] for s, row in zip(rows["split"], rows["row"], strict=True)]
    rows["adversarial_text"] = [
        apply_edits(text, [Edit(*edit) for edit in edits])
        for text, edits in zip(rows["text"], rows["edits"], strict=True)
    ]
    return rows.assign(is_typo=rows["attack"].isin(CHARACTER_ATTACKS))


def rated_by_people(data: Path) -> pd.DataFrame:
    rows = pd.read_parquet(data / "ratings/meaning.parquet")
    pairs = zip(rows["text"], rows["adversarial_text"], strict=True)
    return rows.assign(
        kept=rows["verdict"] == "kept",
        tuning=[int(sha256(text.encode()).hexdigest(), 16) % 3 > 0 for text in rows["text"]],
        is_typo=[not swaps_a_word(*pair) for pair in pairs],
        agreed=(rows["rater_1"] == "kept") == (rows["rater_2"] == "kept"),
    )


def swaps_a_word(text: str, edited: str) -> bool:
    """The file names no attack. A swap brings in a real word, and more than one new letter."""
    gained = set(words_of(edited)) - set(words_of(text))
    before, after = ("".join(words_of(each)) for each in (text, edited))
    is_plain = set(after) <= set(before) or (set(after) - set(before)) <= set(map(chr, range(128)))
    return (
        is_plain
        and Levenshtein.distance(before, after) > 1
        and (not gained or any(map(is_known, gained)))
    )


def main(
    data: Path,
    tuning: bool = False,
    model: str = USUAL.model,
    min_entailment: float = USUAL.min_entailment,
) -> None:
    """DATA is a folder with sst2/{train,test}.parquet and, perhaps, ratings/meaning.parquet."""
    sets = {"model-labelled": model_labelled(data)}
    if (data / "ratings/meaning.parquet").exists():
        sets["rated by people"] = rated_by_people(data)
    table = []
    for name, everything in sets.items():
        rows = everything[everything["tuning"] == tuning]
        settings = {"model": model, "min_entailment": min_entailment}
        rows = rows.assign(
            passed=subvert.meaning_kept(rows["text"], rows["adversarial_text"], **settings)
        )
        groups = {"all": rows, "typos": rows[rows["is_typo"]], "swaps": rows[~rows["is_typo"]]}
        for kind, own in groups.items():
            right = int((own["passed"] & own["kept"]).sum())
            rates = [Rate(right, int(own[column].sum())) for column in ("passed", "kept")]
            rates.append(Rate(int((own["passed"] == own["kept"]).sum()), len(own)))
            raters = Rate(int(own["agreed"].sum()), len(own)) if "agreed" in own else "n/a"
            table.append([f"{name}: {kind}", *map(str, [*rates, raters])])
    headings = ["Pairs", "Precision of kept", "Recall of kept", "Agreement", "Of two raters"]
    harness.report("The meaning check", headings, table)
