"""How often Snakemake's scheduler wakes itself."""

import threading

import pytest
from snakemake.scheduling.job_scheduler import JobScheduler

from subvert.workflow.scheduler import keep_one_timer


@pytest.mark.parametrize(("is_patched", "wakes"), [(False, 40), (True, 2)])
def test_many_finished_jobs_leave_one_timer(monkeypatch, is_patched, wakes):
    """If the case without the patch fails, Snakemake no longer needs it."""
    pending = []
    monkeypatch.setattr(threading.Timer, "start", lambda timer: pending.append(timer.function))
    scheduler = JobScheduler.__new__(JobScheduler)
    scheduler._open_jobs = threading.Semaphore(0)
    if is_patched:
        keep_one_timer(scheduler)
    for _second in range(2):
        for _job in range(20):
            scheduler._schedule_reevalutation(1)
        while pending:
            pending.pop()()
    assert sum(scheduler._open_jobs.acquire(blocking=False) for _ in range(99)) == wakes
