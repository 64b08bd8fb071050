"""All that decides an audit's outcomes. Work is reused only for the very same request."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

from subvert.cache import digest
from subvert.identity.code import code_digest, libraries_digest
from subvert.identity.named import by_content
from subvert.jobs.survey import Survey
from subvert.models.classifier import Classifier
from subvert.models.identity import parts_of
from subvert.models.masked_lm import masked_lm_name
from subvert.models.victim import Victim
from subvert.records import Example, Target
from subvert.runner.campaign import Plan
from subvert.settings.audit import AuditSettings
from subvert.settings.tpgd import TpgdSettings

_REQUESTED = {"seed", "edit_premise", "worst_case", "defence"}
_IN_ITS_ROW = ("text", "context", "tokens", "aim")


def audit_request(
    victim: Victim,
    proxy: Classifier | None,
    survey: Survey,
    plans: Sequence[Plan],
    settings: AuditSettings,
) -> dict[str, Any]:
    """Flat, so that a difference has a name."""
    attacks, parts = [plan.attack for plan in plans], parts_of(victim.fingerprint)
    request = {
        "model": parts.weights if parts else victim.fingerprint,
        "labels": victim.labels,
        "threshold": victim.threshold,
        "model config": parts and parts.config,
        "tokenizer": parts and parts.tokenizer,
        "proxy": proxy and proxy.fingerprint,
        "attack": sorted(attacks),
        **settings.model_dump(include=_REQUESTED),
        "precision": str(victim.runtime.dtype).removeprefix("torch."),
        "goal": asdict(survey.scope.aim),
        "rows": rows_identity(survey.sample.examples, survey.targets),
        "own_predictions": survey.mapping is None,
        "keep_meaning": plans[0].meaning is not None,
        **flattened("meaning", by_content(plans[0].meaning.plain() if plans[0].meaning else {})),
        **plans[0].budget.plain(),
    }
    for plan in plans:
        values = plan.settings.plain()
        if isinstance(plan.settings, TpgdSettings) and proxy is not None:
            values["masked_lm"] = masked_lm_name(proxy, plan.settings.masked_lm)
        request |= flattened(plan.attack, by_content(values))
    request["code"] = code_digest("subvert.jobs.audit", attacks=attacks)
    request["libraries"] = libraries_digest()
    return json.loads(json.dumps(request))


def rows_identity(examples: Iterable[Example], targets: Iterable[Target] = ()) -> str:
    """Every field of each. A long row is read once, however many targets it holds."""
    of_a_target = [field.name for field in fields(Target) if field.name not in _IN_ITS_ROW]
    return digest(
        [[getattr(example, field.name) for field in fields(Example)] for example in examples],
        [[repr(t.aim), *(getattr(t, name) for name in of_a_target)] for t in targets],
    )


def flattened(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = f"{prefix}.{key}"
        flat |= flattened(name, value) if value and isinstance(value, Mapping) else {name: value}
    return flat
