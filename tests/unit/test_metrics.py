"""USE, the two grammar checkers, and the worst case over attacks."""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from saved import outcome, save_outcomes
from stub_server import serving

from subvert.errors import InputError
from subvert.metrics.catalogue import metric_settings
from subvert.metrics.harper import HARPER
from subvert.models.hardware.runtime import Runtime
from subvert.models.helper_models import universal_encoder
from subvert.models.helper_models.label_reader import LabelReader
from subvert.operations.measure import check_metric, measure
from subvert.records import Cost, Outcome, Status, Target
from subvert.reporting.columns import run_columns
from subvert.reporting.measured import Measured
from subvert.settings.run import Hardware
from subvert.storage import store


def check(metric, model):
    check_metric(metric, metric_settings(metric, {metric: model}), Hardware())


def measured(folder, metric, model, *pairs):
    outcomes = [outcome(row, *pair, "a", "success", attack="x") for row, pair in enumerate(pairs)]
    save_outcomes(folder / "outcomes.parquet", outcomes)
    settings = metric_settings(metric, {metric: model})
    measure(metric, settings, folder / "outcomes.parquet", folder / "metric.parquet", Hardware())
    return Measured.read(folder / "outcomes.parquet", {metric: folder / "metric.parquet"})


@pytest.mark.exhaustive
def test_use_is_the_cosine_of_a_saved_models_vectors(zoo, tmp_path):
    run = measured(tmp_path, "use", zoo.saved_model(), ("aa", "aaaa"), ("aa", "ae"), ("a", "e"))
    assert run.metrics["use"]["value"].tolist() == pytest.approx([1, 0.5**0.5, 0])
    assert run_columns()["use_similarity"](run).heading == "USE similarity (vowels)"


@pytest.mark.exhaustive
@pytest.mark.parametrize("attack", ["tpgd", "textfooler", "bae"])
def test_use_can_be_an_attacks_gate(zoo, attack):
    victim, proxy = zoo.load("bert", "text"), zoo.load("bert", "text", seed=1)
    window = {} if attack == "tpgd" else {"window": 3}
    prepared_attack = zoo.prepared_attack(
        attack, victim, "text", proxy, encoder=zoo.saved_model(), min_similarity=0.9, **window
    )
    outcomes = list(prepared_attack.run(zoo.targets("text", 8)))
    assert {o.status for o in outcomes} <= {Status.SUCCESS, Status.FAILED}
    assert "Universal Sentence Encoder" not in str(prepared_attack.describe().caveats)
    assert sum(o.cost.proxy_passes for o in outcomes) > 0


@pytest.mark.exhaustive
@pytest.mark.parametrize("content", [None, b"not a model"])
def test_a_folder_without_use_is_refused(tmp_path, content):
    if content:
        (tmp_path / "saved_model.pb").write_bytes(content)
    with pytest.raises(InputError, match="name its unpacked folder"):
        check("use", str(tmp_path))


@pytest.mark.exhaustive
def test_use_is_downloaded_once_into_a_folder_that_nodes_can_share(zoo, monkeypatch, tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "use", "gztar", zoo.saved_model()))
    monkeypatch.setenv("TFHUB_CACHE_DIR", "")
    monkeypatch.setenv("SUBVERT_CACHE", str(tmp_path / "cache"))
    with serving({"/use/4?tf-hub-format=compressed": archive.read_bytes()}) as server:
        monkeypatch.setattr(universal_encoder, "VERSION_4", server.url + "/use/4")
        check("use", "use")
        assert len(list(tmp_path.glob("cache/**/saved_model.pb"))) == 1
        server.files.clear()  # as on a node with no network
        check("use", "use")
        assert len(server.asked) == 1
        monkeypatch.setenv("TFHUB_CACHE_DIR", str(tmp_path / "empty"))
        with pytest.raises(InputError, match=r"(?s)into \S+empty.*Set TFHUB_CACHE_DIR"):
            check("use", "use")


@pytest.mark.exhaustive
def test_triton_loads_after_use(zoo):
    """TensorFlow 2.20 and 2.21 end the process here, unless triton came before them."""
    pytest.importorskip("triton")
    code = "from subvert.models.helper_models.universal_encoder import *; import sys\n"
    code += "UniversalEncoder(sys.argv[1]); assert 'torch' not in sys.modules; import triton"
    subprocess.run([sys.executable, "-c", code, zoo.saved_model()], check=True)


@pytest.fixture
def languagetool():
    with serving(prefix="/lt") as server:
        yield server.url, server.checked


@pytest.mark.exhaustive
@pytest.mark.parametrize("path", ["/lt", "/lt/", "/lt/v2/"])
def test_languagetool_checks_each_distinct_text_once(languagetool, tmp_path, path):
    url, checked = languagetool
    run = measured(tmp_path, "languagetool", url + path, ("a zz", "zz & zz zz"), ("a zz", "é"))
    assert run.metrics["languagetool"]["value"].tolist() == [2, -1]
    assert sorted(checked) == [("a zz", "en-US"), ("zz & zz zz", "en-US"), ("é", "en-US")]


@pytest.mark.exhaustive
def test_a_server_that_is_not_languagetool_is_named(languagetool):
    with pytest.raises(InputError, match=r"Check metrics\.languagetool"):
        check("languagetool", languagetool[0] + "/other")


@pytest.mark.parametrize(
    ("metric", "model", "remedy"),
    [
        pytest.param("languagetool", "local", "Java 17", marks=pytest.mark.exhaustive),
        ("harper", HARPER, "Node.js"),
    ],
)
def test_a_missing_program_is_named(monkeypatch, tmp_path, metric, model, remedy):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SUBVERT_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=remedy):
        check(metric, model)


def test_an_old_node_is_named(monkeypatch, tmp_path):
    (tmp_path / "node").write_text("#!/bin/sh\necho v18.19.0\n")
    (tmp_path / "node").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"Node\.js 20 or later, and found v18"):
        check("harper", HARPER)


@pytest.mark.exhaustive
@pytest.mark.hub
@pytest.mark.skipif(not shutil.which("npm"), reason="Harper needs Node.js")
def test_harper_counts_new_errors(tmp_path):
    clean = "This is an apple, and it is lovely."
    pairs = [(clean, "This is a apple, and it is lovly."), (clean, clean.replace("lovely", "ripe"))]
    assert measured(tmp_path, "harper", HARPER, *pairs).metrics["harper"]["value"].tolist() == [
        2,
        0,
    ]


def test_a_target_is_robust_only_if_every_attack_fails():
    failed, success, error = Status.FAILED, Status.SUCCESS, Status.ERROR
    statuses = [
        (failed, failed),
        (failed, success),
        (error, failed),
        (error, success),
        (success,) * 2,
    ]
    outcomes = [
        Outcome(
            Target(row, "text", "a"), attack, status, prediction="a", cost=Cost(queries=2),
            edit_distance={"x": 1, "y": 5}[attack] if status is success else None,
        )
        for row, pair in enumerate(statuses)
        for attack, status in zip("xy", pair, strict=True)
    ]  # fmt: skip
    table = store.outcome_table(outcomes).to_pandas()
    assert Measured(table).worst_case().outcomes["edit_distance"].iloc[-1] == 1

    keys = table[table["status"] == "success"][store.OUTCOME_KEY]
    meaning = pd.DataFrame(keys).assign(value=[0.0, 0.0, 1.0, 1.0])  # x4, y1, y3, y4
    worst = Measured(table, {"meaning": meaning}).worst_case()
    assert worst.outcomes["status"].tolist() == ["failed", "success", "error", "success", "success"]
    assert worst.outcomes["queries"].tolist() == [4] * 5
    counts = {
        key: run_columns()[key](worst).numbers["_count"]
        for key in ("accuracy_under_attack", "success", "meaning_kept_success")
    }
    assert counts == {"accuracy_under_attack": 1, "success": 3, "meaning_kept_success": 2}


def test_lower_case_hides_a_change_of_case_from_a_metric(zoo, tmp_path):
    def change(**settings):
        settings["model"] = zoo.language_model()
        run = measured(tmp_path, "perplexity", settings, ("The soup", "THE SOUP"), ("a", "a"))
        return run.metrics["perplexity"]["value"].fillna(-1).tolist()

    assert change()[0] != 0 == change()[1]
    assert change(lower_case=True, start_token=False) == [0, -1]


@pytest.mark.hub
def test_the_reader_skips_only_answers_that_cannot_be_the_likeliest():
    reader = LabelReader("google/flan-t5-small", Runtime.choose())
    encode = partial(reader._tokenizer, return_tensors="pt")
    answers = [f"the {thing}" for thing in ("red planet", "old dog", "price", "moon", "day")]
    answers += ["the city of Paris", "Tuesday", "a number", "blue", "milk and honey"]
    for question in ("What is the capital of France?", "What is Mars?", "What follows Monday?"):
        written = [encode(answer).input_ids for answer in answers]
        surprises = [
            float(reader._network(**encode(question), labels=ids).loss) * ids.shape[1]
            for ids in written
        ]
        assert reader.choose(question, answers) == surprises.index(min(surprises))


@pytest.mark.hub
def test_a_model_reads_the_label_of_both_texts_and_is_named_as_a_model(tmp_path):
    original, labels = "A wonderful, moving film.", ["negative", "positive"]
    outcomes = [
        outcome(row, original, text, "positive", attack="x")
        for row, text in enumerate(["A wonderful, movng film.", "A dreadful, boring film."])
    ]
    path, out = tmp_path / "outcomes.parquet", tmp_path / "reader.parquet"
    save_outcomes(path, outcomes, labels=labels)
    measure(
        "reader",
        metric_settings("reader", {"reader": "google/flan-t5-small"}),
        path,
        out,
        Hardware(),
    )
    run = Measured.read(path, {"reader": out})
    assert run.metrics["reader"][["original", "value"]].values.tolist() == [[1, 1], [1, 0]]
    cell = run_columns()["model_reader_accuracy"](run)
    assert cell.heading == "Model Flan-T5 small on attacked texts"
    assert cell.text == "50.0% (1/2) [9.5, 90.5]"
