"""Metrics, rates and tables."""

import math

import pandas as pd
import pytest
import torch
import transformers as hf
from seqeval.metrics import f1_score

from subvert.metrics.similarity import SentenceSimilarity
from subvert.models.hardware.runtime import Runtime
from subvert.models.helper_models.language_model import LanguageModel
from subvert.records import Example
from subvert.reporting import rates
from subvert.reporting.columns import run_columns
from subvert.reporting.markdown import markdown
from subvert.reporting.measured import Measured
from subvert.reporting.sheet import Sheet
from subvert.settings.run import Hardware
from subvert.tasks.tagging.entity_counts import entity_counts, merged_text
from subvert.workflow.tables.latex import latex


def outcomes(**counts):
    statuses = [status for status, count in counts.items() for _ in range(count)]
    return pd.DataFrame(
        {
            "status": ["skipped" if status == "unlabelled" else status for status in statuses],
            "label": [None if status == "unlabelled" else "a" for status in statuses],
            "prediction": ["b" if status == "already_wrong" else "a" for status in statuses],
            "queries": range(len(statuses)),
        }
    )


def test_denominators():
    table = outcomes(already_wrong=2, success=6, failed=2, unlabelled=1)
    assert str(rates.clean_accuracy(table)) == "80.0% (8/10) [49.0, 94.3]"
    assert rates.accuracy_under_attack(table) == rates.Rate(2, 10)
    assert rates.success_rate(table) == rates.Rate(6, 8)


def test_errors_and_skips_are_neither_successes_nor_still_right():
    table = outcomes(success=1, failed=1, error=1, skipped=1)
    assert rates.success_rate(table) == rates.accuracy_under_attack(table) == rates.Rate(1, 4)


def test_undefined_figures_are_null():
    run = Measured(outcomes(already_wrong=1), {"edit_distance": pd.DataFrame({"value": []})})
    for column in ("success", "queries", "edit_distance"):
        cell = run_columns()[column](run)
        assert cell.text.startswith("n/a")
        assert cell.numbers[""] is None


def test_a_column_is_named_for_its_model():
    values = {"similarity": pd.DataFrame({"value": [0.5]})}
    run = Measured(outcomes(), values, {"similarity": "org/all-MiniLM-L6-v2"})
    assert run_columns()["similarity"](run).heading == "MiniLM similarity"


def test_cells_stay_text():
    sheet = Sheet("T", ["a", "b"], [["x|y\n<b>[l](u)", r"50% \input{f}_"]], 1, [])
    assert r"| x\|y \<b\>[l\](u) | 50% \\input{f}\_ |" in markdown(sheet)
    assert r"& 50\% \textbackslash{}input\{f\}\_ \\" in latex(sheet)


def test_similarity_is_the_cosine_of_mean_states(zoo):
    folder, texts = zoo.base("bert"), ["The soup is quite lovely", "awful"]
    tokenizer, network = (
        hf.AutoTokenizer.from_pretrained(folder),
        hf.AutoModel.from_pretrained(folder),
    )
    means = [network(**tokenizer(t, return_tensors="pt"))[0][0].mean(0) for t in texts]
    rows = [{"text": texts[0], "adversarial_text": text} for text in texts]
    expected = [1, torch.cosine_similarity(*means, dim=0).item()]
    metric = SentenceSimilarity(SentenceSimilarity.Settings(model=folder), Hardware())
    assert metric.measure(rows) == pytest.approx(expected, abs=1e-5)


def test_perplexity_is_that_of_transformers_and_safe_on_any_length(zoo):
    folder, runtime = zoo.language_model(), Runtime.choose()
    ids = hf.AutoTokenizer.from_pretrained(folder)("The soup is", return_tensors="pt").input_ids
    loss = hf.AutoModelForCausalLM.from_pretrained(folder)(ids[:, :-1], labels=ids[:, :-1]).loss
    model = LanguageModel(folder, runtime)
    usual, single, long, empty = (
        next(runtime.scheduler().run([model.perplexity(text)]))
        for text in ("The soup is", "a", "the soup " * 200, "")
    )
    assert usual == pytest.approx(math.exp(loss.item()), rel=1e-4)
    assert min(single, long) > 1
    assert empty is None


def success(token, *edits):
    spans = [dict(zip(("start", "end", "replacement"), edit, strict=True)) for edit in edits]
    return {"row": 0, "token_start": token, "token_end": token + 1, "edits": spans}


def test_a_tokens_own_entity_wins_when_edits_merge():
    example = Example(0, "Anna left Oslo", tokens=("Anna", "left", "Oslo"))
    successes = [success(0, (4, 4, "x"), (11, 12, "z")), success(2, (10, 11, "0"), (6, 7, "3"))]
    assert merged_text(example, successes) == "Annax l3ft 0slo"


def test_entity_f1_agrees_with_seqeval(zoo):
    tokens = ("Anna", "left", "Oslo")
    gold = [("B-PER", "O", "B-LOC"), ("O", "O", "O")]
    examples = [Example(i, " ".join(tokens), tokens=tokens, tags=t) for i, t in enumerate(gold)]
    attacked = [success(2, (10, 14, "."))]
    counts = entity_counts(zoo.load("bert", "tagging"), examples, attacked).to_pandas()
    right, lost = ["B-PER", "O", "B-LOC"], ["B-PER", "O", "O"]
    truth = [list(tags) for tags in gold]
    assert rates.entity_f1(counts, "clean") == pytest.approx(f1_score(truth, [right, right]))
    assert rates.entity_f1(counts, "attacked") == pytest.approx(f1_score(truth, [lost, right]))
