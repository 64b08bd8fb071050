"""Models as people keep them: any architecture, adapters, zero-shot classifiers, Python files."""

import json
import shutil

import pandas as pd
import peft
import pytest
import regex
import tiny
import torch
import transformers as hf
from safetensors.torch import load_file, save_file
from toy_files import write_rows

import subvert as api
from subvert.errors import InputError
from subvert.lexicon.keyboard import neighbouring_keys
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.settings.run import Hardware

SMALL = {"scalpel": {"first_tries": 8, "tries": 6, "rounds": 4, "alphabet": "aeiost -"}}
QUICK = {"check_meaning": False, "quiet": True, "settings": SMALL, "precision": "float32"}
TEXTS = [example.text for example in tiny.examples("text", 6)]
ROWS = [(example.text, example.label) for example in tiny.examples("text", 6)]
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
SIZES |= {"intermediate_size": 64, "max_position_embeddings": 64}
SEQ2SEQ = {"d_model": 32, "decoder_layers": 1, "encoder_layers": 1, "decoder_attention_heads": 2}
SEQ2SEQ |= {"encoder_ffn_dim": 64, "decoder_ffn_dim": 64, "encoder_attention_heads": 2}
GRADIENTS, SCORES = "gradients", "scores, since it gives no gradients at its embeddings"
OTHERS = {
    "bart": (SEQ2SEQ | {"init_std": 0.3}, SCORES),
    "t5": ({"d_model": 32, "d_ff": 64, "num_layers": 1, "decoder_start_token_id": 1}, SCORES),
    "gemma2": (
        SIZES | {"head_dim": 16, "num_key_value_heads": 1},
        GRADIENTS,
    ),  # scales its embeddings
    "opt": (SIZES | {"ffn_dim": 64, "word_embed_proj_dim": 32, "init_std": 0.3}, GRADIENTS),
    "gpt_neox": (SIZES | {"pad_token_id": None}, GRADIENTS),
    "bloom": ({"hidden_size": 32, "n_layer": 2, "n_head": 2}, GRADIENTS),
    "phi3": (SIZES, GRADIENTS),
    "fnet": (SIZES, GRADIENTS),  # mixes padding into every token
    "convbert": (SIZES | {"embedding_size": 32}, GRADIENTS),
    "longformer": (SIZES | {"attention_window": 4}, SCORES),
    "roformer": (SIZES | {"embedding_size": 32}, GRADIENTS),
    "deberta": (SIZES | {"pooler_hidden_size": 32}, GRADIENTS),
}


def random_classifier(kind, **sizes):
    """With its head shifted, where it has a bias, so that both answers are near."""
    torch.manual_seed(0)
    words = tiny.tokenizer("roberta")
    ids = {"vocab_size": len(words), "pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    config = hf.AutoConfig.for_model(kind, **ids | {"initializer_range": 0.3} | sizes)
    network = hf.AutoModelForSequenceClassification.from_config(config).eval()
    last = [m for m in network.modules() if isinstance(m, torch.nn.Linear)][-1]
    if last.bias is not None:
        last.bias.data -= torch.stack([logits(network, words, text) for text in TEXTS]).mean(0)
    return network, words


@torch.no_grad()
def logits(network, words, text):
    return network(**words(text, return_tensors="pt")).logits[0]


def check_successes(audit, network, words):
    assert audit.summary["errors"] == 0 < audit.success_rate.count
    for row in audit.examples.itertuples():
        for text, said in (
            (row.text, row.label),
            (row.adversarial_text, row.adversarial_prediction),
        ):
            assert network.config.id2label[int(logits(network, words, text).argmax())] == said


@pytest.mark.parametrize("kind", OTHERS)
def test_an_untested_architecture_is_attacked_at_the_level_that_its_report_states(kind, tmp_path):
    sizes, level = OTHERS[kind]
    network, words = random_classifier(kind, **sizes)
    network.save_pretrained(tmp_path)
    words.save_pretrained(tmp_path)
    audit = api.attack(tmp_path, TEXTS, **QUICK)
    check_successes(audit, network, words)
    assert audit.summary["model"]["level"] == level and level in audit.html
    assert (audit.outcomes["backward_passes"].sum() > 0) == (level == GRADIENTS)


def test_the_probe_sees_that_padding_changes_an_answer():
    runtime = Runtime.choose(Hardware(device="cpu"))
    pads = {
        kind: Classifier.copy_of(
            *random_classifier(kind, **OTHERS[kind][0]), runtime
        )._abilities.pads
        for kind in ("fnet", "roformer", "gpt_neox")
    }
    assert pads == {"fnet": False, "roformer": True, "gpt_neox": False}  # the last, as embeddings


def test_a_model_that_reads_bytes_is_attacked_through_its_pipeline(tmp_path):
    torch.manual_seed(0)
    sizes = SIZES | {"num_hash_buckets": 64, "initializer_range": 0.3}
    network = hf.CanineForSequenceClassification(hf.CanineConfig(**sizes)).eval()
    words = hf.CanineTokenizer()
    network.classifier.bias.data -= torch.stack([logits(network, words, t) for t in TEXTS]).mean(0)
    network.save_pretrained(tmp_path)
    words.save_pretrained(tmp_path)
    audit = api.attack(tmp_path, TEXTS, **QUICK)
    check_successes(audit, network, words)
    assert "no character offsets" in " ".join(audit.summary["caveats"])


@pytest.mark.parametrize("pad", [None, 2, 30])
@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_a_decoder_answers_in_a_batch_as_it_does_alone(family, pad):
    """With no padding token, and with one that ends a text."""
    torch.manual_seed(0)
    words = tiny.tokenizer(family)
    config = tiny.config(family, words)
    config.update({"pad_token_id": pad, "initializer_range": 0.3})
    network = hf.AutoModelForSequenceClassification.from_config(config).eval()
    model = Classifier.copy_of(network, words, Runtime.choose(Hardware(precision="float32")))
    texts = [*TEXTS, "good</s>", "good" + words.decode([30]), words.decode([0]), "</s>"]
    batch = model.pad([encoding.tokens for encoding in model.subwords.encode(texts)])
    alone = torch.stack([logits(network, words, text) for text in texts])
    for exact in (False, True):
        assert torch.allclose(model.logits(batch, exact=exact)[:, 0].cpu(), alone, atol=1e-4)
    assert model.network.config.pad_token_id == pad


def test_a_decoder_gives_no_answer_to_an_empty_text_and_none_counts_as_a_flip(zoo):
    audit = api.attack(
        zoo.trained("gpt2", "text"),
        [("", "positive"), ("a", "positive"), ("a", "negative")],
        **QUICK,
    )
    assert audit.summary["errors"] == 0 and "" not in set(audit.outcomes["adversarial_text"])


@pytest.mark.parametrize("family", ["modernbert", "llama"])
def test_a_new_family_is_hardened(zoo, family, tmp_path):
    rows = write_rows(tmp_path / "rows.csv", "text", 20)
    plan = {"epochs": 1}
    api.harden(zoo.trained(family, "text"), rows, out=tmp_path / "new", training=plan, **QUICK)
    old, new = (
        load_file(f"{f}/model.safetensors") for f in (zoo.trained(family, "text"), tmp_path / "new")
    )
    assert old.keys() == new.keys() and not all(torch.equal(old[k], new[k]) for k in old)


@pytest.fixture
def adapter(zoo, tmp_path):
    """On a base with no head, and beside it the same model merged."""
    torch.manual_seed(0)
    base = hf.AutoModelForSequenceClassification.from_pretrained(zoo.base("roberta"), num_labels=3)
    settings = peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)
    adapted, words = peft.get_peft_model(base, settings).eval(), tiny.tokenizer("roberta")
    head = base.classifier.modules_to_save["default"].out_proj
    head.bias.data -= torch.stack([logits(adapted, words, text) for text in TEXTS]).mean(0)
    adapted.save_pretrained(tmp_path / "adapter")
    adapted.merge_and_unload().save_pretrained(tmp_path / "merged")
    words.save_pretrained(tmp_path / "merged")
    return tmp_path / "adapter"


def test_an_adapter_gives_the_outcomes_of_the_merged_model(adapter):
    ours, merged = (api.attack(f, TEXTS, **QUICK) for f in (adapter, adapter.parent / "merged"))
    assert ours.success_rate.count and "local estimates" in ours.summary["model"]["level"]
    pd.testing.assert_frame_equal(ours.outcomes, merged.outcomes)


def rewrite(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def without(folder, part):
    weights = load_file(folder / "adapter_model.safetensors")
    save_file(
        {k: v for k, v in weights.items() if part not in k}, folder / "adapter_model.safetensors"
    )


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: (f / "adapter_config.json").write_text("{"), "is damaged"),
        (lambda f: (f / "adapter_model.safetensors").write_bytes(b"cut"), "is damaged"),
        (lambda f: (f / "adapter_model.safetensors").unlink(), "has no adapter_model"),
        (
            lambda f: rewrite(f / "adapter_config.json", base_model_name_or_path="./gone"),
            "its base",
        ),
        (lambda f: rewrite(f / "adapter_config.json", base_model_name_or_path=None), "no base"),
        (lambda f: rewrite(f / "adapter_config.json", task_type="CAUSAL_LM"), "neither classifies"),
        (lambda f: rewrite(f / "adapter_config.json", r=3), "does not fit"),
        (lambda f: rewrite(f / "adapter_config.json", target_modules=["query"]), "does not fit"),
        (lambda f: without(f, "layer.1"), "does not fit"),
        (lambda f: without(f, "classifier"), "would be random"),
    ],
)
def test_a_broken_adapter_is_refused(adapter, damage, cause):
    damage(adapter)
    with pytest.raises(InputError, match=cause):
        api.attack(adapter, TEXTS, **QUICK)


@pytest.mark.parametrize("kind", ["bert", "unheard-of"])
def test_remote_code_is_refused_and_never_run(zoo, tmp_path, kind):
    folder = shutil.copytree(zoo.trained("bert", "text"), tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"AutoModelForSequenceClassification": "own.MineForSequenceClassification"}
    rewrite(
        folder / "config.json",
        model_type=kind,
        auto_map=own,
        architectures=["MineForSequenceClassification"],
    )
    with pytest.raises(InputError, match="needs remote code"):
        api.attack(folder, TEXTS, **QUICK)
    assert not (tmp_path / "ran").exists()


def test_a_zero_shot_classifier_answers_as_its_pipeline_does(zoo, subvert, tmp_path):
    model, rows = zoo.entailment_model(), write_rows(tmp_path / "rows.csv", "text", 6)
    flags = [
        "--candidate-label",
        "good",
        "--candidate-label",
        "bad",
        "--template",
        "The soup is {}",
    ]
    flags += [
        "--own-predictions",
        "--no-check-meaning",
        "--max-queries",
        20,
        "--out",
        tmp_path / "a",
    ]
    assert subvert("attack", model, rows, *flags)[0] == 0
    found = pd.read_parquet(tmp_path / "a/outcomes.parquet")
    numbers = {"contradiction": 0, "Entailment": 1, "neutral": 2}
    network = hf.AutoModelForSequenceClassification.from_pretrained(model, label2id=numbers)
    pipeline = hf.pipeline("zero-shot-classification", network, tokenizer=model)
    flips = found.dropna(subset="adversarial_text")
    texts = [*found["text"], *flips["adversarial_text"]]
    said = [
        a["labels"][0]
        for a in pipeline(texts, ["good", "bad"], hypothesis_template="The soup is {}")
    ]
    assert len(flips) and said == [*found["prediction"], *flips["adversarial_prediction"]]
    assert "finished already" in "".join(subvert("attack", model, rows, *flags)[1:])
    with pytest.raises(InputError, match="needs a label such as 'entailment'"):
        api.attack(zoo.trained("bert", "text"), rows, candidate_label=["a", "b"])
    with pytest.raises(InputError, match="where the label goes"):
        api.attack(model, rows, candidate_label=["a", "b"], template="no gap")


SERVE = """
from words import GOOD

def predict(texts):
    with open(__file__ + ".calls", "a") as calls:
        calls.write("." * len(texts))
    return [[0.2, 0.8] if any(word in text for word in GOOD) else [0.8, 0.2] for text in texts]
"""


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "restored-afterwards")
    (tmp_path / "words.py").write_text(f"GOOD = {tiny.GOOD}")
    (tmp_path / "serve.py").write_text(SERVE)
    return tmp_path / "serve.py"


def test_a_function_in_a_file_is_attacked_gated_and_under_a_version_not_attacked_again(
    serve, subvert
):
    rows, calls = (
        write_rows(serve.with_name("rows.csv"), "text", 6),
        serve.with_name("serve.py.calls"),
    )
    flags = [rows, "--label", "negative", "--label", "positive", "--no-check-meaning"]
    flags += ["--max-queries", 20, "--out", serve.with_name("out")]
    assert subvert("attack", f"{serve}:predict@1", *flags)[0] == 0
    outcomes = pd.read_parquet(serve.with_name("out") / "outcomes.parquet")
    assert set(outcomes["label"][outcomes["status"] == "success"]) == {"positive"}
    calls.unlink()
    assert subvert("attack", f"{serve}:predict@1", *flags)[0] == 0
    assert len(calls.read_text()) == len(set(outcomes["text"]))
    for other in (f"{serve}:predict@2", f"{serve}:predict"):
        code, _, error = subvert("attack", other, *flags)
        assert code == 2 and "--overwrite" in error
    serve.write_text(SERVE + "# changed")
    assert subvert("attack", f"{serve}:predict@1", *flags)[0] == 2
    code, printed, _ = subvert(
        "gate", f"{serve}:predict", *flags[:-2], "--min-accuracy-under-attack", 0.99
    )
    assert code == 1 and "regression" in printed


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [
        ("\nimport not_there", ":predict", "imported, at line 2: ModuleNotFoundError"),
        ("def (", ":predict", "SyntaxError"),
        ("raise SystemExit(3)", ":predict", "SystemExit"),
        ("def other(): ...", ":predict", "has no 'predict'. It defines 'other'"),
        ("predict = 3", ":predict", "cannot be called"),
        ("", "", "Name the function"),
    ],
)
def test_a_bad_function_file_gets_one_clear_error(serve, source, name, cause):
    serve.write_text(source)
    with pytest.raises(InputError, match=cause):
        api.attack(f"{serve}{name}", ROWS)


def test_two_files_each_get_their_own_neighbours(serve):
    for name, answer in (("old", "text[0]"), ("new", "'a'")):
        (folder := serve.with_name(name)).mkdir()
        (folder / "own_model.py").write_text(f"def label(text): return {answer}")
        (folder / "serve.py").write_text(
            "def predict(texts):\n    import own_model as m\n    return list(map(m.label, texts))"
        )
    new, old = (f"{serve.with_name(name)}/serve.py:predict" for name in ("new", "old"))
    rows = [(f"{label} text {n}", label) for label in "ab" for n in range(10)]
    check = api.gate(new, rows, baseline=old, max_queries=2, quiet=True).checks[0]
    assert (check.decision, check.candidate.value, check.baseline.value) == ("regression", 0.5, 1)


def test_a_tagger_with_virtual_tokens_is_refused(zoo, tmp_path):
    base = hf.AutoModelForTokenClassification.from_pretrained(zoo.trained("bert", "tagging"))
    settings = peft.PromptTuningConfig(task_type="TOKEN_CLS", num_virtual_tokens=3)
    peft.get_peft_model(base, settings).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="do not line up"):
        api.attack(tmp_path, TEXTS, **QUICK)


def test_a_pipeline_in_a_file_keeps_its_gradients(serve, zoo):
    model = zoo.trained("bert", "text")
    serve.write_text(
        f"import transformers\npipe = transformers.pipeline('text-classification', {model!r})"
    )
    assert api.attack(f"{serve}:pipe", ROWS, **QUICK).outcomes["backward_passes"].sum() > 0


@pytest.mark.parametrize(
    ("text", "script"),
    [
        ("Этот фильм очень хороший, 10", "Cyrillic"),
        ("这部电影非常好", "Han"),
        ("ਇਹ ਫਿਲਮ ਚੰਗੀ ਹੈ", "Gurmukhi"),
    ],
)
def test_scalpel_writes_only_letters_of_the_texts_own_script(text, script):
    attack = "scalpel"

    def asked(**settings):
        seen = []
        given = {"settings": {attack: settings}, "max_queries": 150, "check_meaning": False}
        api.attack(
            lambda texts: [seen.append(t) or [0.9, 0.1] for t in texts],
            [text],
            attack=attack,
            quiet=True,
            **given,
        )
        return "".join(set(regex.findall(r"\p{L}", "".join(seen))))

    assert regex.fullmatch(rf"\p{{{script}}}+", asked())
    assert regex.search("[a-z]", asked(alphabet="abc")) and regex.search(
        "(?i)[a-z]", asked(own_script=False)
    )


@pytest.mark.parametrize(
    ("layout", "key", "near"),
    [
        ("auto", "z", "asx"),
        ("qwertz", "z", "67ghtu"),
        ("azerty", "z", '"aeqsé'),
        ("auto", "Я", "ФЧЫ"),
        ("qwertz", "P", "0LOßÖÜ"),
    ],
)
def test_each_keyboard_has_its_own_neighbours(layout, key, near):
    assert set(neighbouring_keys(key, layout)) == set(near)


@pytest.mark.parametrize("kind", ["bart", "opt"])
def test_hardening_by_default_takes_a_network_with_or_without_last_states(tmp_path, kind):
    network, words = random_classifier(kind, num_labels=2, **OTHERS[kind][0])
    network.config.id2label = {0: "negative", 1: "positive"}
    train, out = write_rows(tmp_path / "train.csv", "text", 16, seed=1), tmp_path / "out"
    given = {"test": ROWS[:2], "training": {"epochs": 1}, "max_edits": 2, "max_queries": 4}
    api.harden((network, words), train, out=out, **given, **QUICK)
    hardened = hf.AutoModelForSequenceClassification.from_pretrained(out)
    assert not torch.allclose(logits(hardened, words, TEXTS[0]), logits(network, words, TEXTS[0]))
