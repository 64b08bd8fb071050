"""Each name that a release offered is still there. The lists come from tests/surface.py."""

import re

import pytest
from commands import ROOT
from surface import surface

RELEASES = sorted((ROOT / "tests/released").glob("*.txt"))


def placeless(names):
    """No caller can tell how many keywords come before `**options`."""
    return {re.sub(r"\(\d+: options\)", "(options)", name) for name in names}


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_no_released_name_is_gone(release):
    released = set(release.read_text("utf-8").splitlines())
    assert released and sorted(placeless(released) - placeless(surface(ROOT))) == []
