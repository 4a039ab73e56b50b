"""The dashboard in a real browser, against the real process."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from inline.files.training_folders import read_training_folder
from tests.support import edit, eventually

HTML = '<img src=x onerror="document.title=1"> & <b>co</b>'

expect.set_options(timeout=40_000)


@pytest.fixture
def visit(browser):
    """Opens the demo's link. Afterwards, no request may have left the station, and no error been logged."""
    context, errors, requests, origins = (
        browser.new_context(has_touch=True, viewport={"width": 1440, "height": 1100}),
        [],
        [],
        [],
    )

    def visit(server, errors_allowed=False):
        page = context.new_page()
        origins.append(server.url)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        if not errors_allowed:
            page.on(
                "console", lambda message: message.type == "error" and errors.append((message.text, message.location))
            )
        page.goto(f"{server.url}/sign-in?token={server.token}")
        return page

    yield visit
    context.close()
    assert not errors
    assert all(url.startswith((*origins, "blob:", "data:")) for url in requests)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def go(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def assert_accessible(page):
    found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
    serious = [(rule["id"], rule["nodes"][0]["html"]) for rule in found if rule["impact"] in ("serious", "critical")]
    assert not serious, page.url


def test_results_arrive_an_alarm_is_acknowledged_and_every_page_is_accessible(serve, folder, visit):
    edit(folder.config, '# keep = "not_passed"', 'keep = "all"')
    server = serve("demo", "--dir", folder.path, "--rate", 2)
    page = visit(server)
    expect(page.get_by_alt_text("Its pixels by class")).to_be_visible()
    first = page.locator(".verdict").inner_text()
    expect(page.locator(".verdict")).not_to_have_text(first)
    press(page, "Lab sample")
    expect(page.get_by_role("dialog")).to_contain_text("B1")
    press(page, "Done")
    server.results(12)

    go(page, "Instrument")
    press(page, "Fade one LED by 10 %")
    faded = page.locator(".alarm.high", has_text="The 640 nm band is", has_not_text="are manual")
    faded.get_by_role("button", name="Acknowledge").click()
    expect(faded).to_contain_text("acknowledged by demo")

    go(page, "History")
    press(page, "Review queue")
    press(page, "Reject")
    press(page, "Record")
    [decided] = eventually(lambda: [part for part in server.get("history")["results"] if part["decision"]])
    assert (decided["verdict"], decided["decision"]["verdict"]) == ("manual", "reject")

    page.goto(f"{server.url}/#part/{decided['seq']}")
    page.get_by_alt_text("The part in colour").hover()
    expect(page.get_by_role("img", name="Reflectance")).to_be_visible()
    expect(page.get_by_alt_text("The height of its surface")).to_be_visible()
    assert_accessible(page)
    pages = {"#line": "Recent parts", "#history": "Older", "#teach": "ambiguous", "#limits": "Save limits"}
    for place, words in (pages | {"#laboratory": "B1", "#instrument": "What", "docs": "/api/v1/parts"}).items():
        page.goto(f"{server.url}/{place}")
        expect(page.locator("main")).to_contain_text(words if place != "#history" else "Newest")
        assert_accessible(page)


def test_a_stale_screen_is_unmistakable_and_recovers(serve, folder, visit):
    server = serve("demo", "--dir", folder.path)
    page = visit(server, errors_allowed=True)  # the browser logs each failed request
    expect(page.locator(".verdict strong")).to_be_visible()
    server.kill()
    expect(page.get_by_role("alert")).to_contain_text("NOT LIVE", timeout=3000)
    expect(page.locator(".verdict")).to_be_hidden()
    again = serve("demo", "--dir", folder.path, port=server.port)
    expect(page.get_by_role("alert")).to_be_hidden()
    newest = again.get("status")["latest_seq"]
    eventually(lambda: int(page.locator(".strip a").first.get_attribute("href").split("/")[1]) > newest)


def test_a_new_product_is_taught_and_its_name_stays_text(serve, folder, meat_training, visit):
    shutil.copytree(meat_training, folder.training / "meat")
    edit(folder.config, "[simulation]", "[simulation]\nflawed_share = 0")
    server = serve("demo", "--dir", folder.path, "--rate", 2)
    page = visit(server)
    go(page, "Instrument")
    press(page, "Run a new product")
    eventually(
        lambda: [part["reason_code"] for part in server.get("history", limit=6)["results"]] == 6 * ["too_many_unknown"]
    )
    server.http.post("/api/v1/halt")  # only to leave the test machine's cores to the training

    go(page, "Teach")
    page.get_by_label("Product of the parts").fill(HTML)
    for number in range(6):
        pick = page.locator(".picks button").nth(number)
        seq = int(pick.inner_text().split()[-1])
        pick.click()
        expect(page.locator(f'[data-sample$="_{seq:07d}"]')).to_be_visible()
        if number == 0:
            press(page, "New class")
            page.get_by_role("dialog").get_by_label("Name").fill("liver")
            press(page, "Add")
            expect(page.get_by_role("dialog")).to_be_visible()  # it asks what the class is
            page.get_by_role("dialog").get_by_label("What it is").select_option("product")
            press(page, "Add")
            press(page, "liver")
        canvas = page.locator("canvas")
        canvas.scroll_into_view_if_needed()
        box = canvas.bounding_box()
        for row in (0.42, 0.5, 0.58):
            page.mouse.move(box["x"] + 0.25 * box["width"], box["y"] + row * box["height"])
            page.mouse.down()
            page.mouse.move(box["x"] + 0.75 * box["width"], box["y"] + row * box["height"], steps=2)
            page.mouse.up()
        painted = canvas.evaluate("canvas => canvas.toDataURL()")
        canvas.tap(position={"x": 20, "y": 20})  # a slip onto the belt, by touch
        assert canvas.evaluate("canvas => canvas.toDataURL()") != painted
        press(page, "Undo")
        assert canvas.evaluate("canvas => canvas.toDataURL()") == painted
    for role in ("foreign", "product"):
        page.get_by_role("combobox", name="liver").select_option(role)
        eventually(lambda role=role: read_training_folder(folder.training / "meat").classes[-1].role == role)
    assert_accessible(page)
    press(page, "Train")
    expect(page.locator("main")).to_contain_text("Labels right", timeout=120_000)
    expect(page.get_by_role("region", name="Changes")).to_contain_text(HTML)
    assert read_training_folder(folder.training / "meat").truths.rows[-1].label == HTML
    press(page, "Activate")
    expect(page.locator("main")).to_contain_text("This model is in force")

    go(page, "Limits")
    page.locator("section", has_text=HTML).get_by_role("button", name="Measure only").click()
    press(page, "Save limits")
    go(page, "Line")
    press(page, "Check the view and resume")
    expect(page.locator(".verdict.pass b")).to_have_text(HTML)
    assert (page.title(), page.locator('img[src="x"]').count()) == ("Demo line", 0)

    go(page, "Teach")
    press(page, "Roll back the last change")
    eventually(lambda: server.get("results/latest")["reason_code"] == "no_limits")
    press(page, "Roll back the last change")
    eventually(lambda: server.get("results/latest")["reason_code"] == "too_many_unknown")


def test_the_guided_calibration_in_the_browser(serve, folder, visit):
    server = serve("demo", "--dir", folder.path)
    page, before = visit(server), server.get("status")["calibration"]
    go(page, "Instrument")
    press(page, "Halt")
    page.get_by_role("dialog").get_by_role("button", name="Halt").click()
    press(page, "Calibrate")
    for plate in ("white plate 140", "white plate 20", "flat, 140", "flat, 20"):
        expect(page.locator(".verdict")).to_contain_text(plate)
        press(page, "Done, go on")
    expect(page.get_by_role("region", name="Report")).to_contain_text("residual_px")
    press(page, "Check the view and resume")
    server.results(1)
    eventually(
        lambda: (latest := server.get("results/latest"))["calibration"] != before and latest["verdict"] == "pass"
    )
