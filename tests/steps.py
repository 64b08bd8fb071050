"""Run one rule's step in this process."""

from subvert.settings.run import Hardware
from subvert.workflow.running import JobContext
from subvert.workflow.steps.data import prepare_data


def run_step(step, job, out):
    step(JobContext(job, "", [], [out], Hardware(), out.parent / "progress"))


def prepared(spec, split, out):
    run_step(prepare_data, {"spec": spec, "split": split}, out)
