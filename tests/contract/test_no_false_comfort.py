"""Whatever the attack, the caps and the texts, a victim that any edit breaks is never robust."""

import pytest
import tiny
from hypothesis import given, settings
from hypothesis import strategies as st

from subvert.attacks.catalogue import ATTACKS
from subvert.audit.clean_marks import clean_marks
from subvert.audit.files import Run, SideResults
from subvert.audit.metadata import AuditMetadata, Survey
from subvert.audit.result import Audit
from subvert.audit.summary import summarise
from subvert.data.corpus import Corpus
from subvert.gating import judging
from subvert.gating.settings import GateSettings
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.operations.options import AttackOptions
from subvert.records import Example, Score, Task
from subvert.reporting import rates
from subvert.reporting.measured import Measured
from subvert.settings.run import Budget
from subvert.storage import store
from subvert.storage.frames import frame_of
from subvert.tasks.catalogue import targets_of

WORDS = [*tiny.GOOD, *tiny.THINGS, "The", "is", "a", "?!", "12", "这家店", "отлично", "👩\u200d🍳"]
TEXTS = st.lists(st.lists(st.sampled_from(WORDS), max_size=7).map(" ".join), min_size=1, max_size=3)
BUDGETS = st.builds(
    Budget,
    max_queries=st.none() | st.integers(0, 12),
    max_edits=st.none() | st.integers(0, 4),
    max_words_changed=st.none() | st.sampled_from([0.05, 0.1, 0.25, 1.0]),
)


class Scripted(Classifier):
    """A real network for gradients, whose answers to real strings are fixed."""

    breaks = True

    def answer(self, goal, text):
        yield from ()
        return "negative" if self.breaks and text != goal.target.text else "positive"

    def scores(self, goal, texts):
        yield from ()
        return [Score(*[-1 if self.breaks and t != goal.target.text else 1] * 2) for t in texts]


def audit_of(zoo, attack, victim, proxy, texts, budget):
    prepared_attack = zoo.prepared_attack(attack, victim, "text", proxy, budget)
    examples = [Example(row, text, "positive") for row, text in enumerate(texts)]
    corpus = Corpus("toy", Task.TEXT, examples)
    outcomes = prepared_attack.run(targets_of(corpus))
    table = frame_of(store.outcome_parts(outcomes))
    about = AuditMetadata(
        victim=victim.describe(),
        attacks={attack: prepared_attack.describe()},
        survey=Survey(defences=[], targets=len(texts), source="toy", goal="any other label"),
        versions={},
    )
    runs = [Run(attack, Measured(table), about.attacks[attack], saw_all=True)]
    audit = Audit(table, summarise(runs, about, SideResults()), runs)
    known = dict.fromkeys(targets_of(corpus), "positive")
    return judging.Tested(audit, clean_marks(victim, corpus, AttackOptions(), known))


USES = [(name, ATTACKS[name].proxy == "required") for name in ATTACKS.ours]
USES += [(name, True) for name in ATTACKS.ours if ATTACKS[name].proxy == "optional"]


@pytest.fixture(params=USES, ids=lambda use: use[0] + "+proxy" * use[1])
def arena(request, zoo):
    (attack, with_proxy), runtime = request.param, Runtime.choose()
    weak, strong = (Scripted.load(zoo.trained("bert", "text"), runtime) for _ in range(2))
    strong.breaks = False
    proxy = zoo.load("bert", "text", seed=1) if with_proxy else None

    def run(robust, texts, budget):
        return audit_of(zoo, attack, strong if robust else weak, proxy, texts, budget)

    return run


def check_never_robust(arena, examples):
    @settings(max_examples=examples)
    @given(TEXTS, BUDGETS)
    def check(texts, budget):
        weak, strong = arena(False, texts, budget), arena(True, texts, budget)
        assert weak.audit.summary["errors"] == 0
        assert weak.audit.accuracy_under_attack == rates.Rate(0, len(texts))
        survivors = rates.survivors(strong.audit.outcomes)
        assert (survivors["edited_texts"] > 0).all() and survivors["reason"].notna().all()
        lenient = GateSettings(min_accuracy_under_attack=0.01, tolerance=1)
        assert not judging.judge(weak, strong, lenient)

    check()


def test_a_victim_that_any_edit_breaks_is_never_robust(arena):
    check_never_robust(arena, examples=3)


@pytest.mark.exhaustive
def test_the_same_on_many_more_cases(arena):
    check_never_robust(arena, examples=15)


def test_a_victim_that_is_really_robust_passes(arena):
    texts = [f"The {thing} is {word}." for thing in tiny.THINGS for word in tiny.GOOD[:2]]
    tested = arena(True, texts, Budget())
    assert tested.audit.accuracy_under_attack == rates.Rate(10, 10)
    assert judging.judge(tested, tested, GateSettings(tolerance=0.25))
