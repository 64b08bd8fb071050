"""A model that cannot be read names the cause, and its advice works."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import torch
import transformers as hf
from safetensors.torch import load_file

from subvert.errors import InputError
from subvert.models.checkpoints import loading
from subvert.models.checkpoints.checkpoint import copy_checkpoint, load_checkpoint


def changed(zoo, tmp_path, **config):
    folder = Path(shutil.copytree(zoo.trained("bert", "text"), tmp_path / "a model"))
    values = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(values | config))
    return folder


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({1: "a", 2: "b"}, "the keys '1', '2'"),
        ({0: "a", 1: "b", 2: "c"}, "3 names for 2 outputs"),
        ({0: "a"}, "1 names for 2 outputs"),
        ({0: "a", 1: "a"}, "gives 'a' to several"),
        ({0: "(none)", 1: "a"}, "stands for no label"),
    ],
)
def test_a_bad_id2label_is_named_in_one_line(zoo, tmp_path, names, message):
    network, tokenizer = load_checkpoint(zoo.trained("bert", "text"))[1:]
    network.config.id2label = names
    folder = changed(zoo, tmp_path, id2label=names, problem_type=None)
    for opener in (
        lambda: load_checkpoint(str(folder)),
        lambda: copy_checkpoint(network, tokenizer),
    ):
        with pytest.raises(InputError, match=f"^The id2label of [^\n]*{message}[^\n]*$"):
            opener()


@pytest.mark.parametrize(
    ("config", "caveats"),
    [
        ({}, []),
        ({"label2id": {"negative": 1, "positive": 0}}, ["follows id2label"]),
        ({"dtype": "float16"}, ["float16 weights"]),
    ],
)
def test_a_doubt_about_a_config_is_a_caveat(zoo, tmp_path, config, caveats):
    said = load_checkpoint(str(changed(zoo, tmp_path, **config))).card.caveats
    assert all(part in caveat for part, caveat in zip(caveats, said, strict=True))


def test_a_tokenizer_with_no_offsets_points_to_functions(zoo, tmp_path):
    folder = changed(zoo, tmp_path)
    pieces = hf.AutoTokenizer.from_pretrained(folder).get_vocab()
    for file in folder.glob("tokenizer*"):
        file.unlink()
    (tmp_path / "vocab.txt").write_text("\n".join(sorted(pieces, key=pieces.get)))
    hf.BertJapaneseTokenizer(str(tmp_path / "vocab.txt")).save_pretrained(folder)
    with pytest.raises(InputError, match=r"(?s)gives no character offsets.*as a function"):
        load_checkpoint(str(folder))


def test_the_line_that_converts_pickled_weights_works(zoo, tmp_path, monkeypatch):
    folder = changed(zoo, tmp_path)
    loading.check_weights(str(folder))
    weights = load_file(folder / "model.safetensors")
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    for opener in (loading.check_weights, load_checkpoint):
        with pytest.raises(InputError, match="no safetensors weights") as refused:
            opener(str(folder))
    _, flag, code, old, new = shlex.split(str(refused.value).splitlines()[-1])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [flag, old, new])
    exec(code, {})
    converted = load_checkpoint(f"./{new}").network.state_dict()
    assert all(torch.equal(converted[key], value) for key, value in weights.items())
