"""Whatever can move a result changes an identity, and a mere move to another place does not."""

import importlib
import json
import os
import shutil
import sys
from dataclasses import replace
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file

from subvert.attacks.scalpel.piece_table import PieceTable
from subvert.attacks.tpgd.description import TpgdSettings
from subvert.identity import files
from subvert.identity.code import code_digest
from subvert.identity.hub import hub_commit
from subvert.identity.named import by_content
from subvert.identity.rows import rows_identity
from subvert.lexicon import glyphs
from subvert.lexicon.settings import GlyphSettings
from subvert.models.checkpoints.checkpoint import copy_checkpoint, load_checkpoint
from subvert.models.checkpoints.identity import model_identity, parts_of, same_weights
from subvert.models.checkpoints.lineage import write_lineage
from subvert.models.decision import DecisionFunction, Scale
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.records import Example, Target
from subvert.settings.attacks import AttackSettings
from subvert.workflow.config.experiment import DataSpec
from subvert.workflow.plan import WorkflowPlan
from subvert.workflow.sources import Sources

FIRST, SECOND = "a" * 40, "b" * 40


@pytest.fixture
def folder(zoo, tmp_path):
    return shutil.copytree(zoo.trained("bert", "text"), tmp_path / "model")


def parts(folder):
    return parts_of(model_identity(*load_checkpoint(str(folder))))


def set_in(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def test_the_least_change_of_one_number_in_any_tensor_makes_another_model(folder):
    opened = load_checkpoint(str(folder))
    tensors = [*opened.network.parameters(), *opened.network.buffers()]
    first, seen = model_identity(*opened), set()
    for tensor in (tensor.data for tensor in tensors):
        for share in (0, 0.37, 1):
            place = np.unravel_index(int(share * (tensor.numel() - 1)), tensor.shape)
            old = tensor[place].clone()
            tensor[place] = old.nextafter(old + 1) if old.is_floating_point() else old + 1
            seen.add(model_identity(*opened))
            tensor[place] = old
    assert len(tensors) > 20 and first not in seen and len(seen) >= 2 * len(tensors)
    assert model_identity(*opened) == first


@pytest.mark.parametrize(
    ("file", "setting"),
    [
        ("tokenizer_config.json", {"strip_accents": False}),
        ("tokenizer_config.json", {"do_lower_case": False}),
        ("tokenizer_config.json", {"tokenize_chinese_chars": False}),
        ("tokenizer_config.json", {"truncation_side": "left"}),
        ("tokenizer_config.json", {"padding_side": "left"}),
        ("tokenizer_config.json", {"model_max_length": 9}),
        ("tokenizer_config.json", {"split_special_tokens": True}),
        ("tokenizer_config.json", {"model_input_names": ["input_ids"]}),
        ("config.json", {"hidden_act": "relu"}),
        ("config.json", {"layer_norm_eps": 0.1}),
        ("config.json", {"num_attention_heads": 1}),
        ("config.json", {"id2label": {"0": "positive", "1": "negative"}}),
        ("config.json", {"problem_type": "multi_label_classification"}),
    ],
    ids=str,
)
def test_a_setting_changes_its_own_part_of_the_identity(folder, file, setting):
    before = parts(folder)
    set_in(folder / file, **setting)
    changed = [name for name, part in parts(folder)._asdict().items() if part not in before]
    assert changed == ["config" if file == "config.json" else "tokenizer"]


def test_a_model_keeps_its_identity_when_moved_or_used(zoo, folder):
    pipeline = hf.pipeline("text-classification", str(folder))
    pipeline(["lovely", "awful soup"], truncation=True, max_length=4, batch_size=2)
    used = model_identity(*copy_checkpoint(pipeline.model, pipeline.tokenizer))
    assert parts(zoo.trained("bert", "text")) == parts(folder) == parts_of(used)


def test_changes_made_in_memory_count(folder):
    card, network, tokenizer = load_checkpoint(str(folder))
    seen = [model_identity(card, network, tokenizer)]
    seen.append(
        model_identity(
            replace(
                card,
                decision=DecisionFunction(card.labels, Scale.SOFTMAX, False, 0.3, card.labels[1]),
            ),
            network,
            tokenizer,
        )
    )
    assert same_weights(*seen)
    for change in (
        lambda: setattr(tokenizer, "truncation_side", "left"),
        lambda: setattr(tokenizer.backend_tokenizer.normalizer, "strip_accents", False),
        lambda: tokenizer.add_tokens(["lovelyish"]),
        lambda: setattr(network.bert.embeddings.LayerNorm, "eps", 0.5),
        lambda: network.classifier.register_forward_hook(lambda layer, given, logits: -logits),
        lambda: None,  # nothing shows that the hook is still the same
    ):
        change()
        seen.append(model_identity(card, network, tokenizer))
    assert len(set(seen)) == len(seen)


def test_no_piece_score_outlives_its_weights(folder):
    def scores():
        model = Classifier.load(str(folder), Runtime.choose())
        pieces = np.array([model.subwords.vocabulary[word] for word in ("lovely", "awful")])
        table = PieceTable(model)
        (logits,) = model.runtime.scheduler().run([table.logits(pieces)])
        return pieces, logits, table.save()[0]

    pieces, before, _ = scores()
    assert scores()[2] == 0
    weights = load_file(folder / "model.safetensors")
    rows = weights["bert.embeddings.word_embeddings.weight"]
    rows[pieces] = rows[pieces[::-1].copy()]
    save_file(weights, folder / "model.safetensors")
    assert np.allclose(scores()[1], before[::-1], atol=1e-4)


def test_glyph_vectors_follow_the_weights_content_and_not_their_date(tmp_path, monkeypatch):
    def embed(texts, pen, weights, device):
        calls.append(weights.read_text())
        return np.zeros((len(texts), glyphs.WIDTH), np.float32)

    calls = []
    monkeypatch.setattr(glyphs, "_embed", embed)
    for name, content in (("here", "one"), ("there", "one"), ("here", "two")):
        (weights := tmp_path / name / "model.safetensors").parent.mkdir(exist_ok=True)
        weights.write_text(content)
        os.utime(weights, (0, 0))
        glyphs.cached_glyphs(["a"], GlyphSettings(weights=str(weights.parent)), torch.device("cpu"))
    assert calls == ["one", "two"]


def test_a_large_files_digest_is_remembered_until_it_is_touched(tmp_path, monkeypatch):
    reads, read = [], files._read_digest
    monkeypatch.setattr(files, "_read_digest", lambda path: reads.append(path) or read(path))
    monkeypatch.setattr(files, "_WORTH_REMEMBERING", 1)
    monkeypatch.setattr(files, "_CLOCK_TICK", -1)
    (path := tmp_path / "weights").write_text("one")
    os.utime(path, (0, 0))
    first = files.file_digest(path)
    assert (files.file_digest(path), len(reads)) == (first, 1)
    changed = path.stat().st_ctime_ns
    while path.stat().st_ctime_ns == changed:
        path.write_text("two")
        os.utime(path, (0, 0))
    assert files.file_digest(path) != first


def test_a_linked_folder_counts_as_part_of_the_folder(tmp_path):
    for name in ("data", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "data/positive").symlink_to(tmp_path / "elsewhere")
    before = files.content_digest(tmp_path / "data")
    (tmp_path / "elsewhere/1.txt").write_text("lovely")
    assert files.content_digest(tmp_path / "data") != before


class OfAPlugIn(AttackSettings):
    inner: dict


@pytest.mark.parametrize(
    "key", ["masked_lm", "encoder", "language_model", "weights", "model", "words_folder"]
)
def test_a_folder_in_a_setting_counts_by_content_at_any_depth(folder, tmp_path, key):
    moved = shutil.copytree(folder, tmp_path / "moved")
    before = by_content(OfAPlugIn(inner={key: str(folder)}))
    assert by_content(OfAPlugIn(inner={key: str(moved)})) == before
    set_in(moved / "tokenizer_config.json", truncation_side="left")
    assert by_content(OfAPlugIn(inner={key: str(moved)})) != before


def test_every_field_of_a_row_counts():
    row = Example(0, "New York", tokens=("New", "York"), tags=("B-LOC", "I-LOC"))
    target = Target(0, row.text, "LOC", token_start=0, token_end=2)
    rows = [row, replace(row, tags=("B-LOC", "B-LOC")), replace(row, context="A city")]
    targets = [target, replace(target, token_end=1), replace(target, context_first=False)]
    assert len({rows_identity([r], [t]) for r in rows for t in targets}) == 9


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Commits by repository and revision. Like the real hub, it needs no README to tell them."""

    def repo_info(self, repository, *, repo_type, revision, timeout):
        return SimpleNamespace(sha=commits[repo_type, repository, revision])

    commits = {}
    monkeypatch.setattr(huggingface_hub.HfApi, "repo_info", repo_info)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("SUBVERT_CACHE", str(tmp_path / "cache"))
    return commits


def test_a_hub_data_set_has_one_version_before_and_after_its_download(hub, tmp_path):
    def version(*jobs):
        return Sources.find(
            [DataSpec(task="text", test="someone/rows"), *jobs], [], "results", False
        ).versions

    hub["dataset", "someone/rows", "main"] = FIRST
    assert version() == {"someone/rows": FIRST}
    (ref := tmp_path / "hub/datasets--someone--rows/refs/main").parent.mkdir(parents=True)
    ref.write_text(FIRST)
    assert version() == {"someone/rows": FIRST}
    hub.clear()  # it fails to answer
    assert version() == {"someone/rows": FIRST}

    pinned = DataSpec(task="text", test="someone/rows", revision="c" * 40)
    before = version(pinned)
    hub["dataset", "someone/rows", "main"] = SECOND
    assert version(pinned) != before


def test_a_hub_model_in_a_setting_counts_by_its_commit(hub):
    for commit in (FIRST, SECOND):
        hub["model", "someone/encoder", "main"] = commit
        assert by_content(TpgdSettings(encoder="someone/encoder"))["encoder"] == commit
    assert hub_commit("someone/else") is None


def test_a_hub_models_revision_is_the_commit_that_was_loaded(hub, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    kept, runtime = tmp_path / "hub/models--someone--model", Runtime.choose()
    shutil.copytree(folder, kept / "snapshots" / FIRST)
    (kept / "refs").mkdir()
    (kept / "refs/main").write_text(FIRST)
    pipeline = hf.pipeline("text-classification", "someone/model")

    def of_the_pipeline():
        return Classifier.copy_of(pipeline.model, pipeline.tokenizer, runtime).describe()

    assert of_the_pipeline().revision == FIRST
    shutil.copytree(folder, kept / "snapshots" / SECOND)
    (kept / "refs/main").write_text(SECOND)
    assert of_the_pipeline().revision is None  # it may be either
    assert Classifier.load("someone/model", runtime).describe().revision == SECOND
    assert Classifier.load(str(folder), runtime).describe().revision is None


@pytest.mark.parametrize("has_lineage", [True, False])
def test_the_base_of_a_given_proxy_counts_in_the_workflow(hub, tmp_path, has_lineage):
    (proxy := tmp_path / "proxy").mkdir()
    base = "someone/base" if has_lineage else "google-bert/bert-base-uncased"
    if has_lineage:
        write_lineage(proxy, base, {})
    run = {"data": "toy", "victim": "given", "proxy": "given", "attack": "tpgd"}
    plan = WorkflowPlan.from_config(
        {
            "datasets": {"toy": {"task": "text", "test": "sample:dbpedia/test"}},
            "models": {"given": {"checkpoint": str(proxy)}},
            "attacks": {"tpgd": {"method": "tpgd"}},
            "tables": [{"name": "t", "title": "T", "columns": ["success"], "runs": [run]}],
        }
    )
    jobs = [plan.shard(*plan.runs, 0), *plan.preparations.values()]

    def parameters(commit):
        hub["model", base, "main"] = commit
        return list(map(Sources.find(plan.named(), [], "results", False).resolved, jobs))

    before = parameters(FIRST)
    assert parameters(FIRST) == before
    assert [old != new for old, new in zip(before, parameters(SECOND), strict=True)] == [True] * 2


@pytest.mark.parametrize(
    ("edited", "counts"),
    [
        *((name, True) for name in ("mine/attack.py", "mine/__init__.py", "mine/near.py")),
        *((name, True) for name in ("mine/inner/late.py", "mine/lists/words.txt", "beside.py")),
        *((name, False) for name in ("mine/unused.py", "mine/typed.py", "mine/README.md")),
    ],
)
def test_code_counts_along_its_imports(tmp_path, monkeypatch, edited, counts):
    for name in ("__init__.py", "near.py", "inner/late.py", "unused.py", "typed.py", "README.md"):
        (path := tmp_path / "mine" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (tmp_path / "mine/lists").mkdir()
    (tmp_path / "beside.py").touch()
    (tmp_path / "mine/attack.py").write_text(
        "import beside, json, numpy\nfrom . import near\n"
        "if TYPE_CHECKING:\n    from mine import typed\n"
        "def search():\n    from mine.inner.late import helper\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    importlib.invalidate_caches()
    before = code_digest("mine.attack")
    with (tmp_path / edited).open("a") as file:
        file.write("EDITED = True\n")
    assert (code_digest("mine.attack") != before) == counts


@pytest.mark.parametrize("family", ["bert", "roberta", "albert", "xlnet"])
def test_a_model_that_is_saved_again_is_the_same(zoo, tmp_path, family):
    _, network, tokenizer = load_checkpoint(source := zoo.trained(family, "text"))
    tokenizer(["lovely", "awful soup"], truncation=True, max_length=4, padding=True)
    network.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert parts(tmp_path) == parts(source)
