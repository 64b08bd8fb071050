"""The scheduler: many searches at once, their model work pooled into batches.

A search is a generator. It yields a `ModelRequest` when it needs a model and is resumed with the
answers, so it reads as plain code for one example: `answers = yield from operation(items)`.
"""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

from subvert.errors.messages import is_out_of_memory

In = TypeVar("In")
Out = TypeVar("Out")
Result = TypeVar("Result")

Search: TypeAlias = Generator["ModelRequest", list[Any], Result]


@dataclass(eq=False, slots=True)
class Tally:
    """Counts the sequences sent through one model. The model adds to the counts itself."""

    forward: int = 0
    backward: int = 0
    partial: float = 0.0  # estimates, each as its share of a full pass's arithmetic

    @property
    def total(self) -> float:
        return self.forward + self.backward + self.partial


@dataclass(eq=False, frozen=True)
class Operation(Generic[In, Out]):
    """Work that one model does on a batch.

    `run` must leave its items unchanged, since a batch that fails is split and tried again. Unless
    there is a `weight`, it must send each item through the model equally often.
    """

    run: Callable[[Sequence[In]], Sequence[Out]]
    length: Callable[[In], int]
    tally: Tally
    helper: Tally = field(default_factory=Tally)  # counts a second model that `run` also calls
    may_pad: bool = True  # if not, a batch holds items of one length
    needs_padding: bool = True  # if not, items of any length go together at no cost
    share: Callable[[In], float] | None = None  # the partial passes that an item takes
    weight: Callable[[Out], int] | None = None  # a batch's passes are shared out in this proportion
    kept_bytes: Callable[[In], int] | None = None  # the memory that a search keeps of an answer

    def __call__(self, items: Sequence[In]) -> Search[list[Out]]:
        return (yield ModelRequest(self, items)) if items else []


@dataclass(slots=True)
class ModelRequest:
    """What a search waits for. The scheduler fills in the answers and what they cost."""

    operation: Operation[Any, Any]
    items: Sequence[Any]
    answers: list[Any] = field(default_factory=list)
    passes: Tally = field(default_factory=Tally)
    helper_passes: float = 0
    seconds: float = 0.0
    error: Exception | None = None
    turns: int = 0  # the scheduler's turns that it has waited
    kept_bytes: int = field(init=False)  # the memory that its search holds once it is answered

    def __post_init__(self) -> None:
        size_of = self.operation.kept_bytes
        self.kept_bytes = sum(map(size_of, self.items)) if size_of else 0

    @property
    def tokens(self) -> int:
        return sum(map(self.operation.length, self.items))


@dataclass(frozen=True)
class BatchLimits:
    searches: int = 128  # that run at once
    tokens: int = 1024  # in a batch, padding included
    padding: int = 48  # more wasted tokens than this cost more than starting another batch
    kept_bytes: int = 2**29  # for what all live searches keep between requests, such as traces


_MAX_TURNS = 6  # that a request waits for its batch to fill
_BATCHES_TO_RECOVER = 16
ONE_AT_A_TIME = BatchLimits(searches=1, tokens=1)

_Place: TypeAlias = tuple[ModelRequest, int]  # a request, and the index of one of its items


class _TokenLimit:
    """The size of one operation's batches. It falls when memory runs out, and recovers later.

    A shortage may pass, as when another program leaves the GPU. If it does not, each failed
    attempt to grow doubles the wait for the next.
    """

    def __init__(self, most: int) -> None:
        self.tokens = self._most = most
        self._wait, self._successes, self._has_grown = _BATCHES_TO_RECOVER, 0, False

    def note_shortage(self, tokens: int) -> None:
        if self._has_grown:
            self._wait *= 2
        self.tokens = min(self.tokens, max(1, tokens // 2))
        self._successes, self._has_grown = 0, False

    def note_success(self) -> None:
        self._successes += 1
        if self._successes >= self._wait and self.tokens < self._most:
            self.tokens = min(self._most, 2 * self.tokens)
            self._successes, self._has_grown = 0, True


class Scheduler:
    def __init__(self, limits: BatchLimits) -> None:
        self._limits = limits
        self._token_limits = defaultdict[Operation[Any, Any], _TokenLimit](
            lambda: _TokenLimit(limits.tokens)
        )

    def run(self, searches: Iterable[Search[Result]]) -> Iterator[Result]:
        """Yield each search's result as it ends. An item's error is raised inside its search."""
        unstarted = iter(searches)
        waiting: deque[tuple[Search[Result], ModelRequest]] = deque()  # oldest first
        held: list[tuple[Search[Result], ModelRequest]] = []  # waiting for their batch to fill
        while True:
            # A turn serves the oldest searches, and only as many as fit a batch and the memory.
            # They then end one after another, so a run that is killed loses the work of only a few.
            turn: list[tuple[Search[Result], ModelRequest]] = []
            tokens, kept = 0, sum(request.kept_bytes for _, request in held)
            while True:
                if waiting:
                    tokens += waiting[0][1].tokens
                    kept += waiting[0][1].kept_bytes
                    if turn and tokens > self._limits.tokens:
                        break
                    if (turn or held) and kept > self._limits.kept_bytes:
                        break
                    turn.append(waiting.popleft())
                elif len(turn) + len(held) < self._limits.searches and (
                    search := next(unstarted, None)
                ):
                    try:
                        waiting.append((search, next(search)))
                    except StopIteration as end:
                        yield end.value
                else:
                    break
            if not (turn := held + turn):
                return
            due = self._due([request for _, request in turn])
            held = [pair for pair in turn if pair[1].operation not in due]
            turn = [pair for pair in turn if pair[1].operation in due]
            self._serve([request for _, request in turn])
            for search, answered in reversed(turn):
                try:
                    waiting.appendleft((search, _resume(search, answered)))
                except StopIteration as end:
                    yield end.value

    def in_order(self, searches: Iterable[Search[Result]]) -> list[Result]:
        """Run the searches, and return their results in the same order."""

        def numbered(number: int, search: Search[Result]) -> Search[tuple[int, Result]]:
            return number, (yield from search)

        results = dict(self.run(numbered(*pair) for pair in enumerate(searches)))
        return [results[number] for number in range(len(results))]

    def map(self, operation: Operation[In, Out], items: Sequence[In]) -> list[Out]:
        """Run one operation on many items, outside any search."""
        return next(self.run([operation(items)]))

    def _due(self, requests: list[ModelRequest]) -> set[Operation[Any, Any]]:
        """Choose the operations to run in this turn.

        Even a small batch has to read all the weights, so it waits a few turns for more items.
        """
        tokens, due = Counter[Operation[Any, Any]](), set()
        for request in requests:
            tokens[request.operation] += request.tokens
            request.turns += 1
            if request.turns >= _MAX_TURNS or tokens[request.operation] >= self._limits.tokens // 2:
                due.add(request.operation)
        return due | {tokens.most_common(1)[0][0]}

    def _serve(self, requests: list[ModelRequest]) -> None:
        """Pool the requests' items by operation, and run each pool in batches."""
        pools: dict[Operation[Any, Any], list[_Place]] = defaultdict(list)
        for request in requests:
            request.answers = [None] * len(request.items)
            pools[request.operation] += [(request, index) for index in range(len(request.items))]
        for operation, places in pools.items():
            for batch in self._cut(operation, places):
                self._run_batch(operation, batch)

    def _cut(self, operation: Operation[Any, Any], places: list[_Place]) -> Iterator[list[_Place]]:
        """Sort the items by length, and cut them into batches that keep within the limits."""
        lengths = [operation.length(request.items[index]) for request, index in places]
        batch: list[_Place] = []
        real_tokens = 0
        most_padding = self._limits.padding if operation.may_pad else 0
        for length, place in sorted(zip(lengths, places, strict=True), key=lambda pair: pair[0]):
            most_tokens = self._token_limits[operation].tokens
            padded_tokens = len(batch) * length if operation.needs_padding else real_tokens
            if batch and (
                padded_tokens + length > most_tokens or padded_tokens - real_tokens > most_padding
            ):
                yield batch
                batch, real_tokens = [], 0
            batch.append(place)
            real_tokens += length
        yield batch

    def _run_batch(self, operation: Operation[Any, Any], batch: list[_Place]) -> None:
        batch = [(request, index) for request, index in batch if request.error is None]
        if not batch or self._try_batch(operation, batch):
            return
        # Halving frees memory, and narrows any other error down to the item that causes it.
        half = len(batch) // 2
        self._run_batch(operation, batch[:half])
        self._run_batch(operation, batch[half:])

    def _try_batch(self, operation: Operation[Any, Any], batch: list[_Place]) -> bool:
        """Run a batch and share out its cost. Return False if it failed and can be split."""
        items = [request.items[index] for request, index in batch]
        tally = operation.tally
        forward, backward, helped = tally.forward, tally.backward, operation.helper.total
        started = time.perf_counter()
        try:
            answers = operation.run(items)
        except Exception as error:
            if len(batch) == 1:
                batch[0][0].error = error
            elif is_out_of_memory(error):
                lengths = [operation.length(item) for item in items]
                tokens = len(items) * max(lengths) if operation.needs_padding else sum(lengths)
                self._token_limits[operation].note_shortage(tokens)
            return len(batch) == 1
        self._token_limits[operation].note_success()
        seconds = time.perf_counter() - started
        weights = [operation.weight(answer) if operation.weight else 1 for answer in answers]
        whole = sum(weights)
        for (request, index), answer, weight in zip(batch, answers, weights, strict=True):
            request.seconds += seconds * weight / whole
            request.answers[index] = answer
            request.passes.forward += (tally.forward - forward) * weight // whole
            request.passes.backward += (tally.backward - backward) * weight // whole
            request.passes.partial += (
                operation.share(request.items[index]) if operation.share else 0
            )
            request.helper_passes += (operation.helper.total - helped) * weight // whole
        return True


def _resume(search: Search[Any], answered: ModelRequest) -> ModelRequest:
    request = search.throw(answered.error) if answered.error else search.send(answered.answers)
    # A search may hold a trace until it ends, or until its next one takes that trace's place.
    request.kept_bytes = max(request.kept_bytes, answered.kept_bytes)
    return request
