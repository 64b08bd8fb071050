"""No shortcut of subvert's changes an answer of the network that the user holds."""

from contextlib import nullcontext

import peft
import pytest
import tiny
import torch
import transformers as hf
from pretend_gpu import DEVICE, PretendGpu
from toy_files import write_rows
from transformers.modeling_outputs import SequenceClassifierOutput

from subvert import api
from subvert.lexicon.glyphs import cached_glyphs
from subvert.lexicon.settings import GlyphSettings
from subvert.models.checkpoints.checkpoint import copy_checkpoint
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.operations import pipelines, wrapping
from subvert.records import Target
from subvert.scheduling.scheduler import BatchLimits
from subvert.settings.run import Hardware

QUICK = {"check_meaning": False, "quiet": True, "max_queries": 12, "noise": False}
TEXTS = [*(example.text for example in tiny.examples("text", 4)), "good soup"]
HOST = Runtime(torch.device("cpu"), torch.float32, BatchLimits())
PRETENDED = Runtime(DEVICE, torch.float32, BatchLimits())


def untrained(family, kind=hf.AutoModelForSequenceClassification.from_config, **changes):
    torch.manual_seed(0)
    words = tiny.tokenizer(family)
    config = tiny.config(family, words)
    config.update({"initializer_range": 0.3, **changes})
    return kind(config).eval(), words


@torch.no_grad()
def margins_alone(network, words):
    logits = torch.cat([network(**words(text, return_tensors="pt")).logits for text in TEXTS])
    return logits[:, 0] - logits[:, 1]


def check_margins(network, words):
    """Score the texts together, as a search does and as a verdict does, and return the victim."""
    expected = margins_alone(network, words).tolist()
    victim = Classifier.copy_of(network, words, HOST)
    assert victim.tally.total == 0
    goal = victim.goal(Target(0, TEXTS[0], victim.labels[0]))
    for operation in (victim.score, victim.score_exactly):
        scores = HOST.scheduler().map(operation, victim.questions(goal, TEXTS))
        assert [score.margin for score in scores] == pytest.approx(expected, rel=2e-3, abs=0)
    return victim


@pytest.mark.parametrize("scale", [1e-6, 1, 1e3])
@pytest.mark.parametrize(
    ("family", "changes", "is_ours"),
    [
        ("bert", {}, True),
        ("bert", {"is_causal": True}, False),
        ("modernbert", {"is_causal": True}, False),
        ("mistral", {"sliding_window": 1}, False),
    ],
)
def test_our_loop_runs_only_where_it_agrees_at_any_scale(family, changes, is_ours, scale):
    network, words = untrained(family, **changes)
    for weight in (getattr(network, "score", None) or network.classifier).parameters():
        weight.data *= scale
    assert (check_margins(network, words).layered is not None) == is_ours


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("roberta", {"is_causal": True}),
        ("distilbert", {"is_causal": True}),
        ("llama", {"is_causal": False}),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}),
        ("albert", {"inner_group_num": 2}),
        ("modernbert", {"local_attention": 1}),
    ],
)
def test_other_settings_of_attention_keep_their_answers(family, changes):
    check_margins(*untrained(family, **changes))


def test_a_large_bias_in_the_head_hides_no_difference():
    network, words = untrained("bert", is_causal=True)
    network.classifier.bias.data += 1e7
    assert Classifier.copy_of(network, words, HOST).layered is None


class PoolsByMask(hf.BertForSequenceClassification):
    def forward(self, attention_mask=None, **inputs):
        states = self.bert(attention_mask=attention_mask, **inputs).last_hidden_state
        weights = attention_mask[..., None].to(states.dtype)
        pooled = (states * weights).sum(1) / weights.sum(1)
        return SequenceClassifierOutput(logits=self.classifier(pooled))


class PoolsPaddingToo(hf.BertForSequenceClassification):
    def forward(self, **inputs):
        states = self.bert(**inputs).last_hidden_state
        return SequenceClassifierOutput(logits=self.classifier(states.mean(1)))


def with_virtual_tokens(settings):
    network, words = untrained("bert")
    adapted = peft.get_peft_model(network, settings(task_type="SEQ_CLS", num_virtual_tokens=3))
    return adapted.eval(), words


@pytest.mark.filterwarnings("ignore:Position ids", "ignore:Token type ids")
@pytest.mark.parametrize("runtime", [HOST, PRETENDED], ids=["host", "pretended"])
@pytest.mark.parametrize(
    "build",
    [
        pytest.param(lambda: untrained("bert", is_decoder=True), id="is_decoder"),
        pytest.param(lambda: untrained("bert", PoolsByMask), id="pools by mask"),
        pytest.param(lambda: with_virtual_tokens(peft.PromptTuningConfig), id="prompt"),
        pytest.param(lambda: with_virtual_tokens(peft.PrefixTuningConfig), id="prefix"),
    ],
)
def test_a_network_that_our_loop_cannot_run_gets_a_plain_mask(build, runtime):
    network, words = build()
    expected = margins_alone(network, words)
    with PretendGpu() if runtime is PRETENDED else nullcontext():
        victim = Classifier.copy_of(network, words, runtime)
        batch = victim.pad([encoding.tokens for encoding in victim.subwords.encode(TEXTS)])
        logits = victim.logits(batch, exact=True)[:, 0].cpu()
    assert batch.has_padding
    torch.testing.assert_close(logits[:, 0] - logits[:, 1], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", [PoolsByMask, PoolsPaddingToo])
def test_a_head_with_its_own_pooling_answers_in_a_search_as_it_does_alone(kind):
    check_margins(*untrained("bert", kind))


class HidesPraise(hf.BertTokenizer):
    def __call__(self, text, *others, **options):
        return super().__call__(text.replace("good", "bad"), *others, **options)


def test_a_tokenizer_with_code_of_its_own_is_called(zoo):
    folder = zoo.trained("bert", "text")
    network = hf.AutoModelForSequenceClassification.from_pretrained(folder)
    audit = api.attack(
        (network, HidesPraise.from_pretrained(folder)), ["The soup is good"], **QUICK
    )
    assert list(audit.outcomes["prediction"]) == ["negative"]


def test_a_pipeline_whose_padding_changes_its_answers_is_called():
    network, words = untrained("bert", PoolsPaddingToo)
    with torch.no_grad():  # put the boundary between one text's two answers
        both = [words(TEXTS[0], padding=p, return_tensors="pt") for p in ("max_length", False)]
        network.classifier.bias -= torch.cat([network(**inputs).logits for inputs in both]).mean(0)
    padded, bare = (
        hf.pipeline("text-classification", network, tokenizer=words, padding=padding)
        for padding in ("max_length", False)
    )
    said = list(api.attack(padded, TEXTS, **QUICK).outcomes.sort_values("row")["prediction"])
    assert said == [a["label"] for a in padded(TEXTS)] != [a["label"] for a in bare(TEXTS)]


NLI = {"id2label": dict(enumerate(["contradiction", "entailment", "neutral"]))}


def test_zero_shot_on_a_decoder_with_no_padding_id_answers_on_a_gpu(monkeypatch):
    network, words = untrained("gpt2", **NLI)
    words.pad_token, words.padding_side = words.eos_token, "left"
    build, cpu = wrapping._pipeline, Runtime.choose(Hardware(device="cpu"))
    monkeypatch.setattr(wrapping, "_pipeline", lambda *a, **k: build(*a[:3], cpu, **k))
    monkeypatch.setattr(type(network), "to", lambda self, *a, **k: self)
    gpu = Runtime(torch.device("cuda"), torch.float32, BatchLimits())
    opened = copy_checkpoint(network, words)
    pipeline = wrapping.zero_shot_pipeline(opened, ["good", "bad"], "is {}", gpu)
    alone = [pipeline(text, batch_size=1)["scores"][0] for text in TEXTS]
    scores = pipelines.as_function(pipeline, None).call(TEXTS)
    assert list(map(max, scores)) == pytest.approx(alone, abs=1e-5)


@pytest.mark.parametrize("form", ["flags", "no limit", "pipeline"])
def test_zero_shot_reports_the_texts_that_it_cut(form):
    network, words = untrained("bert", **NLI)
    network.config.label2id = {"entailment": 1}
    model, options = (network, words), {"candidate_label": ["good", "bad"], "template": "is {}"}
    if form == "no limit":
        words.model_max_length = int(1e30)
    if form == "pipeline":
        given = {"candidate_labels": ["good", "bad"], "hypothesis_template": "is {}"}
        model = hf.pipeline("zero-shot-classification", network, tokenizer=words, **given)
        options = {}
    audit = api.attack(model, ["The soup", "The soup is good " * 20], **QUICK | options)
    assert list(audit.outcomes.sort_values("row")["truncated"]) == [False, True]
    assert audit.summary["errors"] == 0


@pytest.mark.parametrize("mode", [torch.inference_mode, lambda: torch.autocast("cpu")])
def test_the_callers_mode_changes_no_outcome(zoo, mode):
    folder, options = zoo.trained("bert", "text"), QUICK | {"precision": "float32"}
    expected = api.attack(folder, TEXTS, **options).outcomes
    with mode():
        pipeline = hf.pipeline("text-classification", folder)
        assert api.attack(pipeline, TEXTS, **options).outcomes.equals(expected)


def test_a_function_runs_in_the_callers_mode_while_its_proxy_takes_gradients(zoo):
    folder = zoo.trained("bert", "text")
    with torch.inference_mode():
        network = hf.AutoModelForSequenceClassification.from_pretrained(folder)
        words = tiny.tokenizer("bert")

        def predict(texts):
            return network(**words(texts, padding=True, return_tensors="pt")).logits.numpy()

        audit = api.attack(predict, TEXTS, proxy=folder, **QUICK)
    assert audit.summary["errors"] == 0 < audit.outcomes["proxy_passes"].sum()


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
def test_training_works_where_the_caller_has_turned_gradients_off(zoo, tmp_path, mode):
    base, rows = zoo.base("bert"), write_rows(tmp_path / "rows.csv", "text", 8)
    with mode():
        done = api.train(base, rows, out=tmp_path / "m", training={"epochs": 1}, quiet=True)
        assert not torch.is_grad_enabled()
    assert done["mean_training_loss"] > 0


@pytest.mark.parametrize("mode", [nullcontext, lambda: torch.autocast("cpu")])
def test_each_step_of_training_in_bfloat16_reads_the_latest_weights(zoo, tmp_path, mode):
    base, rows = zoo.base("bert"), write_rows(tmp_path / "rows.csv", "text", 8)
    options = {"training": {"epochs": 4, "learning_rate": 0.01}, "precision": "bfloat16"}
    plain = api.train.__wrapped__(base, rows, out=tmp_path / "plain", quiet=True, **options)
    with mode():
        done = api.train(base, rows, out=tmp_path / "m", quiet=True, **options)
    assert done["mean_training_loss"] == plain["mean_training_loss"]


@pytest.fixture
def convolutions(monkeypatch):
    """Collects the precision that a GPU would have used for each convolution."""
    seen, kernel = [], torch.backends.cudnn.conv
    for kind in (torch.nn.Conv1d, torch.nn.Conv2d):

        def forward(self, inputs, usual=kind.forward):
            seen.append(kernel.fp32_precision)
            return usual(self, inputs)

        monkeypatch.setattr(kind, "forward", forward)
    yield seen
    assert kernel.fp32_precision == "tf32"  # torch's default, which the caller gets back


def test_no_verdict_of_convbert_uses_tf32(convolutions):
    words = tiny.tokenizer("bert")
    sizes = {"hidden_size": 32, "embedding_size": 32, "num_attention_heads": 2}
    sizes |= {"num_hidden_layers": 1, "intermediate_size": 32, "vocab_size": len(words)}
    network = hf.ConvBertForSequenceClassification(hf.ConvBertConfig(**sizes))
    api.attack((network, words), TEXTS[:1], **QUICK)
    assert set(convolutions) == {"ieee"}


def test_no_glyph_vector_uses_tf32(zoo, convolutions, tmp_path, monkeypatch):
    monkeypatch.setenv("SUBVERT_CACHE", str(tmp_path))
    cached_glyphs(["a"], GlyphSettings(weights=zoo.resnet(), width=32, height=32), HOST.device)
    assert set(convolutions) == {"ieee"}


def test_a_pipeline_on_a_network_with_no_limit_reads_whole_texts(zoo):
    pipeline = hf.pipeline("text-classification", zoo.trained("xlnet", "text"))
    audit = api.attack(pipeline, ["is " * 520], **QUICK | {"max_queries": 1, "attack": "zeroe"})
    assert list(audit.outcomes["truncated"]) == [False]


def test_a_hardened_subclass_is_judged_in_its_own_class(tmp_path):
    model = untrained("bert", PoolsByMask, id2label=dict(enumerate(tiny.LABELS)))
    train, test = (write_rows(tmp_path / f"{n}.csv", "text", n, seed=n) for n in (8, 3))
    plan, options = {"epochs": 1, "max_clean_loss": 1}, QUICK | {"max_edits": 2, "max_queries": 2}
    result = api.harden(model, train, test=test, out=tmp_path / "m", training=plan, **options)
    assert {audit.summary["model"]["level"] for audit in result.audits.values()} == {"gradients"}
