import json
import shutil
from pathlib import Path

import pytest
import tiny
import torch
from goals import goal_for

from subvert.errors import InputError
from subvert.models.families import FAMILIES
from subvert.models.hardware.linear import reroute_linear_layers
from subvert.models.hardware.runtime import Runtime
from subvert.models.inputs.subwords import Piece, Subwords
from subvert.models.victims.classifier import Classifier, Question
from subvert.records import SEARCH_ENDED, Status
from subvert.runner.prepared_attack import proxy_labels
from subvert.settings.run import Hardware


@pytest.mark.parametrize(
    "family",
    [f if f in tiny.FAMILIES else pytest.param(f, marks=pytest.mark.exhaustive) for f in FAMILIES],
)
def test_padding_and_soft_inputs_change_no_logit(zoo, family):
    model = zoo.load(family, "pair")
    pairs = [("Anna left", "The soup is quite simply lovely."), ("Oslo", "bad")]
    sequences = [encoding.tokens for encoding in model.subwords.encode(pairs)]
    alone = torch.cat([model.logits(model.pad([tokens])) for tokens in sequences])
    batch = model.pad(sequences)
    assert torch.allclose(model.logits(batch), alone, atol=1e-4)
    assert torch.allclose(model.logits(batch, model.embeddings[batch.ids]), alone, atol=1e-4)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_pieces_read_alike_in_every_family(family):
    subwords = Subwords(tiny.tokenizer(family), tiny.WINDOW)
    assert {Piece("soup", True), Piece("e", False)} <= set(subwords.piece_ids)
    assert not any(piece.text.lower() in ("[mask]", "<mask>") for piece in subwords.piece_ids)
    assert subwords.lowercases == (family in ("bert", "albert"))


def test_saliency_is_the_gradient_of_the_margin(zoo):
    model, (target,) = zoo.load("bert", "text", precision="float64"), zoo.targets("text", 1)
    goal = goal_for(target, model.labels)
    (encoding,) = model.encode(goal, [target.text])
    (((margin, log_odds), norms, _),) = model.saliency.run(
        [Question.about(goal, target.text, encoding)]
    )
    embeddings = model.embeddings[torch.tensor([encoding.tokens.ids])].requires_grad_()
    first, second = model.network(inputs_embeds=embeddings).logits[0]
    (first - second).backward()
    assert log_odds == pytest.approx(margin)  # with two labels
    assert margin == pytest.approx(abs((first - second).item()))
    assert norms == pytest.approx(embeddings.grad[0].norm(dim=-1).tolist())


@pytest.mark.parametrize("frozen", [False, True])
def test_our_linear_layer_matches_torchs_even_after_its_weights_change(frozen):
    torch.manual_seed(0)
    layer = torch.nn.Linear(8, 6).requires_grad_(not frozen)
    reroute_linear_layers(layer)
    inputs, upstream = torch.randn(3, 5, 8, requires_grad=True), torch.randn(3, 5, 6)
    leaves = [inputs] if frozen else [inputs, *layer.parameters()]
    for _ in range(2):
        outputs = layer(inputs), torch.nn.functional.linear(inputs, layer.weight, layer.bias)
        ours, theirs = ([y, *torch.autograd.grad(y, leaves, upstream)] for y in outputs)
        assert all(torch.allclose(a, b, atol=1e-5) for a, b in zip(ours, theirs, strict=True))
        torch.nn.init.normal_(layer.weight)


def copy_with(folder, tmp_path, **config):
    copy = Path(shutil.copytree(folder, tmp_path / "model"))
    values = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(values | config))
    return copy


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "gpt2"}, "no trained classification or tagging head"),
        ({"architectures": ["BertForMaskedLM"]}, "subvert train"),
        ({"id2label": {"0": "score"}, "problem_type": "regression"}, "--threshold"),
        ({"id2label": {str(n): f"L{n}" for n in range(10_001)}}, "the limit is 10,000"),
    ],
)
def test_unsupported_models_are_refused(zoo, tmp_path, config, message):
    folder = copy_with(zoo.trained("bert", "text"), tmp_path, **config)
    with pytest.raises(InputError, match=message):
        Classifier.load(str(folder), Runtime.choose())


def test_a_pickled_checkpoint_is_never_opened(zoo, tmp_path):
    folder = copy_with(zoo.trained("bert", "text"), tmp_path)
    (folder / "model.safetensors").unlink()
    torch.save(zoo.load("bert", "text").network.state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        Classifier.load(str(folder), Runtime.choose())


def test_a_folder_without_its_tokenizer_is_refused(zoo, tmp_path):
    folder = copy_with(zoo.trained("bert", "text"), tmp_path)
    for file in folder.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        Classifier.load(str(folder), Runtime.choose())


def test_the_fingerprint_tells_checkpoints_apart(zoo):
    first, again, other = (zoo.load("bert", "text", seed).fingerprint for seed in (0, 0, 1))
    assert first == again != other


def test_a_proxy_keeps_its_own_label_order(zoo):
    victim, proxy = zoo.load("bert", "text"), zoo.load("bert", "text")
    proxy.labels = ("POSITIVE", "Negative")
    assert proxy_labels(proxy, victim) == ("positive", "negative")
    proxy.labels = ("LABEL_0", "LABEL_1")
    with pytest.raises(InputError, match="name their labels differently"):
        proxy_labels(proxy, victim)


def test_a_missing_device_is_refused():
    with pytest.raises(InputError, match="no device cuda:99"):
        Runtime.choose(Hardware(device="cuda:99"))


@pytest.mark.parametrize("attack", ["cwba", "tpgd"])
def test_a_bfloat16_search_claims_only_what_float32_confirms(zoo, attack):
    victim, proxy = (zoo.load("bert", "text", seed, precision="bfloat16") for seed in (0, 1))
    outcomes = list(zoo.prepared_attack(attack, victim, "text", proxy).run(zoo.targets("text", 8)))
    assert victim.layered.blocks[0]._qkv.weight.dtype == torch.bfloat16
    assert victim.network.dtype == torch.float32
    endings = {(Status.SUCCESS, None), (Status.FAILED, SEARCH_ENDED)}
    assert {(o.status, o.reason) for o in outcomes} <= endings
    assert any(o.adversarial_text for o in outcomes)
