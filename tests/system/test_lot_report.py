"""The report of a lot, in a browser."""

import csv
import io

import numpy as np
import pytest

from drivers.camera import Frame
from drivers.simulated.boxes import box_scene
from inline.domain.delivery import Delivery
from inline.domain.limits import Limits
from inline.domain.result import PartLabel
from inline.errors import UserError
from inline.files.small_pictures import picture_file
from tests.hand_fed import hand_fed
from tests.support import run

STRICT = Limits(limits={"lean trim": {"fat_pct": {"max": 5}}})


def test_a_lot_s_report_agrees_with_its_export_and_keeps_text_as_text(folder, lean_box, array, browser, tmp_path):
    rng = np.random.default_rng(1)
    empty_box = tuple(map(Frame, array.shoot(box_scene(rng, "lean trim", "empty"), rng)))
    with hand_fed(folder, lean_box, trigger={"source": "software"}) as line:

        def box(lot, frames=None):
            line.clock.advance(5)
            label = PartLabel(part_id=f"<i>{line.clock.monotonic():.0f}", lot=lot, weight_kg=20)
            line.station.announce(label, Delivery(line.clock.monotonic()))
            return line.box(frames)

        box("other")
        decided, *_ = [box("L7", frames) for frames in (empty_box, empty_box, None, None)]
        line.store.results.decide(decided.seq, "reject", "<script>alert(1)</script>", "ann")
        line.clock.advance(1)
        line.station.install_limits(STRICT, "eve")
        box("L7")
    picture_file(folder.pictures, decided).unlink()  # so that it is drawn from its recording
    run("report", folder.path, "--lot", "l7", "-o", tmp_path / "lot.html")

    page = browser.new_page()
    page.goto((tmp_path / "lot.html").as_uri())
    of_all = page.get_by_role("table", name="Outcomes").locator("tr").last.locator("td").all_inner_texts()
    assert [cell.split() for cell in of_all[:4]] == [
        ["5", "100.0", "kg"],
        ["2", "40.0", "kg"],
        ["0"],
        ["1", "20.0", "kg"],
    ]
    totals = list(csv.DictReader(io.StringIO(run("export", folder.path, "--yield", "lot", "--lot", "L7").stdout)))
    columns = ("boxes", "pass", "decided_pass", "reject", "decided_reject", "undecided", "unweighed", "on_hold")
    assert [int(cell.split()[0]) for cell in of_all] == [sum(int(row[name]) for row in totals) for name in columns]

    not_passed = page.get_by_role("table", name="Not passed")
    assert not_passed.locator("img").evaluate_all("all => all.map(one => one.naturalWidth >= 200)") == [True] * 3
    text = page.locator("body").inner_text()
    for words in ("Lot L7", "simulated", "by ann", "<script>alert(1)", "id <i>", "at most 17, then at most 5"):
        assert words in text
    assert "from at most 17 to at most 5" in page.get_by_role("table", name="Changes").inner_text()
    assert page.locator(".js-plotly-plot").count() >= 2
    page.close()

    for options, words in ((["--lot", "L8"], "has 0 parts"), (["--since", "2026-01-01"], "either the lot, or")):
        with pytest.raises(UserError, match=words):
            run("report", folder.path, *options, "-o", tmp_path / "none.html")
