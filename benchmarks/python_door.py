"""Make the calls of calls.json in one interpreter, and write their processor times to seconds.json.

doors.py runs this, with the checkout that it times on the path.
"""

import json
import os
import shutil
import time
from pathlib import Path
from typing import Any

import transformers.modeling_utils  # noqa: F401 (a caller who has a model has paid for this)

import subvert


def seconds_of(call: dict[str, Any]) -> float:
    for name in ("other", "cache"):
        shutil.rmtree(name, ignore_errors=True)
    name, arguments, options = call["command"], call["arguments"], call["options"]
    if call["training"]:
        options["training"] = call["training"]
    if name == "try":
        name, arguments = "attack", [arguments[0], [{"text": arguments[1]}]]
        options = {"check_meaning": False, "noise": False}
    started = time.process_time()
    getattr(subvert, name)(*arguments, **options)
    return time.process_time() - started


if __name__ == "__main__":
    os.environ["SUBVERT_CACHE"] = "cache"
    calls = json.loads(Path("calls.json").read_text("utf-8"))
    Path("seconds.json").write_text(json.dumps(list(map(seconds_of, calls))), "utf-8")
