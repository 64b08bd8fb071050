"""What a GPU would be asked to do and to hold, counted on the pretended one."""

import numpy as np
import pytest
import tiny
import torch
import transformers as hf
from goals import goal_for
from pretend_gpu import DEVICE, PretendGpu

from subvert.models.fast_loop.splices import Group, Splices
from subvert.models.hardware.runtime import Runtime, gpu_limits
from subvert.models.victims.classifier import Classifier
from subvert.records import Score, Target
from subvert.tasks.goal import CERTAIN

LIMITS = gpu_limits(80 * 2**30)
# The first is the shortest, so that every batch needs padding.
TEXTS = ["good soup", *(example.text for example in tiny.examples("text", 31))]


def random_victim(family="bert", dtype=torch.float32, device=DEVICE, factor=1.0, **settings):
    torch.manual_seed(0)
    words = tiny.tokenizer(family)
    config = tiny.config(family, words)
    config.update({"initializer_range": 0.2, **settings})
    network = hf.AutoModelForSequenceClassification.from_config(config)
    if factor != 1:
        for weight in network.classifier.parameters():
            weight.data *= factor
    victim = Classifier.copy_of(network, words, Runtime(device, dtype, LIMITS))
    return victim, goal_for(Target(0, "a", victim.labels[0]), victim.labels)


def counted(gpu, victim, operation, items):
    """Return the answers, with the torch calls and the host's waits that they took."""
    calls, waits = gpu.calls, len(gpu.waits)
    answers = victim.runtime.scheduler().map(operation, items)
    return answers, (gpu.calls - calls, len(gpu.waits) - waits)


def random_group(trace, candidates, rng):
    starts = rng.integers(1, len(trace.tokens.ids) - 1, candidates)
    return Group(trace, Splices(starts, starts + 1, rng.integers(5, 60, (candidates, 3))))


@pytest.mark.parametrize("family", ["bert", "llama"])
def test_torch_calls_and_waits_grow_with_neither_texts_nor_candidates(family):
    rng, tracing, estimating = np.random.default_rng(0), {}, {}
    with PretendGpu() as gpu:
        victim, goal = random_victim(family, num_hidden_layers=6)
        for texts, candidates in [(4, 32), (16, 32), (32, 8)]:
            questions = victim.questions(goal, TEXTS[:texts])
            found, tracing[texts] = counted(gpu, victim, victim.trace, questions)
            groups = [random_group(each.trace, candidates, rng) for each in found]
            margins, estimating[texts] = counted(gpu, victim, victim.estimate, groups)
            assert np.shape(margins) == (texts, candidates)
    print(f"(calls, waits) by texts: traces {tracing}, estimates {estimating}")  # shown by -s
    assert len(set(tracing.values())) == len(set(estimating.values())) == 1
    calls, waits = estimating[16]
    assert waits <= 12 and tracing[16][1] <= 12
    assert calls <= (1000 if family == "bert" else 1100)  # rotary positions take more


@pytest.mark.parametrize("family", ["bert", "albert", "modernbert", "qwen3"])
def test_a_trace_is_budgeted_at_its_real_size(family):
    victim, goal = random_victim(family, device=torch.device("cpu"))
    (question,) = victim.questions(goal, TEXTS[:1])
    trace = victim.trace.run([question])[0].trace
    kept = [tensor for tensor in (*trace.layers, trace.pooled) if tensor is not None]
    assert victim.trace.kept_bytes(question) == sum(t.untyped_storage().nbytes() for t in kept)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_the_same_margins_are_in_doubt_at_any_scale_of_the_logits(dtype):
    margins = [sign * 10.0**power for sign in (-1, 1) for power in range(-7, 3)]

    def in_doubt(factor):
        victim, _ = random_victim(dtype=dtype, device=torch.device("cpu"), factor=factor)
        assert not victim.is_in_doubt(Score(CERTAIN, CERTAIN))
        return [m for m in margins if victim.is_in_doubt(Score(m * factor, m * factor))]

    assert in_doubt(2.0**-20) == in_doubt(1.0) == in_doubt(2.0**20)
    assert 0 < len(in_doubt(1.0)) < len(margins)


@pytest.mark.parametrize("factor", [1.0, 1e-6, 1e3])
def test_on_a_gpu_bfloat16_does_not_choose_among_the_strongest_texts(factor):
    """A bias keeps every margin far from zero, and two rare pieces are all but the same."""
    texts = ["The soup is q", "The soup is z", "the soup is Q"]
    with PretendGpu():
        victim, goal = random_victim(dtype=torch.bfloat16, factor=factor)
        first, second = victim.subwords.bare_ids(["q", "z"])
        victim.embeddings[second] = victim.embeddings[first] + 1e-3 * victim.embeddings[9]
        victim.network.classifier.bias[0] += 100 * factor
        scheduler, questions = victim.runtime.scheduler(), victim.questions(goal, texts)
        rough = scheduler.map(victim.score, questions)
        exact = scheduler.map(victim.score_exactly, questions)
        (together,) = scheduler.run([victim.scores(goal, texts)])
        passes = victim.tally.forward
        list(scheduler.run([victim.scores(goal, texts[:1])]))
    assert together == exact != rough
    assert victim.tally.forward == passes + 1  # a text with no rival is scored once
