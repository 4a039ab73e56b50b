"""Fifty kills, and a database of five million results against one of fifty thousand."""

import json
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta

from benchmarks.common import meat_line, race
from benchmarks.service import fresh_folder
from inline.config.plant import PlantConfig
from inline.domain.clock import stamp
from inline.monitoring.supervisor import Supervisor
from inline.reports.totals import totals
from inline.station.hardware import Hardware
from inline.station.setup_checks import load_setup
from inline.station.station import Station
from inline.store.database import Database
from inline.store.results import Filter, Results
from tests.support import a_result
from tests.test_faults import kill_at_random

FILL = """
WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < ?1)
INSERT INTO results (time, verdict, product, json)
SELECT strftime('%Y-%m-%dT%H:%M:%fZ', ?2 - 2.4 * (?1 - i), 'unixepoch'), 'pass', 'lean trim', ?3 FROM n
"""


def costs(folder, count):
    config, now = folder.read_config(), datetime.now(UTC)
    database = Database(folder.database, "simulated")
    with database.writing() as db:
        db.execute(FILL, (count, now.timestamp(), json.dumps(a_result(measurements={"fat_pct": 12.5}))))
    results, shift = Results(database), Filter(stamp(now - timedelta(hours=8)))

    def start():
        with closing(Database(folder.database, "simulated")) as opened:
            Supervisor(Station(Hardware(folder, config), load_setup(folder, config), opened))

    return {
        "start-up": start,
        "polling": lambda: [(results.after(count - 10, 100), results.latest()) for _ in range(100)],
        "a shift's totals": lambda: totals(results.every(shift), "shift", PlantConfig()),
    }


def main():
    meat_line()
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (costs(fresh_folder(scratch), count) for count in (50_000, 5_000_000))
        for name in small:
            ms = race({"small": small[name], "large": large[name]}, rounds=5)
            print(f"{name}: {ms['large'] / ms['small']:.2f} times as long with 100 times the results", flush=True)
        folder = fresh_folder(scratch)
        folder.edit_config(
            lambda document: [document["simulation"].pop(key) for key in ("distinct_parts", "flawed_share")]
        )
        print(f"50 kills: all {kill_at_random(folder, 50)} results that were shown are unchanged")


if __name__ == "__main__":
    main()
