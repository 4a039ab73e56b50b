"""The acceptance test of a quality department: correction, daily check, hold, lot report and gauge study."""

import numpy as np
from playwright.sync_api import expect

from tests.support import edit, eventually
from tests.system.dashboard.pages import HTML, assert_accessible, confirm, dialog, drawn, go, press, rows

SAMPLES = 12
CHECK = ("reference plate", "Clear the belt", "clean part", "blue plastic")


def do_as_asked(page, requests):
    for words in requests:
        expect(page.locator(".verdict")).to_contain_text(words)
        with page.expect_response("**/guide/answer"):
            press(page, "Done, go on")


def saved_text(page, button):
    """What the page says that the button saves, without its script."""
    with page.expect_download() as download:
        press(page, button)
    return download.value.path().read_text().split("<script>")[0]


def test_a_correction_a_failed_check_a_hold_a_report_and_a_study(serve, folder, visit):
    edit(folder.config, "[simulation]", '[simulation]\nproduct = "lean trim"\nflawed_share = 0')
    edit(folder.config, ', "black plastic, 20 mm"]', "]")
    edit(folder.config, '# keep = "not_passed"', 'keep = "all"')
    server = serve("demo", "--dir", folder.path)
    http, rng = server.http, np.random.default_rng(0)
    http.put("/api/v1/running", json={"product": "lean trim", "lot": HTML})
    results = server.results(2 * SAMPLES)
    http.post("/api/v1/halt")
    for result in [result for result in results if result["verdict"] != "manual"][:SAMPLES]:
        sample = http.post("/api/v1/lab-samples", json={"seq": result["seq"]}).json()["id"]
        fat_pct = 1.2 * result["measurements"]["fat_pct"] - 4 + rng.normal(0, 0.2)
        http.put(f"/api/v1/lab-samples/{sample}", json={"values": {"fat_pct": fat_pct}}).raise_for_status()

    page = visit(server, "laboratory")
    main = page.locator("main")
    expect(page.get_by_label("Laboratory's value")).to_have_value("fat_pct")
    press(page, "Fit a correction")
    expect(main).to_contain_text("The correction is warranted")
    assert len(drawn(page.get_by_role("img", name="The laboratory against the station"))[0]) == SAMPLES
    assert "the slope is 1." in saved_text(page, "Save to print")
    press(page, "Put in force…")
    confirm(page, "Put in force")
    expect(rows(page, "Corrections")).to_contain_text("lean trimFat1.")
    uncorrected_seq = server.get("status")["latest_seq"]
    http.post("/api/v1/resume-unchecked")
    eventually(
        lambda: any(
            "fat_pct_raw" in own["measurements"] and own["verdict"] == "pass"
            for own in server.results(1, uncorrected_seq)
        )
    )
    http.post("/api/v1/halt")

    http.patch("/api/v1/simulation", json={"buried_piece": True}).raise_for_status()
    go(page, "Quality")
    expect(page.get_by_role("button", name="Check the view and resume")).to_be_visible()
    press(page, "Start the check")
    do_as_asked(page, CHECK)
    expect(rows(page, "Checks")).to_contain_text("“blue plastic, 20 mm” was missed")
    expect(page.locator("#alarms")).to_contain_text("the last daily check failed")
    press(page, "Hold them")
    dialog(page).get_by_label("Reason").fill(HTML)
    confirm(page, "Hold")
    expect(rows(page, "Holds")).to_contain_text(HTML)
    assert_accessible(page)
    page.get_by_label("Lot", exact=True).fill(HTML)
    report = saved_text(page, "Save the report")
    for words in ("Parts on hold", "Daily check 1 failed", "Of the parts that passed", "Correction of lean trim"):
        assert words in report
    assert "<img src=x" not in report
    rows(page, "Checks").get_by_role("link", name="parts").click()
    expect(rows(page, "Parts").filter(has_text="pass").first).to_contain_text("on hold")
    expect(main).to_contain_text("Mean of the passed")

    go(page, "Quality")
    press(page, "Release")
    dialog(page).get_by_label("Reason").fill("Searched by hand")
    confirm(page, "Release")
    assert server.get("history", on_hold=True)["results"] == []
    http.patch("/api/v1/simulation", json={"buried_piece": False})
    press(page, "Start the check")
    do_as_asked(page, CHECK)
    expect(main).to_contain_text("The check passed")
    assert server.get("status")["faults"] == []

    latest_seq = server.get("status")["latest_seq"]
    page.get_by_label("Boxes").select_option("2")
    press(page, "Start a study")
    do_as_asked(page, ["Clear the belt", *(f"{count} of 12:" for count in range(1, 13))])
    page.get_by_role("link", name="Study 1").click()
    expect(main).to_contain_text("for fat_pct at most 17: its spread is")
    assert len(drawn(page.get_by_role("img", name="Each reading of fat_pct"))[0]) == 4
    assert "always got the same verdict" in saved_text(page, "Save to print")
    assert server.get("status")["latest_seq"] == latest_seq
