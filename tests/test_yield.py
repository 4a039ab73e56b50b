"""Labels, weights, totals and export."""

import csv
import io
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from drivers.simulated.boxes import box_scene
from inline.config.plant import PartsConfig, PlantConfig
from inline.domain.clock import stamp
from inline.reports.totals import totals
from inline.station.tracking import Label, Labels
from inline.store.results import Filter
from tests.support import a_result, edit, run, running_station
from tests.test_commissioning import grade


def test_an_announcement_binds_to_one_trigger_or_expires(database):
    labels = Labels(database, PartsConfig(announced=True, earliest_ms=1000))
    labels.set_running("ribs", "L1", "ann")
    labels.announce(Label("never came"))
    assert labels.bind(time.monotonic() + 1.1)[1].code == "not_identified"
    labels.announce(Label("A", weight_kg=20))
    assert labels.bind(time.monotonic() - 0.5)[0].part_id is None  # that trigger came first
    assert labels.bind(time.monotonic()) == (Label("A", "ribs", "L1", 20), None)
    assert labels.bind(time.monotonic())[0].part_id is None
    for part_id in "BC":
        labels.announce(Label(part_id))
    label, doubt = labels.bind(time.monotonic())
    assert (label.part_id, doubt.reason) == (None, "both B and C were announced for this trigger")
    assert Labels(database, PartsConfig()).running == Label(None, "ribs", "L1")


@pytest.mark.parametrize(("day", "night_hours", "day_hours"), [("2026-03-28", 7, 23), ("2026-10-24", 9, 25)])
def test_shifts_and_days_follow_daylight_saving(day, night_hours, day_hours):
    plant, start = PlantConfig(time_zone="Europe/Copenhagen"), datetime.fromisoformat(day).replace(tzinfo=UTC)
    hourly = [a_result(time=stamp(start + timedelta(hours=hour))) for hour in range(60)]
    assert {row["shift"][:16]: row["boxes"] for row in totals(hourly, "shift", plant)}[f"{day}T22:00"] == night_hours
    assert totals(hourly, "day", plant)[1]["boxes"] == day_hours


def test_yield_agrees_with_the_simulators_truth(folder):
    edit(folder.config, 'source = "line"', 'source = "software"')
    rng, truth = np.random.default_rng(0), {"lean trim": [], "fat trim": []}
    with running_station(folder, folder.read_config()) as station:
        station.labels.set_running(None, '=HYPERLINK("x")', "ann")
        for number, product in enumerate(3 * list(truth)):
            scene, kg = (
                box_scene(rng, product, fatness=(0.1, 0.14) if product == "lean trim" else (0.42, 0.46)),
                rng.uniform(10, 30),
            )
            station.labels.announce(Label(f"box {number}", product, None, kg if number % 2 else None))
            assert grade(station, scene)["part_id"] == f"box {number}"
            station.results.weigh(f"box {number}", kg)
            truth[product].append((kg, scene.true_shares_pct()["fat"]))
        grade(station, scene)  # not weighed
        station.labels.announce(Label("glove", "lean trim", None, 50))
        grade(station, box_scene(rng, "lean trim", "plastic"))
        rows = totals(station.results.every(Filter()), "lot", PlantConfig())

        station.labels.announce(Label("over-fat", "lean trim"))
        result = grade(station, box_scene(rng, "fat trim", fatness=(0.44, 0.44)))
        assert (result["verdict"], result["reason"]) == ("reject", "this is fat trim, and lean trim was expected")

    all_kg = sum(kg for boxes in truth.values() for kg, _ in boxes)
    for row in rows:
        kg, fat_pct = np.transpose(truth[row["product"]])
        assert (row["kg"], row["yield_pct"]) == pytest.approx((kg.sum(), 100 * kg.sum() / all_kg), abs=0.001)
        assert row["fat_pct"] == pytest.approx(np.average(fat_pct, weights=kg), abs=1)
    assert [(row["unweighed"], row["manual"], row["manual_kg"]) for row in rows] == [(1, 0, 0), (0, 1, 50)]
    exported = list(csv.DictReader(io.StringIO(run("export", folder.path).stdout)))
    assert (len(exported), exported[0]["lot"]) == (9, '\'=HYPERLINK("x")')
    assert "yield_pct" in run("export", folder.path, "--yield", "day", "--since", "2020-01-01").stdout
