"""Outcomes written by hand, and the job of a table over them."""

from types import SimpleNamespace

import torch

from subvert.records import Cost, Outcome, Status, Target
from subvert.storage import store
from subvert.text import edit_distance, edits_between


def outcome(row, text, adversarial=None, label="good", status=None, passes=5, **fields):
    status = Status(status or ("success" if adversarial else "failed"))
    return Outcome(
        Target(row, text, label, **fields.pop("target", {})),
        fields.pop("attack", "attack"),
        status,
        prediction="bad" if status is Status.ALREADY_WRONG else label,
        adversarial_prediction=adversarial and "bad",
        edits=() if adversarial is None else tuple(edits_between(text, adversarial)),
        edit_distance=adversarial and edit_distance(text, adversarial),
        cost=Cost(forward_passes=passes),
        **fields,
    )


def save_outcomes(path, outcomes, attack="x", labels=("good", "bad")):
    victim = {"name": "model", "fingerprint": "0", "labels": labels}
    metadata = {"attacks": {attack: {"seconds": 0}}, "victim": victim}
    store.write_outcomes(path, outcomes, metadata)


def saved_run(folder, attack, outcomes, **keys):
    path = folder / f"{attack}.outcomes.parquet"
    save_outcomes(path, outcomes, attack)
    names = {"data": "toy", "victim": "model", "attack": attack, "proxy": None, "source": attack}
    return {**names, "outcomes": str(path), "metrics": {}, "filled": True, **keys}


def rated_run(folder, attack, successes, failures, **keys):
    rows = [
        outcome(n, "a film", "a flim" if n < successes else None)
        for n in range(successes + failures)
    ]
    return saved_run(folder, attack, rows, **keys)


def job(runs, columns=(), **keys):
    usual = {"title": "Title", "note": "", "label": "A test run", "seed": 0, "examples": 50}
    return {**usual, "runs": runs, "columns": list(columns), **keys}


def one_weight():
    """As much of a learner as a checkpoint reads. Its weight is 2."""
    network = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.constant_(network.weight, 2)
    optimiser = torch.optim.AdamW(network.parameters(), lr=0.5, weight_decay=0, fused=True)
    return SimpleNamespace(network=network, optimiser=optimiser)
