"""Every attack off the host: on a pretended GPU anywhere, and on a real one if there is one."""

import os
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace

import pytest
import tiny
import torch
from pretend_gpu import DEVICE, PretendGpu

from subvert.attacks.catalogue import ATTACKS
from subvert.data.corpus import Corpus
from subvert.models.hardware.runtime import Runtime, gpu_limits
from subvert.models.victims.classifier import Classifier
from subvert.operations.train import train
from subvert.records import Status, Task
from subvert.scheduling.scheduler import BatchLimits, Scheduler
from subvert.settings.run import Hardware
from subvert.training.settings import TrainRequest

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
ON_GPU = [pytest.mark.gpu, needs_gpu]
SLOW = pytest.mark.exhaustive
QUICK_ATTACKS = ("scalpel", "cwba", "tpgd", "gbda", "bae")


@pytest.fixture(params=["pretended", pytest.param("cuda", marks=ON_GPU)])
def device(request):
    """A runtime, and the context in which to use it."""
    if request.param == "cuda":
        return Runtime.choose(Hardware(device="cuda")), nullcontext()
    return Runtime(DEVICE, torch.float32, BatchLimits()), PretendGpu()


def campaign_on(runtime, zoo, attack, family="bert", task="text", **overrides):
    victim = Classifier.load(zoo.trained(family, task), runtime)
    needs_proxy = ATTACKS[attack].proxy == "required"
    proxy = Classifier.load(zoo.trained(family, task), runtime) if needs_proxy else None
    return zoo.prepared_attack(attack, victim, task, proxy, **overrides)


def warm(zoo, attack, family="bert", task="text", **overrides):
    """Builds the models and fills the caches on the host."""
    return campaign_on(
        Runtime.choose(Hardware(device="cpu")), zoo, attack, family, task, **overrides
    )


def test_the_pretended_gpu_is_strict():
    with PretendGpu() as gpu:
        there = torch.ones(2).to(DEVICE)
        with pytest.raises(RuntimeError, match="both"):
            there + torch.ones(2)
        with pytest.raises(TypeError):
            (there * 2).numpy()
        assert (there.cpu() + torch.ones(2)).numpy().sum() == 2 * there.sum().item()
    assert gpu.waits == ["to", "to", "item"]


@pytest.mark.parametrize(
    "attack", [pytest.param(a, marks=[] if a in QUICK_ATTACKS else SLOW) for a in ATTACKS]
)
def test_each_attack_keeps_its_tensors_on_the_device(zoo, device, attack):
    runtime, context = device
    targets = zoo.targets("text", 3)
    expected = list(warm(zoo, attack).run(targets))
    with context:
        outcomes = list(campaign_on(runtime, zoo, attack).run(targets))
    assert [o.reason for o in outcomes if o.status is Status.ERROR] == []
    assert {o.target: o.prediction for o in outcomes} == {o.target: o.prediction for o in expected}


@pytest.mark.exhaustive
@pytest.mark.parametrize("family", [*tiny.FAMILIES, "distilbert", "electra", "deberta-v2"])
def test_padded_batches_score_as_on_the_host(zoo, device, family):
    runtime, context = device
    model = zoo.trained(family, "text")
    texts = [example.text for example in tiny.examples("text", 6)]

    def logits(runtime):
        victim = Classifier.load(model, replace(runtime, dtype=torch.float32))
        batch = victim.pad([encoding.tokens for encoding in victim.subwords.encode(texts)])
        assert batch.has_padding
        return victim.logits(batch).cpu()

    expected = logits(Runtime.choose(Hardware(device="cpu")))
    with context:
        found = logits(runtime)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("attack", "family", "task"),
    [
        ("cwba", "bert", "text"),
        pytest.param("cwba", "roberta", "tagging", marks=SLOW),
        pytest.param("cwba", "xlnet", "text", marks=SLOW),
        pytest.param("tpgd", "albert", "text", marks=SLOW),
        pytest.param("gbda", "bert", "text", marks=SLOW),
    ],
)
def test_the_host_never_waits_inside_an_optimiser_step(zoo, monkeypatch, attack, family, task):
    """From one backward pass to the next, within one request."""
    warm(zoo, attack, family, task)
    gpu, count_backward, between = PretendGpu(), Classifier._count_backward, []
    try_batch, marks = Scheduler._try_batch, []

    def marking(self, gradient):
        marks.append(len(gpu.waits))
        count_backward(self, gradient)

    def recording(*arguments):
        marks.clear()
        done = try_batch(*arguments)
        if len(marks) > 1:
            between.append(gpu.waits[marks[0] : marks[-1]])
        return done

    monkeypatch.setattr(Classifier, "_count_backward", marking)
    monkeypatch.setattr(Scheduler, "_try_batch", recording)
    with gpu:
        runtime = Runtime(DEVICE, torch.float32, BatchLimits())
        list(campaign_on(runtime, zoo, attack, family, task).run(zoo.targets(task, 4)))
    assert between and not any(between), between


@pytest.mark.gpu
@needs_gpu
def test_a_gpu_trains_and_searches_in_bfloat16(zoo, tmp_path):
    runtime = Runtime.choose()
    corpus = Corpus("toy", Task.TEXT, tiny.examples("text", 160))
    train(TrainRequest(base=zoo.base("bert"), training={"learning_rate": 6e-3}), corpus, tmp_path)
    victim = Classifier.load(str(tmp_path), runtime)
    outcomes = list(zoo.prepared_attack("scalpel", victim, "text").run(zoo.targets("text", 8)))
    assert Status.SUCCESS in {outcome.status for outcome in outcomes}
    fast = torch.cuda.is_bf16_supported(including_emulation=False)
    assert victim.runtime.dtype == (torch.bfloat16 if fast else torch.float32)
    assert victim.network.dtype == torch.float32


@pytest.mark.gpu
@needs_gpu
def test_no_attention_runs_on_cudnn(zoo):
    prepared_attack = campaign_on(Runtime.choose(), zoo, "scalpel")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        list(prepared_attack.run(zoo.targets("text", 4)))
    attention = {event.key for event in profile.key_averages() if "attention" in event.key}
    assert attention and not any("cudnn" in name for name in attention)


def test_batches_follow_the_free_memory():
    small, medium, large = (gpu_limits(gigabytes * 2**30) for gigabytes in (1, 16, 80))
    assert BatchLimits().tokens == small.tokens < medium.tokens == large.tokens // 5


def test_jobs_that_run_together_get_a_gpu_each_and_a_third_waits(tmp_path):
    job = "from subvert.scheduling.gpus import *\n"
    job += "with own_gpu(): print(*visible_gpus(), flush=True); input()"
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "3,5,-1,7", "TMPDIR": str(tmp_path)}

    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", job], env=environment, **pipes)

    with start() as first, start() as second:
        held = [process.stdout.readline() for process in (first, second)]
        with start() as third:
            first.kill()
            taken = third.stdout.readline()
            for process in (second, third):
                process.communicate("\n")
    assert sorted(held) == ["3\n", "5\n"] and taken == held[0]
