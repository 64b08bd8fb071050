"""A model's training rows, and the adversarial examples that were made from them."""

from dataclasses import replace
from pathlib import Path

from subvert.storage import store
from subvert.tasks.catalogue import with_text
from subvert.tasks.reading import read_corpus
from subvert.workflow.jobs import AugmentJob
from subvert.workflow.running import JobContext
from subvert.workflow.steps.data import write_rows


def augment(context: JobContext) -> None:
    """Add a row for each success, with the gold label or tags of the row that it came from."""
    job = context.job(AugmentJob)
    corpus = read_corpus(job.train)
    clean = corpus.labelled().sample(job.limit, job.seed).examples
    # A text in both splits would teach the model its own test examples.
    untested = replace(corpus, examples=clean).without(read_corpus(job.test))
    by_row = {example.row: example for example in untested.examples}
    adversarial = [
        with_text(by_row[outcome["row"]], outcome["adversarial_text"], job.edit_premise)
        for outcome in store.read_successes(Path(job.outcomes)).to_pylist()
        if outcome["row"] in by_row
    ]
    print(f"{len(adversarial)} adversarial rows beside {len(clean)} clean ones")
    write_rows(corpus, [*clean, *adversarial], context.output)
