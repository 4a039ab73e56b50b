"""Fifty kills, and a database of five million results against one of fifty thousand."""

import tempfile
from datetime import UTC, datetime, timedelta

from benchmarks.common import meat_line, race
from benchmarks.service import fresh_folder
from inline.config.plant import PlantConfig
from inline.domain.clock import stamp
from inline.reports.totals import totals
from inline.store import Store
from inline.store.filters import Filter
from tests.hand_fed import hand_fed
from tests.support import fill_database
from tests.system.test_faults import kill_at_random


def costs(folder, count):
    store = Store(folder.database, "simulated")
    fill_database(folder.database, count)
    shift = Filter(stamp(datetime.now(UTC) - timedelta(hours=8)))

    def start():
        with hand_fed(folder):
            pass

    return {
        "start-up": start,
        "polling": lambda: [(store.results.after(count - 10, 100), store.results.latest()) for _ in range(100)],
        "a shift's totals": lambda: totals(store.sums, shift, "shift", PlantConfig()),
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
