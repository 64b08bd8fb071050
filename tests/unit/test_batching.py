from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from subvert.scheduling.scheduler import BatchLimits, Operation, Scheduler, Tally


def doubler(batches, fails=lambda items: None):
    tally = Tally()

    def run(items):
        fails(items)
        batches.append(list(items))
        tally.forward += len(items)
        return [2 * item for item in items]

    return Operation(run, lambda item: item, tally)


@given(
    st.lists(st.lists(st.lists(st.integers(1, 30), max_size=5), max_size=4), max_size=12),
    st.builds(BatchLimits, st.integers(1, 6), st.integers(1, 100), st.integers(0, 20)),
)
def test_each_search_gets_its_own_answers_within_the_limits(scripts, limits):
    batches, alive = [], set()
    operation = doubler(batches)

    def search(index, script):
        alive.add(index)
        assert len(alive) <= limits.searches
        answers = []
        for items in script:
            answers.append((yield from operation(items)))
        alive.remove(index)
        return index, answers

    results = dict(Scheduler(limits).run(search(*pair) for pair in enumerate(scripts)))
    assert results == {i: [[2 * x for x in step] for step in s] for i, s in enumerate(scripts)}
    for batch in batches:
        assert len(batch) == 1 or len(batch) * max(batch) <= limits.tokens
        assert len(batch) * max(batch) - sum(batch) <= limits.padding


def test_searches_share_batches_and_an_ended_one_is_replaced_at_once():
    batches = []
    operation = doubler(batches)

    def search(item, rounds):
        for _ in range(rounds):
            yield from operation([item])

    list(Scheduler(BatchLimits(searches=2)).run([search(1, 3), search(2, 1), search(3, 2)]))
    assert batches == [[1, 2], [1, 3], [1, 3]]


def test_searches_that_fill_a_batch_end_one_after_another():
    """So that a kill loses the work of few."""
    batches = []
    operation = doubler(batches)

    def search(item):
        for _ in range(3):
            yield from operation([item] * 4)
        return len(batches)

    assert list(Scheduler(BatchLimits(tokens=40)).run(map(search, [10, 9, 8]))) == [3, 6, 9]


def test_a_batch_out_of_memory_is_halved_and_later_ones_start_small():
    batches, failures = [], []

    def fails(items):
        if len(items) > 2:
            failures.append(len(items))
            raise RuntimeError("CUDA out of memory")

    operation, scheduler = doubler(batches, fails), Scheduler(BatchLimits())
    assert scheduler.map(operation, [5] * 8) == [10] * 8
    failures.clear()
    assert scheduler.map(operation, [5] * 8) == [10] * 8
    assert failures == []


def test_batches_grow_again_once_a_shortage_has_passed():
    batches, room = [], [2]

    def fails(items):
        if len(items) > room[0]:
            raise RuntimeError("CUDA out of memory")

    operation, scheduler = doubler(batches, fails), Scheduler(BatchLimits(tokens=80))
    scheduler.map(operation, [5] * 16)
    room[0] = 100
    scheduler.map(operation, [5] * 400)
    assert len(batches[8]) == 2 and max(map(len, batches)) == 16


def test_a_lasting_shortage_is_tried_ever_more_seldom():
    batches, failures = [], []

    def fails(items):
        if len(items) > 2:
            failures.append(len(batches))
            raise RuntimeError("CUDA out of memory")

    Scheduler(BatchLimits(tokens=20)).map(doubler(batches, fails), [5] * 2000)
    assert len(batches) == 1000 and 2 < len(failures) <= 7


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 8)), max_size=30), st.integers(1, 90))
def test_live_searches_keep_no_more_memory_than_their_budget(scripts, budget):
    """Each keeps its first answer while it sends small requests, which fill no batch."""
    kept, small = {}, doubler([])
    tracing = replace(doubler([]), kept_bytes=lambda item: item)

    def search(index, size, rounds):
        yield from tracing([size])
        kept[index] = size
        assert len(kept) == 1 or sum(kept.values()) <= budget
        for _ in range(rounds):
            yield from small([1])
        return kept.pop(index)

    searches = (search(index, *script) for index, script in enumerate(scripts))
    found = Scheduler(BatchLimits(kept_bytes=budget)).in_order(searches)
    assert found == [size for size, _ in scripts]


def test_an_error_reaches_only_the_search_that_caused_it():
    def fails(items):
        if 3 in items:
            raise ValueError("three")

    operation = doubler([], fails)

    def search(item):
        try:
            return item, (yield from operation([item]))
        except ValueError as error:
            return item, str(error)

    results = dict(Scheduler(BatchLimits()).run(map(search, range(1, 6))))
    assert results == {1: [2], 2: [4], 3: "three", 4: [8], 5: [10]}


def test_a_small_batch_waits_for_more_while_there_is_other_work_but_not_for_ever():
    large, small = [], []
    first, second = doubler(large), doubler(small)

    def search():
        yield from first([10] * 4)
        yield from second([1])

    list(Scheduler(BatchLimits(tokens=45)).run(search() for _ in range(12)))
    assert [len(batch) for batch in small] == [6, 6] and len(large) == 12
