"""From laboratory values to a new model, and back."""

import shutil

from playwright.sync_api import expect

from inline.config.folder import StationFolder
from inline.files.tables import read_table
from tests.support import edit, eventually
from tests.system.dashboard.pages import assert_accessible, confirm, dialog, drawn, go, press, rows, train

SAMPLES = 14


def test_laboratory_values_train_a_model_that_outlives_a_restart_and_is_rolled_back(
    serve, sand_station, tmp_path, visit
):
    def start(**options):
        return serve("demo", "--line", "sand", "--dir", folder.path, "--rate", 3, **options)

    def samples():
        return {sample["id"]: sample for sample in server.get("lab-samples")["samples"]}

    def in_force():
        return server.get("status")["models"]["moisture"]

    def import_file(text):
        (tmp_path / "oven.csv").write_text(text)
        dialog(page).get_by_label("File").set_input_files(tmp_path / "oven.csv")
        press(dialog(page), "Import")

    folder = StationFolder(shutil.copytree(sand_station.path, tmp_path / "station"))
    edit(folder.config, '# keep = "not_passed"', 'keep = "all"')
    server = start()
    marked = set()

    def mark_new_dishes():
        for result in server.get("history")["results"]:
            if "moisture_pct" in result["measurements"] and result["has_frames"] and len(marked) <= SAMPLES:
                marked.add(server.http.post("/api/v1/lab-samples", json={"seq": result["seq"]}).json().get("id"))
                marked.discard(None)
        return len(marked) > SAMPLES

    eventually(mark_new_dishes, 300)
    server.http.post("/api/v1/halt")  # only to leave the test machine's cores to the training
    first_model = in_force()
    page = visit(server, f"part/{samples()['B1']['seq']}", size=(1024, 768))
    name = page.locator(".measure span", has_text="Moisture")
    assert name.bounding_box()["height"] < 2 * name.evaluate("span => parseFloat(getComputedStyle(span).fontSize)")
    go(page, "Lab")

    press(rows(page, "Samples").last, "Enter")
    dialog(page).get_by_label("Moisture (%)").fill("8,4x")
    press(dialog(page), "Save")
    expect(dialog(page)).to_contain_text("“8,4x” is not a number")
    dialog(page).get_by_label("Moisture (%)").fill("8,45")
    server.http.put("/api/v1/lab-samples/B1", json={"values": {"moisture_pct": 3}})  # a colleague
    press(dialog(page), "Save")
    expect(dialog(page)).to_contain_text("has been entered as 3 meanwhile")
    press(page, "Cancel")
    expect(rows(page, "Samples").last).to_contain_text("Moisture 3 %")
    press(rows(page, "Samples").last, "Enter")
    dialog(page).get_by_label("Moisture (%)").fill("8,45")
    confirm(page, "Save")
    expect(rows(page, "Samples").last).to_contain_text("Moisture 8.45 %")
    expect(rows(page, "Samples").last).to_contain_text(f"{round(samples()['B1']['estimates']['moisture_pct'], 2):g} %")

    # This laboratory reads one point higher than the model.
    oven = {name: sample["estimates"]["moisture_pct"] + 1 for name, sample in samples().items() if name != "B1"}
    table = "ID;Moisture\n" + "".join(f"{name};{value:.2f}\n".replace(".", ",") for name, value in oven.items())
    press(page, "Import a file")
    import_file(table + "B99;4\n")
    expect(dialog(page)).to_contain_text("No laboratory sample has the id 'B99'")
    assert samples()["C2"]["values"] == {}
    import_file(table)
    expect(page.locator("#toast")).to_contain_text(f"{SAMPLES} samples got values: Moisture")
    press(rows(page, "Samples").last, "Remove")
    confirm(page, "Remove")
    expect(page.locator("main")).to_contain_text(f"{SAMPLES} samples, on average +1 %")
    assert len(drawn(page.get_by_role("img", name="Moisture"))[0]) == SAMPLES
    assert_accessible(page)
    go(page, "Instrument")
    expect(rows(page, "Change log").first).to_contain_text("B1 removedMoisture: 8.45 % → none")

    # Under these no dish is too wet, whatever it was when it was recorded.
    loose = {curve: {"moisture_pct": {"max": 50}} for curve in ("fine", "medium", "coarse")}
    server.http.put("/api/v1/limits", json={"limits": loose}).raise_for_status()
    go(page, "Teach")
    expect(page.locator("main")).to_contain_text(f"takes in {SAMPLES} laboratory samples")
    train(page, server, "moisture")
    expect(page.locator("main")).to_contain_text("It is typically off by")
    expect(page.get_by_text("Chosen method")).to_be_hidden()
    assert read_table(folder.training / "moisture" / "samples.csv").texts("laboratory_id") == list(oven)

    for step in ("activate", "roll back"):
        server.process.terminate()
        server.process.wait()
        server = start(port=server.port)
        page.goto(f"{server.url}/sign-in?token={server.token}")
        go(page, "Teach")
        if step == "activate":
            expect(page.locator("main")).to_contain_text("Both models graded the same parts")
            expect(page.locator("main .chip.reject")).to_have_count(0)
            press(page, "Activate…")
            confirm(page, "Activate")
    expect(page.locator("main")).to_contain_text("This model is in force")
    expect(page.locator("main")).not_to_contain_text("The samples have changed")
    server.http.delete("/api/v1/lab-samples/C2")
    expect(page.locator("main")).to_contain_text("The samples have changed")
    new_model = in_force()
    press(page, "Roll back…")
    expect(dialog(page)).to_contain_text("Model moisture: that of version 3 → that of version 1")
    confirm(page, "Roll back")
    assert in_force() == first_model != new_model
    press(page, "Redo…")
    confirm(page, "Redo")
    assert in_force() == new_model
