"""The first import of the rules that `subvert init` wrote at commit 1e14e83."""

import sys


def __getattr__(name: str) -> None:
    if name != "drop_finished_progress":
        raise AttributeError(name)
    sys.exit("These rules are an earlier subvert's. Renew them with: subvert init . --update")
