"""Build the main tables before the rest, and say when each table is there."""

import math
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

_TABLE_RULES = ("table", "figure")


def build_main_tables_first(dag: Any, main: Collection[str], say: Callable[[str], None]) -> None:
    """Rank the jobs of Snakemake's `dag`, and report on them until they end."""
    due = list(dag.needrun_jobs())
    tables = [job for job in due if job.name in _TABLE_RULES]
    needs = {
        job: list(dag.bfs(dag.dependencies, job, stop=dag.noneedrun_finished))
        for job in tables
        if job.wildcards.table in main
    }
    # The table with the fewest jobs comes first. Snakemake's --prioritize has only one rank.
    for rank, jobs in enumerate(sorted(needs.values(), key=len, reverse=True), start=1):
        for job in jobs:
            dag._priority[job] = max(dag.priority(job), rank)

    def report() -> None:
        for line in _news(dag, due, tables, list(needs)):
            say(line)

    threading.Thread(target=report, daemon=True).start()


def _news(dag: Any, due: Sequence[Any], tables: Sequence[Any], main: list[Any]) -> Iterator[str]:
    began, waiting = time.monotonic(), list(tables)
    if tables:
        yield f"{len(due)} jobs will build {len(tables)} tables and figures."
    while waiting:
        time.sleep(0.5)
        for job in list(filter(dag.finished, waiting)):
            waiting.remove(job)
            done = sum(map(dag.finished, due))
            yield f"{job.output[1]} is ready, after {done} of {len(due)} jobs."
            if job in main and waiting and not any(other in waiting for other in main):
                minutes = (time.monotonic() - began) / 60 * (len(due) - done) / done
                yield (
                    f"The main tables are ready: {', '.join(each.output[1] for each in main)}. "
                    f"At this pace, the rest takes about {math.ceil(minutes)} min."
                )
