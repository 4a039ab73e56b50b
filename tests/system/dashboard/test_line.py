"""The Line and Trends pages, in a real browser against the real process."""

from contextlib import closing

from playwright.sync_api import expect

from inline.store import Store
from tests.support import a_result
from tests.system.dashboard.pages import HTML, PHONE, assert_fits, confirm, dialog, drawn, go, press
from tests.toy_line.plugins import Kind


def test_the_headline_never_stays_a_pass_when_that_is_no_longer_the_news(staffed, visit):
    toy = staffed.start()
    page = visit(toy.server, user="bo")
    headline = page.locator(".verdict strong")
    expect(page.locator(".verdict")).to_contain_text("Waiting for the first part")
    toy.box()
    expect(headline).to_contain_text("pass")

    page.route("**/*.jpg", lambda route: None)  # pictures never come
    toy.box(Kind.fat)
    expect(page.locator(".verdict.reject")).to_contain_text("Fat 30 % is above 20 %")
    toy.box()
    expect(headline).to_contain_text("pass")

    page.unroute("**/*.jpg")
    toy.box()
    expect(page.get_by_alt_text("Its pixels by class")).to_be_visible()

    for trouble in (lambda route: route.abort(), lambda route: None):
        page.route("**/history?*", trouble)
        toy.box()
        expect(headline).to_contain_text("not live")
        press(page, "Lab sample")
        expect(page.locator("#toast")).to_contain_text("nothing was marked")
        page.unroute("**/history?*")
        expect(headline).to_contain_text("pass")

    with toy.locked_database():
        toy.send_box()
        expect(headline).to_contain_text("error")
    toy.box()
    press(page, "Halt")
    confirm(page, "Halt")
    expect(headline).to_contain_text("halted")


def test_pictures_that_were_given_up_leave_the_browsers_memory(staffed, visit):
    toy = staffed.start()
    page = visit(toy.server)
    page.route("**/color.jpg", lambda route: None)  # it never comes, so the next part overtakes it
    for _ in range(5):
        with page.expect_request("**/color.jpg"):
            toy.box()

    tools = page.context.new_cdp_session(page)
    tools.send("HeapProfiler.collectGarbage")
    off_the_page = [found["treeNode"] for found in tools.send("DOM.getDetachedDomNodes")["detachedNodes"]]
    kept = [node for node in off_the_page if "The latest part in colour" in node.get("attributes", [])]
    assert len(kept) <= 1  # the latest may still be loading


def test_a_stale_screen_is_unmistakable_and_recovers(staffed, visit):
    toy = staffed.start()
    toy.box()
    page = visit(toy.server)
    expect(page.locator(".verdict strong")).to_be_visible()
    toy.server.kill()
    expect(page.locator("#stale")).to_contain_text("NOT LIVE")
    expect(page.locator(".verdict")).to_be_hidden()
    toy.start(port=toy.server.port)
    expect(page.locator("#stale")).to_be_hidden()
    expect(page.locator(".strip a").first).to_have_attribute("href", f"#part/{toy.box()['seq']}")


def test_a_trend_is_of_one_product_and_marks_lots_and_models(staffed, visit):
    lots_and_models = [("A", "1"), ("A", "1"), (HTML, "1"), (HTML, "2")]
    ribs = [
        a_result(origin="live", label="ribs", lot=lot, models={"toy": model}, measurements={"fat_pct": 41.0 + number})
        for number, (lot, model) in enumerate(lots_and_models)
    ]
    with closing(Store(staffed.folder.database)) as store:
        store.results.add(ribs)
    toy = staffed.start()
    toy.box()
    page = visit(toy.server, user="bo", size=(1024, 768))
    trend = page.get_by_role("img", name="Trend")
    values, texts = drawn(trend)
    assert values == [10]
    assert {"max 20\xa0%", "Fat (%)"} <= set(texts)
    assert min(trend.locator("text").evaluate_all("all => all.map(t => t.getBBox().height).filter(Boolean)")) >= 12

    press(page, "Product and lot")
    dialog(page).get_by_label("Product").select_option("ribs")
    confirm(page, "Change")
    page.get_by_label("Its measurement").select_option("fat_pct")
    toy.box()  # it is trim, so it is rejected as mislabelled
    expect(page.locator("main")).to_contain_text("Fat of ribs")

    go(page, "Trends")
    page.get_by_label("Measurement").select_option("fat_pct")
    page.get_by_label("Period").select_option("The last hour")
    page.reload()
    values, texts = drawn(trend)
    assert values == [41, 42, 43, 44]
    assert {f"lot {HTML}", "new model"} <= set(texts)
    trend.locator(".point").first.hover(force=True)
    expect(trend.locator(".hovertext")).to_contain_text("41\xa0% · part 1")


def test_on_a_phone_the_measurement_is_on_the_first_screen_and_every_page_fits(staffed, visit):
    toy = staffed.start()
    toy.box(Kind.spoiled)
    toy.server.http.post("/api/v1/lab-samples", json={"seq": toy.box(Kind.fat)["seq"]})
    toy.server.http.put("/api/v1/lab-samples/B1", json={"values": {"fat_pct": 31.25}})
    page = visit(toy.server, size=PHONE)
    expect(page.locator(".measure", has_text="Fat")).to_be_in_viewport(ratio=1)
    for name, words in {"History": "Reject", "Lab": "+1.25", "Limits": "Fat (%)", "Instrument": "An account"}.items():
        go(page, name)
        expect(page.locator("main")).to_contain_text(words)
        expect(page.locator("main")).not_to_contain_text("_pct")
        if name != "History":  # its totals are a table that scrolls
            assert_fits(page)
