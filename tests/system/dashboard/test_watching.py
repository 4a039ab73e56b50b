"""The dashboard of a station that watches a folder."""

from playwright.sync_api import expect

from tests.phantoms import write_joint
from tests.system.dashboard.pages import assert_accessible, go
from tests.watching import watching_station


def test_a_scan_is_shown_with_its_slices_and_without_what_needs_cameras(serve, tmp_path, visit):
    folder, incoming = watching_station(tmp_path, "carcass", "[limits.all]\nlean_pct = { min = 55 }\n")
    write_joint(incoming / "0412")
    page = visit(serve("serve", folder.path))
    expect(page.get_by_role("img", name="Its pixels by class")).to_be_visible()
    expect(page.get_by_role("main")).to_contain_text("Backfat")
    expect(page.get_by_role("link", name="Teach")).to_be_hidden()
    assert_accessible(page)
    for name in ("Trends", "Limits", "History", "Instrument"):
        go(page, name)
    expect(page.get_by_role("heading", name="Change log")).to_be_visible()
    expect(page.get_by_role("heading", name="Cameras")).to_be_hidden()
