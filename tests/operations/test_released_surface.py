"""Each name that a release offered is still there. The lists come from tests/surface.py."""

import pytest
from commands import ROOT
from surface import surface

RELEASES = sorted((ROOT / "tests/released").glob("*.txt"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_no_released_name_is_gone(release):
    released = set(release.read_text("utf-8").splitlines())
    assert released and sorted(released - set(surface(ROOT))) == []
