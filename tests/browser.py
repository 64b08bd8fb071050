"""Open a file in a real browser, at the width of a phone."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

WIDTH = 380
_NAMES = ("chromium", "chromium-browser", "google-chrome")
_BROWSER = next(filter(None, map(shutil.which, _NAMES)), None)


def needs_browser(test):
    skip = pytest.mark.skipif(_BROWSER is None, reason="needs Chromium or Chrome")
    return skip(pytest.mark.charts(test))


@contextmanager
def opened(path):
    """Also checks that the page needs no other file, logs no error and fits the width."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=_BROWSER)
        page = browser.new_page(viewport={"width": WIDTH, "height": 700})
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
        yield page
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert errors == []
