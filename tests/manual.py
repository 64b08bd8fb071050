"""The code blocks of the README and the manual."""

import re
import shlex

from commands import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language=r"\w*"):
    return re.findall(rf"^```(?:{language})\n(.*?)^```$", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    """Each as a list of words, without the folder of its program."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line.removeprefix(".venv/bin/"), comments=True) for line in lines]
