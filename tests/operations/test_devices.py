"""Every attack off the host: on a pretended GPU anywhere, and on a real one if there is one."""

import os
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
import transformers as hf
from commands import ROOT
from goals import goal_for
from pretend_gpu import DEVICE, PretendGpu

from subvert.attacks.catalogue import ATTACKS
from subvert.data.corpus import Corpus
from subvert.models.families import FAMILIES
from subvert.models.fast_loop.splices import NO_PIECE, Group, Splices
from subvert.models.hardware.runtime import Runtime, gpu_limits
from subvert.models.victims.classifier import Classifier
from subvert.operations.train import train
from subvert.records import Status, Target, Task
from subvert.scheduling.scheduler import ONE_AT_A_TIME, BatchLimits, Scheduler
from subvert.settings.run import Hardware
from subvert.training.settings import TrainRequest

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
ON_GPU = [pytest.mark.gpu, needs_gpu]
SLOW = pytest.mark.exhaustive
QUICK_ATTACKS = ("scalpel", "cwba", "tpgd", "gbda", "bae")
DRAW_ON_THE_DEVICE = ("cwba", "tpgd", "gbda")
QUICK_FAMILIES = ("bert", "modernbert", "mpnet", "llama")


def host(precision):
    return Runtime.choose(Hardware(device="cpu", precision=precision))


@pytest.fixture(params=["pretended", pytest.param("cuda", marks=ON_GPU)])
def device(request):
    """Give a function from a precision to a runtime, and the context in which to use that."""
    if request.param == "cuda":
        return lambda name: Runtime.choose(Hardware(device="cuda", precision=name)), nullcontext()
    return lambda name: Runtime(DEVICE, getattr(torch, name), BatchLimits()), PretendGpu()


def campaign_on(runtime, zoo, attack, family="bert", task="text", **overrides):
    victim = Classifier.load(zoo.trained(family, task), runtime)
    needs_proxy = ATTACKS[attack].proxy == "required"
    proxy = Classifier.load(zoo.trained(family, task), runtime) if needs_proxy else None
    return zoo.prepared_attack(attack, victim, task, proxy, **overrides)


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
def test_each_attack_finds_the_same_texts_as_on_the_host(zoo, device, attack):
    """Both search in float64, since float32's rounding can grow over an optimiser's steps.

    CUDA draws other random numbers than the host. So an attack that draws there is compared with
    the host on its clean answers, and otherwise with its own results on one text at a time.
    """
    runtime_in, context = device

    def results(runtime):
        outcomes = campaign_on(runtime, zoo, attack).run(zoo.targets("text", 3))
        return {o.target: (o.prediction, o.status, o.reason, o.edits) for o in outcomes}

    expected = results(host("float64"))
    with context:
        runtime = runtime_in("float64")
        found = results(runtime)
    if runtime.device.type == "cuda" and attack in DRAW_ON_THE_DEVICE:
        assert all(found[target][0] == expected[target][0] for target in expected)
        expected = results(replace(runtime, limits=ONE_AT_A_TIME))
    assert found == expected
    assert Status.ERROR not in {status for _, status, *_ in found.values()}


@SLOW
@pytest.mark.parametrize("attack", list(ATTACKS))
def test_each_attack_runs_in_bfloat16_and_the_host_confirms_its_successes(zoo, device, attack):
    runtime_in, context = device
    campaign_on(host("float32"), zoo, attack)  # builds the models
    with context:
        outcomes = list(
            campaign_on(runtime_in("bfloat16"), zoo, attack).run(zoo.targets("text", 3))
        )
    assert [o.reason for o in outcomes if o.status is Status.ERROR] == []
    broken = [o for o in outcomes if o.status is Status.SUCCESS]
    texts = [o.adversarial_text for o in broken]
    answers = zoo.load("bert", "text", device="cpu").predictions([o.target for o in broken], texts)
    assert answers == [o.adversarial_prediction for o in broken]


@pytest.mark.parametrize(
    "family", [pytest.param(f, marks=[] if f in QUICK_FAMILIES else SLOW) for f in FAMILIES]
)
def test_padded_batches_give_the_hosts_margins_gradients_and_estimates(device, family):
    runtime_in, context = device
    torch.manual_seed(0)
    words = tiny.tokenizer(family)
    config = tiny.config(family, words)
    config.initializer_range = 0.2
    network = hf.AutoModelForSequenceClassification.from_config(config)
    texts = [example.text for example in tiny.examples("text", 6)]
    splices = Splices(np.array([1, 2]), np.array([2, 2]), np.array([[40, 41], [42, NO_PIECE]]))

    def numbers(runtime):
        victim = Classifier.copy_of(network, words, runtime)
        questions = victim.questions(goal_for(Target(0, "a", "LABEL_0"), victim.labels), texts)
        assert len(set(map(len, questions))) > 1
        traced = victim.trace.run(questions)
        found = [victim.score.run(questions), victim.score_exactly.run(questions)]
        found += [each.norms for each in traced]
        if victim.family.layers:
            found += victim.estimate.run([Group(each.trace, splices) for each in traced])
        return np.concatenate([np.ravel(each) for each in found])

    expected = numbers(host("float32"))
    with context:
        assert numbers(runtime_in("float32")) == pytest.approx(expected, abs=1e-3, rel=1e-3)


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
    campaign_on(host("float32"), zoo, attack, family, task)  # builds the models, fills the caches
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


@pytest.mark.parametrize(
    "name", [pytest.param("cpu", marks=SLOW), pytest.param("cuda", marks=ON_GPU)]
)
def test_training_and_searching_in_bfloat16(zoo, tmp_path, name):
    hardware = Hardware(device=name, precision="bfloat16")
    corpus = Corpus("toy", Task.TEXT, tiny.examples("text", 160))
    request = TrainRequest(base=zoo.base("bert"), training={"learning_rate": 6e-3, "epochs": 6})
    train(request, corpus, tmp_path, hardware)
    victim, targets = (
        Classifier.load(str(tmp_path), Runtime.choose(hardware)),
        zoo.targets("text", 8),
    )
    assert victim.predictions(targets) == [target.label for target in targets]
    assert {target.label for target in targets} == set(tiny.LABELS)
    outcomes = zoo.prepared_attack("scalpel", victim, "text").run(targets)
    assert Status.SUCCESS in {outcome.status for outcome in outcomes}
    assert victim.network.dtype == torch.float32


@pytest.mark.gpu
@needs_gpu
def test_a_gpu_searches_in_bfloat16_if_it_has_that():
    is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    assert Runtime.choose().dtype == (torch.bfloat16 if is_native else torch.float32)


@pytest.mark.gpu
@needs_gpu
def test_no_attention_runs_on_cudnn(zoo):
    """BAE's masked LM attends in bfloat16. cuDNN takes no float32, as in a victim's attention."""

    def uses_cudnn(runtime):
        prepared_attack = campaign_on(runtime, zoo, "bae")
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            list(prepared_attack.run(zoo.targets("text", 4)))
        return any("cudnn_attention" in event.key for event in profile.key_averages())

    runtime = Runtime.choose()
    torch.backends.cuda.enable_cudnn_sdp(True)
    if not uses_cudnn(runtime):
        pytest.skip("torch does not choose cuDNN on this card anyway")
    assert not uses_cudnn(Runtime.choose())


def test_make_gpu_needs_no_network(tmp_path):
    (tmp_path / "wheels").mkdir()
    (tmp_path / "wheels/some.whl").touch()
    dry_run = ["make", "--dry-run", "--file", ROOT / "Makefile", "gpu", "PYTHON=their-python"]
    commands = subprocess.check_output(dry_run, cwd=tmp_path, text=True).splitlines()
    assert all("--no-index" in command for command in commands if "pip " in command)
    assert any("their-python benchmarks/run.py gpu" in command for command in commands)


def test_batches_follow_the_free_memory():
    small, medium, large = (gpu_limits(gigabytes * 2**30) for gigabytes in (1, 16, 80))
    assert BatchLimits().tokens == small.tokens < medium.tokens == large.tokens // 5
    assert large.kept_bytes == 5 * medium.kept_bytes <= 80 * 2**30 // 4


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
