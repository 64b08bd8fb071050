"""Every code block of the README and the manual, as it is written, with tiny models."""

import json
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
import transformers as hf
import yaml
from commands import ROOT, snakemake
from heads import with_head
from hub_names import link_tiny_models
from manual import PAGES, blocks, commands
from snakemake.utils import update_config
from toy_files import write_rows

from subvert.workflow.plan import WorkflowPlan

DEFAULT = (ROOT / "config.yaml").read_text()
RUN_BY_ITS_OWN_TEST = "own-attack.md"
# They plan the paper preset, start Harper, and repeat the README's commands at greater length.
SLOW_COMMANDS = {"cluster.md", "outcomes.md", "taggers.md", "training.md", "tutorial.md"}
RECIPE = "# serve.py"
VERDICTS = {0: "pass", 1: "regression", 3: "inconclusive"}


def pages_with(language, slow=()):
    pages = [p for p in PAGES if blocks(p, language) and p.name != RUN_BY_ITS_OWN_TEST]
    marks = dict.fromkeys(slow, pytest.mark.exhaustive)
    cases = [pytest.param(page, id=page.name, marks=marks.get(page.name, ())) for page in pages]
    return pytest.mark.parametrize("page", cases)


@pytest.fixture
def project(zoo, tmp_path, monkeypatch):
    """A folder in which each model's name is a tiny one's, which transformers tries first."""
    models = {name: zoo.trained("bert", "text", n) for n, name in enumerate(["MODEL", "CANDIDATE"])}
    link_tiny_models(zoo, tmp_path / "project", **models)
    monkeypatch.chdir(tmp_path / "project")
    for name, rows, seed in (("train", 12, 0), ("test", 4, 1), ("reviews", 4, 2)):
        write_rows(tmp_path / f"project/{name}.csv", "text", rows, seed)
    (films,) = blocks(ROOT / "docs/tutorial.md", "csv")
    (tmp_path / "project/films.csv").write_text(films)
    return tmp_path / "project"


def test_no_block_is_of_a_kind_that_nothing_runs():
    for page in PAGES:
        if page.name != RUN_BY_ITS_OWN_TEST:
            assert blocks(page, r"\w+") == blocks(page, "sh|python|yaml|csv|text")
            assert len(blocks(page, "csv")) == (page.name == "tutorial.md")
            assert page.read_text("utf-8").count("```") == 2 * len(blocks(page, r"\w+"))
            assert {words[0] for words in commands(page)} <= {"subvert", "snakemake", "make"}


@pytest.mark.hub  # for Harper
@pages_with("sh", SLOW_COMMANDS)
def test_commands(page, project, subvert):
    for block in blocks(page, "csv"):
        (project / "films.csv").write_text(block)
    for program, *words in commands(page):
        if program == "subvert":
            code, printed, error = subvert(*unredirected(words))
            if words[0] == "gate":  # the next test holds each to a known verdict
                assert code in VERDICTS and f"gate: {VERDICTS[code]}" in printed, error
            else:
                assert code == 0, error
            assert printed and "Traceback" not in error
        elif program == "make":  # `make test` would call itself
            subprocess.run(["make", "--dry-run", *words], cwd=ROOT, check=True)
        elif "--configfile" in words:  # test_papers.py runs the others
            plan_preset(project, words)


GATES = [words[1:] for page in PAGES for words in commands(page) if words[1:2] == ["gate"]]
GATES = [words for words in GATES if "films.csv" not in words]  # no tiny model knows its words


@pytest.mark.parametrize(
    "words",
    [pytest.param(w, marks=[pytest.mark.exhaustive] * ("--defence" in w)) for w in GATES],
    ids=" ".join,
)
def test_each_gate_passes_the_sound_model_and_fails_a_wrong_one(words, project, subvert, zoo):
    write_rows(project / words[2], "text", 10)  # enough to clear a floor of 0.7
    wrong = with_head(zoo, {"negative": (0, 0), "positive": (-1, 0)}, folder=project / "wrong")
    flags = [*unredirected(words)[2:], "--tolerance", "0.25"]  # which ten rows can rule out
    if not {"--attack", "--defence"} & set(flags):  # a short search treats equal models equally
        flags += ["--set", "scalpel.first_tries=3", "--set", "scalpel.alphabet=x"]
    # Behind a defence it is another model, which may lose a target that ten rows cannot excuse.
    sound = (0, 3) if "--defence" in flags else (0,)
    for candidate, expected in (("MODEL", sound), (wrong, (1,))):
        code, printed, error = subvert("gate", candidate, *flags)
        assert code in expected and f"gate: {VERDICTS[code]}" in printed, printed + error
        assert ("| Clean accuracy | pass |" in printed) == (candidate == "MODEL"), printed


def unredirected(words):
    return words[:-2] if ">" in words else words


def plan_preset(project, words):
    for data in yaml.safe_load((ROOT / "workflow/presets/cpu.yaml").read_text())[
        "datasets"
    ].values():
        (project / data["test"]).parent.mkdir(parents=True, exist_ok=True)
        for split in ("train", "test"):
            (project / data[split]).touch()
    if not (project / "results/published").exists():
        shutil.copytree(ROOT / "results/published", project / "results/published")
    words = [ROOT / word if word.startswith("workflow/") else word for word in words]
    code, log = snakemake(project, {}, *words, "--dry-run")
    assert code == 0 and "attack_shard" in log, log[-2000:]


@pages_with("yaml")
def test_configs(page):
    usual = WorkflowPlan.from_config(yaml.safe_load(DEFAULT))
    for block in blocks(page, "yaml"):
        config, added = yaml.safe_load(DEFAULT), yaml.safe_load(block)
        update_config(config, added)
        run = {"data": "dbpedia", "victim": "minilm-dbpedia"}
        runs = [{**run, "attack": name} for name in added.get("attacks", ())]
        runs += [
            {"data": "snips", "victim": name, "attack": "zeroe"} for name in added.get("models", ())
        ]
        if runs:
            config["tables"] = [{"name": "t", "title": "T", "columns": ["success"], "runs": runs}]
        planned = WorkflowPlan.from_config(config).runs
        assert len(planned) >= len(runs) > 0 or set(planned) - set(usual.runs)


@pytest.fixture
def endpoint(zoo):
    pipeline, asked = hf.pipeline("text-classification", zoo.trained("roberta", "text")), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["texts"]
            asked.extend(texts)
            self.send_response(200)
            self.end_headers()
            labels = [answer["label"] for answer in pipeline(texts, batch_size=256)]
            self.wfile.write(json.dumps({"labels": labels}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", asked
        server.shutdown()


PYTHON = [
    pytest.param(
        block, id=f"{page.name}-{n}", marks=[pytest.mark.exhaustive] * ("harden(" in block)
    )
    for page in PAGES
    for n, block in enumerate(blocks(page, "python"))
    if page.name != RUN_BY_ITS_OWN_TEST and not block.startswith(RECIPE)
]
RECIPES = [b for b in blocks(ROOT / "docs/functions.md", "python") if b.startswith(RECIPE)]


@pytest.mark.parametrize("block", RECIPES, ids=["scikit-learn", "onnx", "prompt"])
def test_recipes(block, project, subvert):
    if "onnx" in block:
        pytest.importorskip("onnxscript")
        network = hf.AutoModelForSequenceClassification.from_pretrained("MODEL").eval()
        batch = dict(
            hf.AutoTokenizer.from_pretrained("MODEL")(
                ["a b c", "d"], padding=True, return_tensors="pt"
            )
        )
        sizes = {name: {0: "texts", 1: "length"} for name in batch}
        torch.onnx.export(network, (), "model.onnx", kwargs=batch, dynamic_shapes=sizes)
    (project / "serve.py").write_text(block)
    attack = blocks(ROOT / "docs/functions.md", "text")[0].splitlines()[0].split()[1:]
    code, _, error = subvert(*attack, "--max-queries", 100, "--own-predictions")
    summary = json.loads((project / "audit/summary.json").read_text())
    assert code == summary["errors"] == summary["untried"] == 0, error
    assert summary["success"]["count"] or "CausalLM" in block  # the tiny one has learnt nothing
    assert set(summary["model"]["labels"]) == {"negative", "positive"}


@pytest.mark.parametrize("block", PYTHON)
def test_python(block, project, endpoint, monkeypatch):
    address, asked = endpoint
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    exec(block.replace("localhost:8000", address), names := {})
    if "\nassert " not in block:  # such a block checks itself
        assert names["audit"].success_rate.count > 0 == names["audit"].summary["errors"]
    if "localhost" in block:
        assert names["audit"].summary["calls"] == len(asked)
