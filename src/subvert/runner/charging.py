"""Charge a search's passes and time to its target."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from subvert.records import Cost
from subvert.scheduling.deadline import Deadline
from subvert.scheduling.scheduler import ModelRequest, Search, Tally

Result = TypeVar("Result")


def charge(
    search: Search[Result], cost: Cost, victim: Tally, deadline: Deadline | None = None
) -> Search[Result]:
    """Run a search, add its passes to `cost`, and count its time against the deadline."""
    clock = deadline or Deadline()

    def resume(step: Callable[[Any], ModelRequest], value: Any) -> ModelRequest:
        # Any pass made while the search's own code runs did not go through a request: the attack
        # called the victim directly. It is charged too.
        before = replace(victim)
        try:
            with clock.running():
                return step(value)
        finally:
            cost.forward_passes += victim.forward - before.forward
            cost.backward_passes += victim.backward - before.backward
            cost.partial_passes += victim.partial - before.partial

    try:
        request = resume(search.send, None)
        while True:
            failure = None
            try:
                answers = yield request
            except Exception as error:
                failure = error
            if request.operation.tally is victim:
                cost.forward_passes += request.passes.forward
                cost.backward_passes += request.passes.backward
                cost.partial_passes += request.passes.partial
            else:
                cost.proxy_passes += request.passes.total
            cost.proxy_passes += request.helper_passes
            # A request with no passes is one-off work that all targets share.
            if request.passes.total:
                clock.spend(request.seconds)
            request = resume(search.throw, failure) if failure else resume(search.send, answers)
    except StopIteration as end:
        return end.value
