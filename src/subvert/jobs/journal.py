"""Each outcome reaches the disk as it ends, so that a run that is killed can go on."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from subvert import store
from subvert.errors import InputError
from subvert.records import Outcome, Status, Target


class Journal:
    """JSON Lines: the request, and then a line for each outcome."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def request(self) -> dict[str, Any] | None:
        """That of the unfinished run, if there is one."""
        if not self.path.exists():
            return None
        try:
            with self.path.open("rb") as file:
                head = json.loads(file.readline())
            store.check_version(self.path, head["format_version"])
            return head["request"]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.path} is no record of a run. Move it away.") from None

    def start(self, request: Mapping[str, Any], targets: Sequence[Target]) -> list[Outcome]:
        """Returns what an unfinished run of this request had done."""
        rows = []
        if self.request() == request:
            for line in self.path.read_bytes().split(b"\n")[1:]:
                with suppress(ValueError):  # a kill may have cut the last line
                    rows.append(json.loads(line))
        head = {"format_version": store.FORMAT_VERSION, "request": request}
        store.write_text(self.path, "".join(f"{json.dumps(line)}\n" for line in (head, *rows)))
        by_key = {(target.row, target.token_start): target for target in targets}
        return [store.outcome_of(row, by_key[row["row"], row["token_start"]]) for row in rows]

    def keep(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        """Errors are left out, so that they are tried again."""
        with self.path.open("a", encoding="utf-8", buffering=1) as file:
            for outcome in outcomes:
                if outcome.status is not Status.ERROR:
                    file.write(f"{json.dumps(store.outcome_row(outcome))}\n")
                yield outcome
