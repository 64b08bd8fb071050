"""A model under random noise."""

from subvert.audit.noise_job import run_noise
from subvert.audit.noise_result import NoiseFolder
from subvert.operations.opening import recognise
from subvert.operations.terminal import Terminal
from subvert.tasks.reading import read_corpus
from subvert.workflow.jobs import NoiseJob
from subvert.workflow.running import JobContext


def measure_noise(context: JobContext) -> None:
    job, machine = context.job(NoiseJob), context.hardware.model_dump(exclude={"precision"})
    options = job.options.changed(limit=job.rows, **machine)
    rows, log = read_corpus(job.examples), Terminal(shows_progress=False)
    model, folder = recognise(job.victim), NoiseFolder(context.output.parent, overwrite=True)
    run_noise(model, rows, options, job.noise, folder, log, not job.is_given)
