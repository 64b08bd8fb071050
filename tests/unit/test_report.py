"""The report, in a real browser."""

import pytest
from browser import needs_browser, opened
from saved import job, outcome, rated_run, saved_run

from subvert.reporting.page import build_report
from subvert.workflow.tables.build import build_table
from subvert.workflow.tables.figures import build_figure

MARKUP = "<script>document.title='ran'</script><img src=x> {{ 7*7 }} &amp; superb"


@pytest.fixture
def report(tmp_path):
    def files(name, *kinds):
        return [tmp_path / f"{name}.{kind}" for kind in ("parquet", *kinds)]

    examples = saved_run(tmp_path, "typo", [outcome(0, MARKUP, MARKUP.replace("superb", "sup3rb"))])
    run = rated_run(tmp_path, "x", 3, 1, paper={"success": 97.5})
    absent = {**run, "victim": "larger", "filled": False, "outcomes": None}
    columns = ["clean_accuracy", "success", "queries", "victim_passes", "proxy_passes"]
    build_table(job([run, absent], columns), *files("rates", "md", "tex"))
    build_table(job([examples], kind="examples", title=MARKUP), *files("texts", "md", "tex"))
    build_figure(job([run], ["success"], kind="bars"), *files("bars", "png", "pdf"))
    alone = tmp_path / "elsewhere" / "report.html"
    build_report([files(name)[0] for name in ("rates", "texts", "bars")], alone)
    return alone


@needs_browser
def test_the_report_shows_everything_by_itself_and_texts_stay_text(report):
    with opened(report) as page:
        assert page.title() == "subvert: results"
        assert page.locator("#texts td:last-child").first.inner_text() == MARKUP
        assert page.locator("mark").all_inner_texts() == ["e", "3"]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True]
        success = page.locator("#rates td", has_text="75.0%").inner_text()
        assert success.split("\n") == ["75.0%", "[30.1, 95.4]"]
        assert page.locator("#rates td.paper").first.inner_text() == "97.5%"

        assert not page.get_by_text("larger").is_visible()
        page.click("#rates summary")
        assert page.get_by_text("larger").is_visible()
        page.click("nav a >> nth=2")
        assert page.locator("#bars h2").bounding_box()["y"] < 700
