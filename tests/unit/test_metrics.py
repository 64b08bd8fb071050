"""USE, the two grammar checkers, and the worst case over attacks."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pandas as pd
import pytest

from subvert import store
from subvert.errors import InputError
from subvert.metrics.measure import check_metric, write_metric
from subvert.records import Cost, Outcome, Status, Target
from subvert.settings.metrics import HARPER
from subvert.settings.run import Hardware
from subvert.tables.columns import COLUMNS
from subvert.tables.measured import Measured


def measured(folder, metric, model, *pairs):
    outcomes = [
        Outcome(Target(row, before, "a"), "x", Status.SUCCESS, None, "a", after)
        for row, (before, after) in enumerate(pairs)
    ]
    store.write_table(folder / "outcomes.parquet", store.outcome_table(outcomes), "outcomes")
    write_metric(metric, model, folder / "outcomes.parquet", folder / "metric.parquet", Hardware())
    return Measured.read(folder / "outcomes.parquet", {metric: folder / "metric.parquet"})


def test_use_is_the_cosine_of_a_saved_models_vectors(zoo, tmp_path):
    run = measured(tmp_path, "use", zoo.saved_model(), ("aa", "aaaa"), ("aa", "ae"), ("a", "e"))
    assert run.metrics["use"]["value"].tolist() == pytest.approx([1, 0.5**0.5, 0])
    assert COLUMNS["use_similarity"](run).heading == "USE similarity (vowels)"


@pytest.mark.parametrize("attack", ["tpgd", "textfooler", "bae"])
def test_use_can_be_an_attacks_gate(zoo, attack):
    victim, proxy = zoo.load("bert", "text"), zoo.load("bert", "text", seed=1)
    window = {} if attack == "tpgd" else {"window": 3}
    campaign = zoo.campaign(
        attack, victim, "text", proxy, encoder=zoo.saved_model(), min_similarity=0.9, **window
    )
    outcomes = list(campaign.run(zoo.targets("text", 8)))
    assert {o.status for o in outcomes} <= {Status.SUCCESS, Status.FAILED}
    assert "Universal Sentence Encoder" not in str(campaign.describe()["caveats"])
    assert sum(o.cost.proxy_passes for o in outcomes) > 0


@pytest.mark.parametrize("content", [None, b"not a model"])
def test_a_folder_without_use_is_refused(tmp_path, content):
    if content:
        (tmp_path / "saved_model.pb").write_bytes(content)
    with pytest.raises(InputError, match="name its unpacked folder"):
        check_metric("use", str(tmp_path), Hardware())


@pytest.fixture
def languagetool():
    """A server that follows LanguageTool's HTTP API, and finds fault with each `zz`."""
    checked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply("/lt/v2/languages", [{"name": "English", "code": "en", "longCode": "en-US"}])

        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            (text,) = form["text"]
            checked.append((text, *form["language"]))
            match = {
                **{"message": "Typo", "offset": 0, "length": 2, "replacements": []},
                "context": {"text": text, "offset": 0, "length": 2},
                "rule": {"id": "R", "issueType": "misspelling", "category": {"id": "TYPOS"}},
            }
            self.reply("/lt/v2/check", {"matches": [match] * text.count("zz")})

        def reply(self, path, body):
            self.send_response(200 if self.path == path else 404)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode() if self.path == path else b"Not found")

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", checked
        server.shutdown()


@pytest.mark.parametrize("path", ["/lt", "/lt/", "/lt/v2/"])
def test_languagetool_checks_each_distinct_text_once(languagetool, tmp_path, path):
    url, checked = languagetool
    run = measured(tmp_path, "languagetool", url + path, ("a zz", "zz & zz zz"), ("a zz", "é"))
    assert run.metrics["languagetool"]["value"].tolist() == [2, -1]
    assert sorted(checked) == [("a zz", "en-US"), ("zz & zz zz", "en-US"), ("é", "en-US")]


def test_a_server_that_is_not_languagetool_is_named(languagetool):
    with pytest.raises(InputError, match=r"Check metrics\.languagetool"):
        check_metric("languagetool", languagetool[0] + "/other", Hardware())


@pytest.mark.parametrize(
    ("metric", "model", "remedy"),
    [("languagetool", "local", "Java 17"), ("harper", HARPER, "Node.js")],
)
def test_a_missing_program_is_named(monkeypatch, tmp_path, metric, model, remedy):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SUBVERT_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=remedy):
        check_metric(metric, model, Hardware())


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
        key: COLUMNS[key](worst).numbers["_count"]
        for key in ("accuracy_under_attack", "success", "meaning_kept_success")
    }
    assert counts == {"accuracy_under_attack": 1, "success": 3, "meaning_kept_success": 2}
