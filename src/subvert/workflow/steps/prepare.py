"""Do an attack's prepared work."""

import pkgutil

from subvert.workflow.running import JobContext


def prepare(context: JobContext, kind: str) -> None:
    """Do an attack's prepared work. `kind` names the module and class of its `Preparation`."""
    work = context.job(pkgutil.resolve_name(kind))
    pkgutil.resolve_name(work.writer)(work, context.output, context.hardware)
