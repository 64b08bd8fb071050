"""Measure a run's saved outcomes or, with none, check that the metric can run."""

from pathlib import Path
from typing import Any

from subvert.metrics.catalogue import metric_settings
from subvert.operations.measure import check_metric, measure
from subvert.settings.base import Settings
from subvert.settings.resources import ResultFile
from subvert.workflow.running import JobContext


class MetricJob(Settings):
    """A metric's job. It is not in jobs.py, whose imports USE's environment lacks."""

    metric: str
    settings: Any  # the metric's own
    outcomes: ResultFile | None


def measure_run(context: JobContext) -> None:
    job = context.job(MetricJob)
    settings = metric_settings(job.metric, {job.metric: job.settings})
    if job.outcomes is None:
        check_metric(job.metric, settings, context.hardware)
    else:
        measure(job.metric, settings, Path(job.outcomes), context.output, context.hardware)
