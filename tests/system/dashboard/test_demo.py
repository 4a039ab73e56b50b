"""A visit to every page of the demo."""

from playwright.sync_api import expect

from tests.support import edit
from tests.system.dashboard.pages import assert_accessible, confirm, dialog, drawn, go, press


def test_results_arrive_an_alarm_is_acknowledged_and_every_page_is_accessible(serve, folder, visit):
    edit(folder.config, '# keep = "not_passed"', 'keep = "all"')
    server = serve("demo", "--dir", folder.path, "--rate", 1.5)
    page = visit(server)
    expect(page.locator(".verdict")).to_contain_text("Part ")
    press(page, "Lab sample")
    expect(dialog(page)).to_contain_text("B1")
    confirm(page, "Done")
    server.results(12)

    go(page, "Instrument")
    press(page, "Fade one LED by 10 %")
    faded = page.locator(".alarm.high", has_text="Check that LED", has_not_text="are manual")
    press(faded, "Acknowledge")
    expect(faded).to_contain_text("acknowledged by demo")
    server.http.post("/api/v1/halt")

    page.goto(f"{server.url}/#part/10")
    page.get_by_alt_text("The part in colour").hover()
    assert len(drawn(page.get_by_role("img", name="Reflectance"))[0]) == 6
    assert_accessible(page)
    pages = {
        "#line": "Recent parts",
        "#trends": "Trends",
        "#history": "Newest",
        "#alarms": "640 nm",
        "#laboratory": "B1",
        "#quality": "Nothing has been held",
        "#limits": "Fat (%)",
        "#versions": "In force",
        "#teach": "Add part",
        "#instrument": "What",
        "docs": "/api/v1/parts",
    }
    for place, words in pages.items():
        page.goto(f"{server.url}/{place}")
        expect(page.locator("main")).to_contain_text(words)
        assert_accessible(page)
