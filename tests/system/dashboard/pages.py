"""What a person does on the dashboard."""

import csv
import io

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import eventually

PASSWORD = "a long password"
HTML = '<img src=x onerror="document.title=1"> & <b>co</b>'
PHONE = (390, 844)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name, exact=True).click()


def dialog(page):
    return page.get_by_role("dialog").last


def confirm(page, action):
    """Press a dialog's button, and wait until the station has taken it."""
    press(dialog(page), action)
    expect(page.get_by_role("dialog")).to_have_count(0)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def rows(page, name):
    return region(page, name).locator("tbody tr")


def exported(page, button):
    with page.expect_download() as download:
        press(page, button)
    return list(csv.DictReader(io.StringIO(download.value.path().read_text(encoding="utf-8-sig"))))


def train(page, server, name):
    """Training has the lowest priority, so on a busy machine a page that polls would cost more than it does."""
    with page.expect_response("**/train"):
        press(page, "Train")
    debugger = page.context.new_cdp_session(page)
    debugger.send("Debugger.enable")
    debugger.send("Debugger.pause")
    eventually(lambda: server.get(f"teach/{name}")["job"]["stage"] != "training", 900, most_rest_s=3)
    debugger.detach()


def drawn(chart):
    """Waits for Plotly, and returns the values and the texts that it shows."""
    expect(chart.locator(".point").first).to_be_attached()
    return chart.evaluate("chart => chart.data.at(-1).y"), chart.locator("text").all_text_contents()


def assert_accessible(page):
    # On a busy machine the screen may fade as stale, and that is meant to be hard to read.
    page.add_style_tag(content=".stale main, .stale #alarms { opacity: 1; filter: none }")
    found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
    serious = [(rule["id"], rule["nodes"][0]["html"]) for rule in found if rule["impact"] in ("serious", "critical")]
    assert not serious, page.url


def assert_fits(page):
    """Nothing reaches beyond the screen's sides, also not inside a table that could be scrolled."""
    too_wide = "node => node.scrollWidth > node.clientWidth + 1"
    assert not page.locator("html, .scroll").evaluate_all(f"nodes => nodes.filter({too_wide}).map(n => n.innerText)")
