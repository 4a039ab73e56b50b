"""Limits, versions and the change log."""

from playwright.sync_api import expect

from tests.support import eventually
from tests.system.dashboard.pages import confirm, dialog, go, press, region, rows

MAX = "Fat of trim, max"


def fat_limit(toy):
    return toy.server.get("limits")["limits"]["trim"]["fat_pct"]


def save(page, **typed):
    for label, text in typed.items():
        page.get_by_label(label).fill(text)
    press(page, "Save limits")


def test_bad_input_never_becomes_another_limit(staffed, visit):
    toy = staffed.start()
    page = visit(toy.server, "limits", user="bo")
    message = page.locator("main").get_by_role("alert")
    refusals = {
        "44-": "“44-” is not a number",
        "-26": "-26 % is not possible",
        "305": "never above 100",
        "": "give a min or a max",
    }
    for typed, words in refusals.items():
        save(page, **{MAX: typed})
        expect(message).to_contain_text(words)
        expect(page.get_by_label(MAX)).to_have_value(typed)
        assert fat_limit(toy) == {"max": 20}

    page.get_by_label("Add a limit for trim").select_option("box_number")
    save(page, **{MAX: "20", "Box number of trim, max": "1,234"})
    expect(message).to_contain_text("could have a thousands mark")
    press(page, "Discard my edits")

    page.route("**/limits?*", lambda route: route.abort())
    save(page, **{MAX: "30,5"})
    expect(message).to_contain_text("may not have been done")
    expect(page.locator("#toast")).to_be_hidden()
    page.unroute("**/limits?*")
    press(page, "Save limits")
    expect(page.locator("#toast")).to_contain_text("Trim, fat, max: 20 % → 30.5 %")
    assert fat_limit(toy) == {"max": 30.5}


def test_two_engineers_keep_each_others_changes(staffed, visit):
    toy = staffed.start()
    bo, cy = (visit(toy.server, "limits", user=name) for name in ("bo", "cy"))
    bo.get_by_label(MAX).fill("25")
    save(cy, **{"Fat of trim, min": "3"})
    expect(bo.locator("main")).to_contain_text("Trim, fat, min: none → 3 %")
    expect(bo.get_by_label(MAX)).to_have_value("25")
    press(bo, "Save limits")
    eventually(lambda: fat_limit(toy) == {"min": 3, "max": 25})
    stale = toy.server.http.put("/api/v1/limits", params={"replaces": "0"}, json={"limits": {}})
    assert (stale.status_code, fat_limit(toy)["max"]) == (409, 25)


def test_a_roll_back_says_what_it_undoes_and_any_version_can_be_chosen(staffed, visit):
    def put(most):
        ranges = {name: {"min": 1, "max": most} for name in ("fat_pct", "box_number")}
        toy.server.http.put("/api/v1/limits", json={"limits": {"trim": ranges, "ribs": ranges}}).raise_for_status()

    toy = staffed.start()
    for most in range(50, 85):
        put(most)
    page = visit(toy.server, "limits", user="bo")
    press(page, "Roll back…")
    expect(dialog(page)).to_contain_text("Trim, fat, max: 84 % → 83 %")
    assert fat_limit(toy)["max"] == 84
    confirm(page, "Roll back")
    expect(page.get_by_label(MAX)).to_have_value("83")
    press(page, "Redo…")
    put(90)
    press(dialog(page), "Redo")
    expect(dialog(page)).to_contain_text("Someone else has just changed the setup")
    dialog(page).get_by_role("link", name="See all versions").click()
    press(rows(page, "Versions").last, "Put in force…")
    confirm(page, "Put in force")
    assert fat_limit(toy) == {"max": 20}

    go(page, "Instrument")
    expect(rows(page, "Change log").first.get_by_role("listitem")).to_have_count(9)
    press(page, "Older")
    expect(region(page, "Change log")).to_contain_text("Trim, fat, max: 20 % → 50 %")
