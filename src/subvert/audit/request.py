"""Collect all that decides an audit's outcomes."""

from dataclasses import asdict

from subvert.attacks.catalogue import ATTACKS, VERIFIER
from subvert.identity.code import code_digest
from subvert.identity.named import by_content
from subvert.identity.request import Request
from subvert.identity.rows import rows_identity
from subvert.models.checkpoints.identity import parts_of
from subvert.models.checkpoints.lineage import likely_base
from subvert.operations.attack import AttackOperation
from subvert.runner.plan import modules_of
from subvert.settings.base import flattened
from subvert.settings.resources import Resource, renamed
from subvert.storage.cache import digest

_REQUESTED = {"seed", "edit_premise", "worst_case", "defence"}


def audit_request(operation: AttackOperation) -> Request:
    victim, proxy, clean = operation.victim, operation.proxy, operation.clean
    parts, first = parts_of(victim.fingerprint), operation.plans[0]

    def with_base(resource: Resource | None, name: str | None) -> str | None:
        """Name the model that a setting leaves to be the proxy's base."""
        is_left_open = resource and resource.of_proxy and not name
        return likely_base(proxy.name, proxy.network.config) if is_left_open and proxy else name

    inputs = {
        "model": parts.weights if parts else victim.fingerprint,
        "labels": victim.labels,
        "threshold": victim.threshold,
        "model config": parts and parts.config,
        "tokenizer": parts and parts.tokenizer,
        "proxy": proxy and proxy.fingerprint,
        "rows": rows_identity(clean.sample.examples, clean.targets),
    }
    settings = {
        "attack": sorted(plan.attack for plan in operation.plans),
        **operation.options.model_dump(include=_REQUESTED),
        "goal": asdict(clean.goal.spec),
        "own_predictions": clean.mapping is None,
        "keep_meaning": first.meaning is not None,
        **flattened(by_content(first.meaning) if first.meaning else {}, "meaning."),
        **first.budget.plain(),
    }
    if victim.positive:
        settings["positive"] = victim.positive
    if operation.is_filter:
        settings["filter"] = True
    if operation.options.false_alarm_rate is not None:
        settings["false_alarm_rate"] = operation.options.false_alarm_rate
    if operation.options.verify != "auto":
        settings["verify"] = operation.options.verify
    if victim.own_words:
        inputs["own words"] = digest(victim.own_words)
    for plan in operation.plans:
        settings |= flattened(by_content(renamed(plan.settings, with_base)), f"{plan.attack}.")
    modules = modules_of(operation.plans)
    code = code_digest("subvert.audit.job", *modules, *ATTACKS[VERIFIER].modules())
    return Request(inputs, settings, victim.runtime.dtype, code)
