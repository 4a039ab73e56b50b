"""The guided calibration."""

from playwright.sync_api import expect

from tests.support import edit, eventually
from tests.system.dashboard.pages import confirm, go, press

PLATES = ("white plate 140", "white plate 20", "flat, 140", "flat, 20")


def lay_the_plates(page):
    press(page, "Calibrate")
    for plate in PLATES:
        expect(page.locator(".verdict")).to_contain_text(plate)
        with page.expect_response("**/calibration/answer"):
            press(page, "Done, go on")


def test_only_a_good_calibration_that_nobody_cancelled_goes_live(serve, folder, visit):
    def in_force():
        return server.get("status")["calibration"]

    edit(folder.config, "parts_per_s = 2", "parts_per_s = 0.5")
    server = serve("demo", "--dir", folder.path)
    page, before = visit(server, "instrument"), in_force()
    main = page.locator("main")
    page.get_by_label("Square (mm)").fill("38,5")
    press(page, "Halt")
    confirm(page, "Halt")
    go(page, "Line")
    go(page, "Instrument")
    expect(page.get_by_label("Square (mm)")).to_have_value("38,5")

    mistakes = {
        "Calibrate with a shrunk board": "measure a square of the board again",
        "Misplace the board": "misplaced",
    }
    for switch, words in mistakes.items():
        press(page, switch)
        lay_the_plates(page)
        expect(main).to_contain_text("The calibration is not good", timeout=200_000)
        expect(main).to_contain_text(words)
        press(page, "Discard it")
        expect(main).to_contain_text("nothing has changed")
        press(page, switch)
        assert in_force() == before

    lay_the_plates(page)
    press(page, "Cancel")  # while the last plate is being worked on
    expect(main).to_contain_text("nothing has changed", timeout=200_000)
    assert in_force() == before

    lay_the_plates(page)
    expect(main).to_contain_text("The calibration is good", timeout=200_000)
    assert in_force() != before
    press(page, "Check the view and resume")
    eventually(
        lambda: [part for part in server.results(1) if (part["calibration"], part["verdict"]) == (in_force(), "pass")]
    )
