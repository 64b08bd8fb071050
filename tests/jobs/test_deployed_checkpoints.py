"""A folder is audited as the model that was saved there, or refused with the remedy."""

import json
import shutil

import huggingface_hub
import peft
import pytest
import tiny
import torch
import transformers as hf
from safetensors.torch import load_file, save_file

from subvert import api
from subvert.errors import InputError

QUICK = {"check_meaning": False, "quiet": True, "max_queries": 3, "noise": False}
TEXTS = [example.text for example in tiny.examples("text", 8)]
MULTI_LABEL = "multi_label_classification"


def predictions(model, **options):
    outcomes = api.attack(model, TEXTS, **QUICK | options).outcomes
    return list(outcomes.sort_values("row")["prediction"])


@torch.no_grad()
def logits(network, words):
    return torch.cat([network(**words(text, return_tensors="pt")).logits for text in TEXTS])


def answers(network, words):
    return [f"LABEL_{index}" for index in logits(network, words).argmax(1).tolist()]


def with_lora(base, folder, revision=None, **head):
    torch.manual_seed(0)
    network = hf.AutoModelForSequenceClassification.from_pretrained(base, revision=revision, **head)
    settings = peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)
    adapted = peft.get_peft_model(network, settings, revision=revision).eval()
    adapted.save_pretrained(folder, save_embedding_layers=False)
    return adapted


def rewrite_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def add_weights(folder, *names):
    path = folder / "model.safetensors"
    save_file(load_file(path) | {name: torch.ones(2) for name in names}, path, {"format": "pt"})


@pytest.fixture
def folder(zoo, tmp_path):
    return shutil.copytree(zoo.trained("bert", "text"), tmp_path / "model")


@pytest.mark.parametrize("problem", [None, MULTI_LABEL, "regression"])
def test_an_adapters_head_takes_nothing_from_the_head_of_its_base(folder, tmp_path, problem):
    rewrite_config(folder, problem_type=problem)
    names = {"id2label": {0: "ham", 1: "spam"}, "problem_type": "single_label_classification"}
    adapted = with_lora(folder, tmp_path / "adapter", **names)
    assert predictions(tmp_path / "adapter") == answers(adapted, tiny.tokenizer("bert"))
    adapted.config.save_pretrained(tmp_path / "adapter")
    assert set(predictions(tmp_path / "adapter")) <= {"ham", "spam"}


@pytest.fixture
def decoder(tmp_path):
    """Returns a function that saves a Llama whose tokenizer ends each text with </s>."""

    def save(pad):
        torch.manual_seed(0)
        words = tiny.tokenizer("roberta")
        words.pad_token = pad
        config = tiny.config("llama", words)
        config.initializer_range = 0.3
        hf.AutoModel.from_config(config).save_pretrained(tmp_path / "base")
        words.save_pretrained(tmp_path / "base")
        return tmp_path / "base", words

    return save


@pytest.mark.parametrize("pad", [None, "<pad>"])
def test_a_decoders_adapter_with_unknown_padding_is_refused_until_its_config_is_saved(
    decoder, tmp_path, pad
):
    base, words = decoder(pad)
    adapted = with_lora(base, tmp_path / "adapter", pad_token_id=words.eos_token_id)
    with pytest.raises(InputError, match=r"config\.save_pretrained"):
        predictions(tmp_path / "adapter")
    adapted.config.save_pretrained(tmp_path / "adapter")
    assert predictions(tmp_path / "adapter") == answers(adapted, words)


def test_a_decoders_adapter_takes_its_padding_from_its_own_tokenizer(decoder, tmp_path):
    base, words = decoder(None)
    words.pad_token = words.eos_token
    adapted = with_lora(base, tmp_path / "adapter", pad_token_id=words.pad_token_id)
    words.save_pretrained(tmp_path / "adapter")
    as_trained = answers(adapted, words)
    adapted.config.pad_token_id = None
    assert predictions(tmp_path / "adapter") == as_trained != answers(adapted, words)


def test_an_adapters_base_is_loaded_at_its_revision(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    kept = tmp_path / "hub/models--someone--base"
    (kept / "refs").mkdir(parents=True)
    for branch, commit in (("v1", "1" * 40), ("main", "2" * 40)):
        shutil.copytree(folder, kept / "snapshots" / commit)
        (kept / "refs" / branch).write_text(commit)
    newest = kept / "snapshots" / commit / "model.safetensors"
    save_file({k: 0 * v for k, v in load_file(newest).items()}, newest, {"format": "pt"})
    adapted = with_lora("someone/base", tmp_path / "adapter", revision="v1")
    expected = answers(adapted, tiny.tokenizer("bert"))
    assert predictions(tmp_path / "adapter") == expected and len(set(expected)) == 2


@pytest.mark.parametrize(
    "weight",
    [
        "bert.encoder.layer.0.attention.self.distance_embedding.weight",
        "crf.transitions",
        "bert.encoder.layer.2.output.dense.bias",
        "temperature",
    ],
)
def test_weights_that_the_class_would_drop_are_refused_by_name(folder, weight):
    add_weights(folder, weight)
    with pytest.raises(InputError, match=weight):
        predictions(folder)


def test_an_adapter_on_a_base_with_such_weights_is_refused(folder, tmp_path):
    add_weights(folder, "bert.encoder.layer.0.attention.self.distance_embedding.weight")
    with_lora(folder, tmp_path / "adapter")
    with pytest.raises(InputError, match="distance_embedding"):
        predictions(tmp_path / "adapter")


def test_what_pretraining_left_in_a_checkpoint_is_accepted(zoo, tmp_path):
    folder = shutil.copytree(zoo.trained("roberta", "text"), tmp_path / "model")
    expected = predictions(folder)
    left = ("roberta.pooler.dense.bias", "roberta.embeddings.position_ids", "lm_head.dense.bias")
    add_weights(folder, *left)
    assert predictions(folder) == expected


def test_a_folder_saved_from_a_class_of_the_users_own_is_refused(folder):
    rewrite_config(folder, architectures=["MeanPoolingBertForSequenceClassification"])
    with pytest.raises(InputError, match="MeanPoolingBert"):
        predictions(folder)


@pytest.mark.parametrize(
    "cells",
    [
        lambda n: {"rude": n % 2, "sad": 1},
        lambda n: {"labels": ["rude", "sad"][: 1 + n % 2]},
    ],
    ids=["columns", "lists"],
)
def test_a_multi_label_adapter_is_refused_until_its_config_is_saved(folder, tmp_path, cells):
    head = {"id2label": {0: "rude", 1: "sad"}, "problem_type": MULTI_LABEL}
    adapted = with_lora(folder, tmp_path / "adapter", **head)
    rows = [{"text": text, **cells(n)} for n, text in enumerate(TEXTS)]
    with pytest.raises(InputError, match=r"config\.save_pretrained"):
        api.attack(tmp_path / "adapter", rows, **QUICK)
    adapted.config.save_pretrained(tmp_path / "adapter")
    outcomes = api.attack(tmp_path / "adapter", rows, **QUICK).outcomes.sort_values("row")
    above = logits(adapted, tiny.tokenizer("bert")) > 0
    assert ["sad" in said for said in outcomes["prediction"]] == above[:, 1].tolist()


@pytest.mark.filterwarnings("ignore:Position ids", "ignore:Token type ids")
@pytest.mark.parametrize("family", ["roberta", "llama"])
@pytest.mark.parametrize("kind", [peft.PrefixTuningConfig, peft.PromptTuningConfig])
def test_an_adapter_with_virtual_tokens_answers_as_it_does_itself(zoo, tmp_path, family, kind):
    torch.manual_seed(0)
    base = hf.AutoModelForSequenceClassification.from_pretrained(zoo.base(family))
    adapted = peft.get_peft_model(base, kind(task_type="SEQ_CLS", num_virtual_tokens=3)).eval()
    adapted.save_pretrained(tmp_path)
    outcomes = api.attack(tmp_path, TEXTS, **QUICK).outcomes.sort_values("row")
    assert list(outcomes["prediction"]) == answers(adapted, tiny.tokenizer(family))
    assert "error" not in set(outcomes["status"])
