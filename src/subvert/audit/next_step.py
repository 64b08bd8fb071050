"""Suggest what to do after an audit, as a command that keeps the user's flags."""

import json
import math
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from subvert.attacks.catalogue import ATTACKS
from subvert.audit.figures import Figures
from subvert.audit.metadata import AuditMetadata
from subvert.noisy_text.drawing import WHOLE_DISGUISES
from subvert.operations.options import NOISE_OPTIONS, DataOptions, ZeroShotOptions
from subvert.operations.source import IN_MEMORY
from subvert.settings.base import flattened

_ENOUGH_TARGETS = 50
_ROBUST = 0.1  # a success rate below this is not worth hardening against
_FUNCTION_FLAGS = {"label", "batch_size"}

Flags = dict[str, Any]


@dataclass(frozen=True)
class NextStep:
    why: str
    command: str | None = None


def next_step(figures: Figures, metadata: AuditMetadata) -> NextStep:
    """Choose a command and say why. A function or rows that were in memory get a placeholder."""
    survey, success, model = figures.data, figures.success, figures.model.name
    given, is_function = _given_flags(figures, metadata), figures.calls is not None
    if is_function and not ("/" in model or ".py:" in model or "candidate_label" in given):
        model = "serve.py:predict"
    data = "DATA" if survey.source == IN_MEMORY else survey.source

    def step(why: str, command: str, rows: str, flags: Flags) -> NextStep:
        words = ["subvert", command, model, rows, *_arguments(flags)]
        return NextStep(why, shlex.join(words))

    if figures.errors or figures.untried == success.total:
        return NextStep("Mend what the caveats name, and run this audit again.")
    is_a_sample = given.get("limit") and survey.rows < survey.source_rows
    if success.total < _ENOUGH_TARGETS and is_a_sample:
        # A rare goal needs many rows for each target. A new limit needs a new folder.
        limit = max(200, survey.rows * math.ceil(2 * _ENOUGH_TARGETS / success.total))
        if limit >= survey.source_rows:
            why = "So few targets say little. Attack all the rows, and bring more if you can."
            return step(why, "attack", data, given | {"limit": None, "out": "audit-all"})
        why = "So few targets say little. Attack more rows."
        return step(why, "attack", data, given | {"limit": limit, "out": f"audit-{limit}"})
    if success.count / success.total < _ROBUST or (is_function and survey.defences):
        why = "See what other kinds of noise and disguise cost."
        kept = {key: given[key] for key in given if key in {*NOISE_OPTIONS, *_FUNCTION_FLAGS}}
        return step(why, "noise", data, {"limit": 500, **kept, "out": "noise"})
    if is_function:
        why = "Put defences in front of the model, and see what the same attack then does."
        defended = {"defence": ["unicode", "spelling"], "out": "defended"}
        return step(why, "attack", data, given | defended)
    why = "Train against such edits, with your labelled training rows in place of TRAINING_DATA."
    flags = _for_hardening(given)
    if flags.pop("false_alarm_rate", None):  # training needs one fixed threshold
        flags["threshold"] = figures.model.threshold
    if figures.filter:
        flags["kind"] = list(WHOLE_DISGUISES)
    if survey.own_predictions:  # rows with no labels cannot judge the result
        flags = _without(flags, DataOptions.model_fields)
    else:
        flags["test"] = data
    return step(why, "harden", "TRAINING_DATA", flags | {"out": "hardened"})


def _given_flags(figures: Figures, metadata: AuditMetadata) -> Flags:
    flags = _inferred_options(figures) if metadata.options is None else dict(metadata.options)
    if "candidate_label" not in flags:
        flags["label"] = figures.model.given_labels
    proxies = [attack.proxy.name for attack in metadata.attacks.values() if attack.proxy]
    return flags | {"proxy": proxies[:1]}


def _inferred_options(figures: Figures) -> Flags:
    """Infer the options from their effects, for outcomes that lack them, such as the workflow's."""
    survey, settings = figures.data, {}
    options = survey.changed_settings
    for name, changed in figures.changed_settings.items():
        preset = (options.get("preset") and name in ATTACKS.ours and ATTACKS[name].realistic) or {}
        settings[name] = {
            k: value for k, value in (changed or {}).items() if preset.get(k) != value
        }
    attacks = {"attack": list(settings), "settings": {k: v for k, v in settings.items() if v}}
    return {**options, **attacks, **figures.budget.plain(), "defence": survey.defences}


def _for_hardening(given: Flags) -> Flags:
    """Keep the flags that `harden` takes. It has no proxy, and needs a cap for a word attack."""
    has_cap = given.get("max_edits") or given.get("max_words_changed")

    def can_judge(name: str) -> bool:
        if name not in ATTACKS.ours:  # a plug-in may not be installed where the audit is read
            return True
        return ATTACKS[name].proxy != "required" and bool(has_cap or not ATTACKS[name].swaps_words)

    attacks = given.get("attack", [])
    dropped = {name for name in attacks if not can_judge(name)}
    return _without(given, {"proxy", *ZeroShotOptions.model_fields}) | {
        "attack": [name for name in attacks if name not in dropped],
        "settings": _without(given.get("settings", {}), dropped),
    }


def _without(flags: Flags, keys: Collection[str]) -> Flags:
    return {key: value for key, value in flags.items() if key not in keys}


def _arguments(flags: Flags) -> Iterator[str]:
    for key, value in flags.items():
        flag = key.replace("_", "-")
        if key == "settings":
            for name, setting in flattened(value).items():
                yield f"--set={name}={json.dumps(setting, ensure_ascii=False)}"
        elif isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif isinstance(value, Mapping):
            yield from (f"--{flag}={own}={theirs}" for own, theirs in value.items())
        elif value is not None:
            values = value if isinstance(value, list) else [value]
            yield from (f"--{flag}={each}" for each in values)
