"""Readers cost the grading as little as they can."""

import pytest
from fastapi import Response
from fastapi.testclient import TestClient

from inline.web import part_pictures
from inline.web.giving_way import ReadersGiveWay
from inline.web.part_pictures import PartPictures
from tests.hand_fed import hand_fed


@pytest.mark.parametrize(
    ("method", "route", "waits"),
    [
        ("GET", "status", True),
        ("GET", "results/7/color.jpg", True),
        ("GET", "plc", False),
        ("GET", "results", False),
        ("GET", "results/latest", False),
        ("POST", "parts", False),
    ],
)
def test_only_readers_wait_for_the_grading_and_never_for_good(method, route, waits):
    looks = []

    def is_grading():
        looks.append(True)
        return True

    answer = TestClient(ReadersGiveWay(Response("ok"), is_grading)).request(method, f"/api/v1/{route}")
    assert (answer.text, bool(looks)) == ("ok", waits)


def test_the_latest_part_is_drawn_as_it_was_graded_without_being_measured_again(folder, lean_box, monkeypatch):
    with hand_fed(folder, lean_box) as line:
        earlier, latest = line.box().seq, line.box().seq
        pictures = PartPictures(line.station, line.store.results)
        measured_again = [pictures.picture(earlier, kind) for kind in ("color", "overlay")]
        monkeypatch.delattr(part_pictures, "rectified")
        monkeypatch.delattr(part_pictures, "findings_of")
        assert [pictures.picture(latest, kind) for kind in ("color", "overlay")] == measured_again
