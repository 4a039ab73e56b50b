"""A full-size station with a million results: how fast totals come, and what heavy readers cost the grading."""

import socket
import statistics
import tempfile
import threading
import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

from benchmarks.common import meat_line, race
from benchmarks.service import fresh_folder
from inline.domain.limits import Limits
from inline.store import Store
from inline.store.holds import Held
from inline.store.state import CHARTS, ChartsState
from tests.support import Server, fill_database

RESULTS = 1_000_000
PARTS_PER_S = 2
TRIAL_S = 20
PATIENCE_S = 3  # of a reader, who then leaves and asks again
OPEN_HOLDS = 20
LINE = {"slope": 1.1, "offset": 1, "scatter": 1, "samples": 20, "source_mean": 26, "source_spread": 3, "model": "0"}
CORRECTED = Limits(
    limits={"all": {"fat_pct": {"max": 40}}}, corrections={"all": {"fat_pct": LINE | {"source": "fat_pct"}}}
)
HEAVY = {
    "no readers": [],
    "six exports": 3 * ["results.csv", "yield.csv?by=day&since=2000-01-01"],
    "six totals of everything": 6 * ["yield?by=day&since=2000-01-01"],
    "six pagers": 3 * ["results?limit=1000", "history?limit=1000"],
    "six viewers of pictures": 2 * [f"results/{{seq}}/{name}.jpg" for name in ("overlay", "height", "bands/0")],
}
HEAVY["all of them"] = [route for routes in HEAVY.values() for route in routes]


def totals(server):
    day = datetime.now(UTC).date() - timedelta(days=3)
    queries = {
        "a day": {"by": "day", "since": str(day), "until": str(day + timedelta(days=1))},
        "a lot": {"by": "lot", "lot": "L40"},
        "the running shift": {},
        "everything, by day": {"by": "day", "since": "2000-01-01"},
    }
    for name, query in queries.items():
        boxes = sum(row["boxes"] for row in server.get("yield", **query)["totals"])
        ms = race({"": lambda query=query: server.get("yield", **query)}, rounds=3)[""]
        print(f"totals of {name}, {boxes:,} boxes: {ms:.0f} ms", flush=True)
    ms = race({"": lambda: server.http.get("/api/v1/report.html?lot=L40").raise_for_status()}, rounds=3)[""]
    print(f"the report of that lot: {ms:.0f} ms", flush=True)


def read_until(stopping, server, route):
    while not stopping.is_set():
        path = route.format(seq=server.get("status")["latest_seq"]) if "{" in route else route
        with socket.create_connection(("127.0.0.1", server.port), PATIENCE_S) as reader, suppress(TimeoutError):
            reader.sendall(f"GET /api/v1/{path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n".encode())
            while reader.recv(2**20) and not stopping.is_set():
                pass


def grading_beside(server, name, routes):
    stopping = threading.Event()
    readers = [threading.Thread(target=read_until, args=(stopping, server, route)) for route in routes]
    first = server.get("status")["latest_seq"]
    for reader in readers:
        reader.start()
    time.sleep(TRIAL_S)
    stopping.set()
    for reader in readers:
        reader.join()
    results = server.results(1, after=first)
    latencies_ms = [result["latency_ms"] for result in results]
    spoiled = sum(result["reason_code"] in ("too_late", "overloaded", "bad_capture") for result in results)
    median_ms, worst_ms = statistics.median(latencies_ms), max(latencies_ms)
    print(f"{name}: median {median_ms:.0f} ms, worst {worst_ms} ms, {spoiled} of {len(results)} spoiled", flush=True)


def main():
    meat_line()
    with tempfile.TemporaryDirectory() as scratch:
        folder = fresh_folder(scratch)
        with closing(Store(folder.database, "simulated")) as store:
            store.results.remember_limits(CORRECTED)
            fill_database(folder.database, RESULTS, limits=CORRECTED.id)
            for seq in range(1, RESULTS, RESULTS // OPEN_HOLDS):
                store.holds.place(Held(first_seq=seq, last_seq=seq + 10), "a trial", "the benchmark")
            store.state.set(CHARTS, ChartsState(seq=RESULTS, products={}))
        with Server("demo", "--dir", folder.path, "--rate", PARTS_PER_S) as server:
            server.http.timeout = 60
            server.results(40, after=RESULTS)
            totals(server)
            for name, routes in HEAVY.items():
                grading_beside(server, name, routes)
            stopping_s = time.monotonic()
            server.process.terminate()
            server.process.wait()
            print(f"stopping: {time.monotonic() - stopping_s:.1f} s")


if __name__ == "__main__":
    main()
