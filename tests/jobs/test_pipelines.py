"""A pipeline is audited as it is deployed, or refused."""

import pytest
import torch
import transformers as hf
from heads import with_head

from subvert import api
from subvert.errors import InputError
from subvert.operations import pipelines

QUICK = {"check_meaning": False, "quiet": True, "max_queries": 12}
TEXTS = ["The soup is good . bad bad bad bad", "The film is bad . good good lovely superb great"]
TAGGED = [{"tokens": ["Anna", "left", "Oslo"], "tags": ["B-PER", "O", "B-LOC"]}]
TWO_OUTPUTS = {"happy": (1, 0), "sure": (0, 3)}


class FirstWords(hf.TextClassificationPipeline):
    def preprocess(self, inputs, **options):
        return super().preprocess(inputs.partition(".")[0], **options)


class Contrary(hf.TextClassificationPipeline):
    def postprocess(self, outputs, **options):
        return {"label": "yes" if outputs["logits"][0].argmin() else "no"}


def classifier(zoo, **options):
    return hf.pipeline("text-classification", zoo.trained("bert", "text"), **options)


def zero_shot(zoo, **options):
    network = hf.AutoModelForSequenceClassification.from_pretrained(zoo.entailment_model())
    network.config.label2id = {label: index for index, label in network.config.id2label.items()}
    tokenizer = hf.AutoTokenizer.from_pretrained(zoo.entailment_model())
    return hf.pipeline("zero-shot-classification", network, tokenizer=tokenizer, **options)


def of(model, **options):
    return hf.pipeline("text-classification", model[0], tokenizer=model[1], **options)


def audited(pipeline, data=TEXTS, **options):
    audit = api.attack(pipeline, data, attack="deepwordbug", **QUICK | options)
    assert "error" not in set(audit.outcomes["status"])
    return audit.outcomes.sort_values("row"), " ".join(audit.summary["caveats"])


@pytest.mark.parametrize(
    ("options", "as_function"),
    [
        ({"truncation": True, "max_length": 7}, False),
        ({"max_length": 7}, False),
        ({"truncation": True, "max_length": 7, "padding": "max_length", "top_k": 1}, False),
        ({"truncation": "only_first", "max_length": 7}, True),
        ({"truncation": True, "max_length": 5, "add_special_tokens": False}, True),
        ({"pipeline_class": FirstWords}, True),
    ],
)
def test_answers_are_the_pipelines_own(zoo, options, as_function):
    pipeline = classifier(zoo, **options)

    def said(texts, pipeline=pipeline):
        return [pipeline(text, top_k=1)[0]["label"] for text in texts]

    outcomes, caveats = audited(pipeline)
    assert list(outcomes["prediction"]) == said(TEXTS) != said(TEXTS, classifier(zoo))
    broken = outcomes[outcomes["status"] == "success"]
    assert list(broken["adversarial_prediction"]) == said(broken["adversarial_text"])
    assert ("as a function" in caveats) == as_function
    assert pipeline.tokenizer.model_max_length == 40


def test_a_pipeline_that_does_not_truncate_reads_past_its_tokenizers_limit(zoo):
    pipeline = classifier(zoo)
    pipeline.tokenizer.model_max_length = 7
    assert list(audited(pipeline)[0]["prediction"]) == [a["label"] for a in pipeline(TEXTS)]


def test_a_pipelines_own_answers_are_kept(zoo):
    pipeline = classifier(zoo, pipeline_class=Contrary)
    outcomes = api.attack(pipeline, TEXTS, **QUICK).outcomes.sort_values("row")
    assert list(outcomes["prediction"]) == [answer["label"] for answer in pipeline(TEXTS)]
    with pytest.raises(InputError, match="be a proxy"):
        api.attack(classifier(zoo), TEXTS, proxy=pipeline, **QUICK)


@pytest.mark.parametrize(
    ("problem", "options", "threshold", "expected"),
    [
        (None, {"function_to_apply": "sigmoid", "top_k": None}, None, "happy|sure"),
        (None, {"function_to_apply": "sigmoid"}, None, "happy"),
        ("multi_label_classification", {"function_to_apply": "softmax"}, None, "happy"),
        ("multi_label_classification", {"function_to_apply": "none"}, 3.5, "happy"),
        ("multi_label_classification", {"truncation": "only_first"}, None, "happy|sure"),
    ],
)
def test_the_output_function_decides_what_a_label_is(zoo, problem, options, threshold, expected):
    pipeline = of(with_head(zoo, TWO_OUTPUTS, problem), **options)
    outcomes, _ = audited(pipeline, ["The soup is lovely."], threshold=threshold)
    assert list(outcomes["prediction"]) == [expected]
    assert pipeline.model.config.problem_type == problem


def test_half_precision_gets_a_caveat(zoo):
    assert "bfloat16 weights" in audited(classifier(zoo, dtype=torch.bfloat16))[1]
    assert "weights" not in audited(classifier(zoo))[1]


def test_zero_shot_is_attacked_on_its_candidate_labels(zoo):
    given = {"candidate_labels": ["music", "soup", "hotel"], "hypothesis_template": "the {}"}
    pipeline = zero_shot(zoo, **given)
    rows = [(text, pipeline(text)["labels"][0]) for text in TEXTS]
    audit = api.attack(pipeline, rows, **QUICK)
    assert audit.clean_accuracy.value == 1
    assert audit.summary["model"]["labels"] == given["candidate_labels"]
    with pytest.raises(InputError, match="no candidate labels"):
        api.attack(zero_shot(zoo), rows)


def test_zero_shot_with_many_labels_holds_each_against_a_threshold(zoo):
    given = {"candidate_labels": ["music", "soup", "hotel"], "multi_label": True}
    pipeline = zero_shot(zoo, **given)
    answer = pipeline(TEXTS[0])
    outcomes, _ = audited(pipeline, TEXTS[:1], threshold=sum(answer["scores"][1:]) / 2)
    assert list(outcomes["prediction"]) == ["|".join(sorted(answer["labels"][:2]))]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"aggregation_strategy": "first", "stride": 4}, "a stride"),
        ({"ignore_labels": ["O", "B-LOC"]}, "ignore_labels for 'B-LOC'"),
    ],
)
def test_a_tagger_that_reads_otherwise_is_called_as_a_function(zoo, options, message):
    pipeline = hf.pipeline("ner", zoo.trained("bert", "tagging"), **options)
    outcomes, caveats = audited(pipeline, TAGGED)
    assert message in caveats and not outcomes["backward_passes"].any()
    assert list(outcomes["prediction"]) == ["PER", "O" if "ignore_labels" in options else "LOC"]


def test_another_task_is_refused(zoo):
    with pytest.raises(InputError, match="FillMaskPipeline neither classifies nor tags"):
        api.attack(hf.pipeline("fill-mask", zoo.base("bert")), TEXTS, **QUICK)


def tagger(zoo, **options):
    folder = zoo.trained("bert", "tagging")
    return hf.pipeline("token-classification", folder, aggregation_strategy="first", **options)


def padded_on_the_left(zoo):
    pipeline = classifier(zoo, truncation="only_first")
    pipeline.tokenizer.padding_side = "left"
    return pipeline


@pytest.mark.parametrize(
    ("build", "is_batched"),
    [
        (lambda zoo: classifier(zoo, truncation="only_first"), True),
        (lambda zoo: zero_shot(zoo, candidate_labels=["good", "bad"]), True),
        (lambda zoo: tagger(zoo, stride=2), True),
        (lambda zoo: classifier(zoo, truncation="only_first", batch_size=1), False),
        (lambda zoo: classifier(zoo, return_attention_mask=False), False),
        (lambda zoo: classifier(zoo, pipeline_class=FirstWords), False),
        (padded_on_the_left, False),
    ],
)
def test_a_pipeline_gets_batches_only_where_they_change_no_answer(zoo, build, is_batched):
    pipeline, texts, sizes = build(zoo), [*TEXTS, "Anna left Oslo", "good"], []
    call = pipelines.as_function(pipeline, None).call
    alone = [call([text])[0] for text in texts]
    pipeline.model.register_forward_hook(lambda _, __, output: sizes.append(len(output.logits)))
    together = call(texts)
    assert (max(sizes) > 1) == is_batched
    if pipelines.is_tagger(pipeline):
        together, alone = (
            [[(e["start"], e["end"], e["entity_group"]) for e in row] for row in answers]
            for answers in (together, alone)
        )
        assert together == alone and any(alone)
    else:
        assert torch.allclose(torch.tensor(together), torch.tensor(alone), atol=1e-5)
