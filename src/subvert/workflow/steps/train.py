"""Fine-tune one of the config's models."""

from subvert.operations.train import train
from subvert.storage.cache import digest
from subvert.tasks.reading import read_corpus
from subvert.workflow.jobs import TrainJob
from subvert.workflow.running import JobContext


def train_model(context: JobContext) -> None:
    def report(done: int, steps: int) -> None:
        if done % 25 == 0:
            print(f"step {done} of {steps}")

    job, code = context.job(TrainJob), digest(context.params, context.code)
    corpus, out = read_corpus(job.examples), context.output.parent
    print(train(job, corpus, out, context.hardware, report, context.scratch, code))
