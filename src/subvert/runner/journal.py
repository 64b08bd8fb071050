"""Each outcome reaches the disk as it ends, so that a run that is killed can go on."""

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

_OPENING = b'{"format_version"'
_SYNC_SECONDS = 2.0  # a killed process loses nothing; a machine that goes down, at most this


class Journal:
    """JSON Lines: the request, and then a line for each outcome."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.earlier_seconds: dict[str, float] = defaultdict(float)  # by attack

    def request(self) -> dict[str, Any] | None:
        """That of the unfinished run, if there is one."""
        if not self.path.exists():
            return None
        with self.path.open("rb") as file:
            line = file.readline()
        if not line.endswith(b"\n") and _OPENING.startswith(line[: len(_OPENING)]):
            return None  # cut short before any outcome
        try:
            head = json.loads(line)
            store.check_version(self.path, head["format_version"])
            return head["request"]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.path} is no record of a run. Move it away.") from None

    def start_afresh(self, request: Mapping[str, Any]) -> None:
        head = {"format_version": store.FORMAT_VERSION, "request": request}
        disk.write_text(self.path, f"{json.dumps(head)}\n")

    def start(self, request: Mapping[str, Any], targets: Sequence[Target]) -> list[Outcome]:
        """Returns what an unfinished run of this request had done, and drops any other's."""
        if self.request() != request:
            self.start_afresh(request)
            return []
        by_key = {(target.row, target.token_start): target for target in targets}
        outcomes = {}  # a survivor's verified outcome comes later, and replaces its first
        with self.path.open("r+b") as file:
            line = file.readline()
            for line in file:
                with suppress(ValueError):  # a kill or a full disk may have cut it
                    row = json.loads(line)
                    target = by_key[row["row"], row["token_start"]]
                    outcomes[row["attack"], target] = store.outcome_of(row, target)
                    self.earlier_seconds[row["attack"]] += row["seconds"]
            if not line.endswith(b"\n"):
                file.write(b"\n")
        return list(outcomes.values())

    def keep(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        """Errors are left out, so that they are tried again."""
        with self.path.open("a", encoding="utf-8", buffering=1) as file:
            written = synced = time.perf_counter()
            for outcome in outcomes:
                if outcome.status is not Status.ERROR:
                    now = time.perf_counter()
                    row = {**store.outcome_row(outcome), "seconds": now - written}
                    file.write(f"{json.dumps(row)}\n")
                    written = now
                    if now - synced > _SYNC_SECONDS:
                        os.fsync(file.fileno())
                        synced = now
                yield outcome
