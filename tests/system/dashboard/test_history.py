"""History, decisions, alarms and signing in."""

import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.support import eventually
from tests.system.dashboard.pages import PASSWORD, confirm, dialog, exported, go, press, region, rows
from tests.toy_line.plugins import Kind


def run(toy, **label):
    toy.server.http.put("/api/v1/running", json=label).raise_for_status()


def test_a_filter_holds_for_rows_totals_and_exports_and_keeps_its_place(staffed, visit):
    toy = staffed.start()
    for lot, boxes in (("L7", 22), ("Öl-Süd 8", 2)):
        run(toy, lot=lot)
        for _ in range(boxes):
            toy.box()
    run(toy, product="ribs")
    toy.box()
    page = visit(toy.server, "history", user="bo")
    expect(rows(page, "Parts").nth(1)).to_contain_text("Fat 10 %")

    page.get_by_label("Product").select_option("trim")
    expect(rows(page, "Parts").first).to_contain_text("trim (ribs expected)")
    page.get_by_label("Lot").press_sequentially("l7")
    assert [row["lot"] for row in exported(page, "Export results")] == 22 * ["L7"]
    expect(rows(page, "Totals")).to_have_text(["L7trim2222000"])

    press(page, "Older")
    expect(rows(page, "Parts")).to_have_count(2)
    page.get_by_role("link", name="2", exact=True).click()
    expect(page.locator(".verdict")).to_contain_text("Part 2")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(rows(page, "Parts")).to_have_count(2)
        expect(page.get_by_label("Lot")).to_have_value("l7")

    page.get_by_label("From").press_sequentially("01022027")
    press(page, "Export results")
    expect(page.locator("#toast")).to_contain_text("Nothing was exported")
    page.reload()

    page.route("**/history?*", lambda route: route.abort())
    page.get_by_label("Lot").fill("öl-süd 8")
    page.keyboard.press("Enter")
    expect(page.locator("main").get_by_role("alert")).to_contain_text("could not be loaded")
    expect(rows(page, "Parts")).to_have_count(0)
    page.unroute("**/history?*")
    expect(rows(page, "Parts")).to_have_count(2)


def test_two_inspectors_cannot_overrule_each_other_unawares(staffed, visit):
    toy = staffed.start()
    toy.box(Kind.spoiled)
    bo, cy = (visit(toy.server, "history?verdict=undecided", user=name) for name in ("bo", "cy"))
    press(cy, "Pass")
    press(bo, "Reject")
    dialog(bo).get_by_label("Note").fill("=blue glove")
    confirm(bo, "Record")
    press(cy, "Record")
    expect(dialog(cy)).to_contain_text("“reject” on part 1 meanwhile: =blue glove")
    press(cy, "Cancel")
    expect(rows(cy, "Parts")).to_have_count(0)

    press(cy, "Review queue")
    expect(region(cy, "Totals")).to_contain_text("1 (1 rejected)")
    [row] = exported(cy, "Export results")
    assert (row["decision"], row["decided_by"], row["decision_note"]) == ("reject", "bo", "'=blue glove")
    assert row["decided_at"] > row["time"]

    press(cy, "Correct")
    dialog(cy).get_by_label("Note").fill("wrong box")
    confirm(cy, "Record")
    expect(region(cy, "Parts")).to_contain_text("Passed by cy")
    [total] = exported(cy, "Export yield")
    assert (total["manual"], total["decided_pass"], total["decided_reject"]) == ("1", "1", "0")
    assert exported(visit(toy.server, "history"), "Export results")[0]["decided_by"] == "someone"


def test_an_alarm_stays_active_across_a_restart_and_is_on_record_afterwards(staffed, visit):
    staffed.configure("alarms", "off_delay_s = 0")
    toy = staffed.start()
    for _ in range(8):
        toy.box(Kind.spoiled)
    page = visit(toy.server, "alarms", user="bo")
    alarm = page.locator(".alarm", has_text="parts are manual")
    expect(alarm).to_contain_text("Take the part off the line")
    press(alarm, "Acknowledge")
    expect(alarm).to_contain_text("acknowledged by bo")

    toy.stop()
    toy.start(port=toy.server.port)
    toy.box(Kind.spoiled)
    expect(alarm).to_contain_text("9 of the last 9")
    expect(alarm).to_contain_text("acknowledged by bo")
    for _ in range(10):
        toy.box(Kind.with_a_nan_area)  # another cause, which nobody has acknowledged
    expect(alarm).to_contain_text("measuring failed")
    expect(alarm).to_contain_text("not acknowledged")
    for _ in range(17):
        toy.box()
    expect(alarm).to_contain_text("over since")
    past = rows(page, "Past alarms").filter(has_text="the box is spoiled")
    expect(past).to_contain_text("by bo")
    expect(past).not_to_contain_text("Still active")


def test_a_tab_never_acts_as_another_user_and_a_sign_in_loses_nothing(staffed, visit):
    def changed_by():
        return [change["who"] for change in toy.server.get("changes")["changes"] if "lot" in change["subject"]]

    def sign_in(page, name, password):
        dialog(page).get_by_label("Name").fill(name)
        dialog(page).get_by_label("Password").fill(password)
        press(dialog(page), "Sign in")

    toy = staffed.start()
    page = visit(toy.server, user="bo")
    press(page, "Product and lot")
    dialog(page).get_by_label("Lot").fill("L9")
    page.route("**/session", lambda route: route.fulfill(json={"name": "bo"}))  # it has not heard of it yet
    page.context.request.post(f"{toy.server.url}/api/v1/session", data={"name": "cy", "password": PASSWORD})
    press(page, "Change")
    expect(dialog(page)).to_contain_text("cy has signed in here in place of bo")
    assert changed_by() == []
    page.unroute("**/session")
    expect(page.locator("#account")).to_have_text("Sign out cy")

    with closing(sqlite3.connect(toy.folder.database, 30)) as db, db:
        db.execute("UPDATE sessions SET expires = '2000'")
    press(page, "Change")
    sign_in(page, "bo", "a wrong password")
    expect(dialog(page)).to_contain_text("The name or the password is wrong")
    expect(dialog(page).get_by_label("Name")).to_have_value("bo")
    sign_in(page, "bo", PASSWORD)
    eventually(lambda: toy.server.get("status")["lot"] == "L9")
    assert changed_by() == ["bo"]
    go(page, "Instrument")
    expect(region(page, "Change log")).to_contain_text("Lot: none → L9")
