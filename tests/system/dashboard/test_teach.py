"""Painting, training and activating."""

import numpy as np
from playwright.sync_api import expect

from inline.files.training_folders import read_training_folder
from inline.training.workspace import Workspace
from tests.support import edit, eventually, half_of
from tests.system.dashboard.pages import HTML, assert_accessible, confirm, dialog, go, press, region, rows, train


def stroke(page, down):
    canvas = page.locator("canvas")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    page.mouse.move(box["x"] + 0.25 * box["width"], box["y"] + down * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.75 * box["width"], box["y"] + down * box["height"], steps=2)
    page.mouse.up()


def add_part(page, place):
    pick = page.locator(".picks button").nth(place)
    seq = int(pick.inner_text().split()[-1])
    pick.click()
    expect(page.locator(f'[data-sample$="_{seq:07d}"]')).to_be_visible()


def test_two_painters_keep_each_others_strokes_and_classes_can_change(serve, folder, visit):
    def painted():
        for page in (one, other):
            expect(page.locator("main")).to_contain_text("All strokes are saved")
        [sample] = workspace.rows()
        names = [entry["name"] for entry in workspace.palette()]
        return {names[index] for index in np.unique(workspace.labels(sample)) if index >= 0}

    server = serve("demo", "--dir", folder.path)
    server.results(3)
    server.http.post("/api/v1/halt")
    workspace = Workspace(folder.training / "meat")
    one, other = visit(server, "teach"), visit(server, "teach")
    add_part(one, 1)
    other.get_by_role("button", name="part", exact=False).filter(has_not_text="Add").first.click()
    for page, name, down in ((one, "meat", 0.4), (other, "fat", 0.5), (one, "rind", 0.6)):
        press(page, name)
        stroke(page, down)
    assert painted() == {"meat", "fat", "rind"}
    press(one, "Undo")
    eventually(lambda: painted() == {"meat", "fat"})

    one.route("**/mask.png", lambda route: route.abort())
    stroke(one, 0.6)
    expect(one.locator("main")).to_contain_text("Your last strokes are not saved")
    one.unroute("**/mask.png")
    press(one, "Try again")
    assert painted() == {"meat", "fat", "rind"}

    press(rows(one, "Classes").filter(has_text="fat"), "Change")
    dialog(one).get_by_label("Name").fill("Speck")
    confirm(one, "Save")
    press(rows(one, "Classes").filter(has_text="rind"), "Remove")
    confirm(one, "Remove")
    assert painted() == {"meat", "speck"}
    expect(rows(other, "Classes").filter(has_text="speck")).to_contain_text("Product")


def test_a_new_product_is_taught_another_is_renamed_and_names_stay_text(serve, folder, meat_training, visit):
    training = half_of(meat_training, folder.training / "meat")
    edit(folder.config, "[simulation]", "[simulation]\nflawed_share = 0")
    edit(folder.config, '# keep = "not_passed"', 'keep = "all"')
    server = serve("demo", "--dir", folder.path, "--rate", 2)
    eventually(lambda: "belly" in [part["label"] for part in server.results(1)])
    page = visit(server, "instrument")
    press(page, "Run a new product")
    eventually(
        lambda: [part["reason_code"] for part in server.get("history", limit=6)["results"]] == 6 * ["too_many_unknown"]
    )
    server.http.post("/api/v1/halt")  # only to leave the test machine's cores to the training
    server.http.put("/api/v1/running", json={"product": "belly"})

    go(page, "Teach")
    page.get_by_label("Product of the parts").fill(HTML)
    for place in range(6):
        add_part(page, place)
        if place == 0:
            press(page, "New class")
            dialog(page).get_by_label("Name").fill("liver")
            press(page, "Add")
            expect(dialog(page)).to_be_visible()  # it asks what the class is
            dialog(page).get_by_label("What it is").select_option("product")
            confirm(page, "Add")
            press(page, "liver")
        for down in (0.42, 0.5, 0.58):
            stroke(page, down)
        page.locator("canvas").tap(position={"x": 20, "y": 20})  # a slip onto the belt, by touch
        press(page, "Undo")
    overlay_before = page.locator("img.unsure").get_attribute("src")
    assert_accessible(page)
    train(page, server, "meat")
    expect(page.locator("h3.notice")).to_contain_text("The model is")
    expect(region(page, "Changes")).to_contain_text(HTML)
    expect(page.locator("main")).to_contain_text("belly")
    expect(page.locator("img.unsure")).not_to_have_attribute("src", overlay_before)
    assert read_training_folder(training).truths.rows[-1].label == HTML

    press(page, "Rename a product")
    dialog(page).get_by_label("Product").select_option("belly")
    dialog(page).get_by_label("New name").fill("Streaky")
    confirm(page, "Rename")
    train(page, server, "meat")
    expect(page.locator("main")).not_to_contain_text("The samples have changed")
    press(page, "Activate…")
    expect(dialog(page).get_by_label("belly is")).to_have_value("Streaky")
    confirm(page, "Activate")
    assert server.get("status")["product"] == "Streaky"
    assert server.get("limits")["limits"]["streaky"]["meat_pct"] == {"min": 34}

    go(page, "Limits")
    press(page.locator("section", has_text=HTML), "Measure only")
    press(page, "Save limits")
    expect(page.locator("#toast")).to_contain_text("The limits are in force")
    server.http.put("/api/v1/running", json={})
    go(page, "Line")
    press(page, "Check the view and resume")
    expect(page.locator(".verdict.pass b")).to_have_text(HTML)
    assert (page.title(), page.locator('img[src="x"]').count()) == ("Demo line", 0)
