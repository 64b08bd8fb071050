"""Write each outcome to disk as soon as it is known, so that a killed run can resume."""

import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from subvert.errors import InputError
from subvert.records import Outcome, Status, Target
from subvert.storage import disk, store

_HEADER_START = b'{"format_version"'
# A killed process loses nothing. A machine that crashes loses the outcomes since the last sync.
_SYNC_SECONDS = 2.0


class Journal:
    """Keeps a JSON Lines file: a header with the run's request, then a line for each outcome."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # The time that earlier, unfinished runs spent on each attack.
        self.earlier_seconds: dict[str, float] = defaultdict(float)

    def request(self) -> dict[str, Any] | None:
        """Read the request of the unfinished run, or return None if there is no such run."""
        if not self.path.exists():
            return None
        with self.path.open("rb") as file:
            line = file.readline()
        if not line.endswith(b"\n") and _HEADER_START.startswith(line[: len(_HEADER_START)]):
            return None  # The run was killed while it wrote the header.
        try:
            head = json.loads(line)
            store.check_version(self.path, head["format_version"])
            return head["request"]
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self.path} is not a progress file that subvert wrote. Move it away."
            ) from None

    def start_afresh(self, request: Mapping[str, Any]) -> None:
        head = {"format_version": store.FORMAT_VERSION, "request": request}
        disk.write_text(self.path, f"{json.dumps(head)}\n")

    def start(self, request: Mapping[str, Any], targets: Sequence[Target]) -> list[Outcome]:
        """Return the outcomes that an unfinished run of the same request has already saved.

        If the journal belongs to a different request, it is started afresh.
        """
        if self.request() != request:
            self.start_afresh(request)
            return []
        by_key = {(target.row, target.token_start): target for target in targets}
        outcomes = {}  # A verified survivor has a second line, which replaces its first.
        with self.path.open("r+b") as file:
            line = file.readline()
            for line in file:
                with suppress(ValueError):  # A kill or a full disk may have cut the line short.
                    row = json.loads(line)
                    target = by_key[row["row"], row["token_start"]]
                    outcomes[row["attack"], target] = store.outcome_of(row, target)
                    self.earlier_seconds[row["attack"]] += row["seconds"]
            if not line.endswith(b"\n"):
                file.write(b"\n")
        return list(outcomes.values())

    def keep(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        """Append each outcome and yield it. Errors are not saved, so a resumed run retries them."""
        with self.path.open("a", encoding="utf-8", buffering=1) as file:
            written = synced = time.perf_counter()
            for outcome in outcomes:
                if outcome.status is not Status.ERROR:
                    now = time.perf_counter()
                    row = {**store.outcome_row(outcome), "seconds": now - written}
                    del row["text"], row["adversarial_text"]  # a resumed run has its targets
                    file.write(f"{json.dumps(row)}\n")
                    written = now
                    if now - synced > _SYNC_SECONDS:
                        os.fsync(file.fileno())
                        synced = now
                yield outcome
