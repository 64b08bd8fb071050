"""What to do after an audit, as a command that keeps the audit's own flags."""

import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from subvert.operations.options import DataOptions, ZeroShotOptions

_ENOUGH_TARGETS = 50
_ROBUST = 0.1  # a success rate below this is not worth hardening against
_OF_ANY_COMMAND = {*DataOptions.model_fields, *ZeroShotOptions.model_fields} - {"limit"}
_OF_ANY_COMMAND |= {"positive", "threshold", "leak", "from_label", "edit_premise"}


def next_step(summary: Mapping[str, Any], about: Mapping[str, Any]) -> dict[str, str | None]:
    """Why, and the command. A function or rows that were in memory have a placeholder."""
    facts, success, model = summary["data"], summary["success"], summary["model"]["name"]
    changed, is_function = facts.get("changed_settings", {}), summary["calls"] is not None
    if is_function and not ("/" in model or ".py:" in model or "candidate_label" in changed):
        model = "serve.py:predict"
    data = "DATA" if facts.get("source", "the data") == "the data" else facts["source"]
    labels = summary["model"].get("given_labels") if "candidate_label" not in changed else None
    shared = {key: changed[key] for key in changed if key in _OF_ANY_COMMAND} | {"label": labels}
    again = shared | changed | _of_the_attacks(summary, about) | {"defence": facts.get("defences")}

    def step(why: str, command: str, rows: str, flags: Mapping[str, Any]) -> dict[str, str | None]:
        return {
            "why": why,
            "command": shlex.join(["subvert", command, model, rows, *_words(flags)]),
        }

    if summary["errors"] or not success["total"]:
        return {"why": "Mend what the caveats name, and run this audit again.", "command": None}
    if success["total"] < _ENOUGH_TARGETS and facts.get("rows", 0) < facts.get("source_rows", 0):
        more = {"limit": max(200, 2 * facts["rows"]), "out": "larger-audit"}
        return step("So few rows say little. Attack more of them.", "attack", data, again | more)
    if success["value"] < _ROBUST or (is_function and facts.get("defences")):
        why = "See what other kinds of noise and disguise cost."
        return step(why, "noise", data, shared | {"limit": 500, "out": "noise"})
    if is_function:
        why = "Try a clean-up in front of the model, and see what the same attack then does."
        return step(
            why, "attack", data, again | {"defence": ["unicode", "spelling"], "out": "defended"}
        )
    why = "Train against such edits, with your labelled training rows in place of TRAINING_DATA."
    judged = {} if facts.get("own_predictions") else shared | {"test": data}
    return step(why, "harden", "TRAINING_DATA", judged | {"out": "hardened"})


def _of_the_attacks(summary: Mapping[str, Any], about: Mapping[str, Any]) -> dict[str, Any]:
    proxies = [each["proxy"]["name"] for each in about["attacks"].values() if each.get("proxy")]
    settings = {
        f"{attack}.{key}": json.dumps(value, ensure_ascii=False)
        for attack, own in summary["changed_settings"].items()
        for key, value in (own or {}).items()
    }
    attacks = list(summary["changed_settings"])
    return {"attack": attacks, "set": settings, "proxy": proxies[:1], **summary["budget"]}


def _words(flags: Mapping[str, Any]) -> Iterator[str]:
    for key, value in flags.items():
        flag = key.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif isinstance(value, Mapping):
            yield from (f"--{flag}={own}={theirs}" for own, theirs in value.items())
        elif value is not None:
            yield from (
                f"--{flag}={each}" for each in (value if isinstance(value, list) else [value])
            )
