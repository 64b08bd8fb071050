"""Links in the README and the manual, and mentions of the manual's pages elsewhere, all resolve."""

import re
import subprocess

import pytest
from commands import ROOT
from manual import PAGES

MADE_UP = {"tests/unit/test_file_kinds.py"}  # its `docs/` is a folder of a toy data set


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.S | re.M)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchors(target).count(anchor) == 1)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_each_relative_link_resolves(page):
    links = re.findall(r"\]\((?!https?://)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(link, page)] == []


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    listed = re.findall(r"\]\(docs/(.*?)\)", prose(readme).partition("## Manual")[2])
    assert sorted(listed) == sorted(page.name for page in pages)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="git lists the repository's files")
def test_each_page_that_the_repository_names_exists():
    search = ["git", "grep", "-I", "--only-matching", "-E", r"docs/[a-z_-]+\.md(#[a-z0-9-]+)?"]
    found = subprocess.run(search, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    mentions = [line.split(":") for line in found.splitlines()]
    lost = [(f, link) for f, link in mentions if f not in MADE_UP and not resolves(link, PAGES[0])]
    assert lost == []
