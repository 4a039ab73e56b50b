"""From the last frame to the PLC's register, in the real process, with recording on and ten dashboards open.

python -m benchmarks.latency [BOXES]
"""

import asyncio
import multiprocessing
import shutil
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
from asyncua import Client

from benchmarks.common import STATION, meat_line, race
from inline.config.folder import StationFolder
from inline.files.recordings import read_recording
from inline.grading.inspection import inspect_capture
from inline.station.setup_checks import load_setup
from tests.broker import Broker
from tests.support import Server, bearer, edit, running, token_for
from tests.toy_line.line import Plc
from tests.toy_line.transports import node

BOXES_PER_S = 2
DISTINCT_BOXES = 4  # drawing a box takes ten times as long as grading it, and would be what is measured
WARM_UP_BOXES = 20
SPARE_BOXES = 10  # so that a recording does not end while it is timed
ROUNDS = 4  # the machine's speed drifts, so the station and the bare measuring take turns
PLC_CYCLE_S = 0.01
STATUS_EVERY_S, TREND_EVERY_S, TOTALS_EVERY_S = 0.3, 2, 5  # as on the Line page


class Load(NamedTuple):
    pages: int
    with_the_plant: bool = False
    recording: Path | None = None  # played in place of the cameras; boxes that come again find the tables filled


def line_page(url, first_at_s):
    """Asks what the Line page asks. In a plant the browsers run on other computers, so none runs here."""
    time.sleep(first_at_s)
    shown_seq, trend_at_s, totals_at_s = None, 0, 0
    with httpx.Client(base_url=f"{url}/api/v1", trust_env=False, timeout=60) as http:
        while True:
            if (seq := http.get("status").json()["latest_seq"]) != shown_seq:
                shown_seq = seq
                [latest, *_] = http.get("history", params={"limit": 8}).json()["results"]
                for kind in ("color", "overlay", "thumbnail"):
                    http.get(f"results/{latest['seq']}/{kind}.jpg").raise_for_status()
            if time.monotonic() > trend_at_s:
                trend_at_s = time.monotonic() + TREND_EVERY_S
                query = {"product": latest["label"], "measurement": "fat_pct", "latest": 60}
                for route, parameters in ("trend", query), ("baselines", {}), ("session", {}):
                    http.get(route, params=parameters).raise_for_status()
            if time.monotonic() > totals_at_s:
                totals_at_s = time.monotonic() + TOTALS_EVERY_S
                http.get("yield").raise_for_status()
            time.sleep(STATUS_EVERY_S)


def dashboards(url, count):
    pages = [threading.Thread(target=line_page, args=(url, n * STATUS_EVERY_S / count)) for n in range(count)]
    for page in pages:
        page.start()
    while all(page.is_alive() for page in pages):
        time.sleep(1)
    raise SystemExit("a dashboard failed")


class Ignoring:
    def datachange_notification(self, *change):
        pass

    def event_notification(self, event):
        pass


def scada(port):
    """Subscribes over OPC UA to the handshake and to every result."""

    async def listen():
        async with Client(f"opc.tcp://127.0.0.1:{port}") as client:
            subscription = await client.create_subscription(1000 * PLC_CYCLE_S, Ignoring())
            await subscription.subscribe_data_change(node(client, "Handshake.Block"))
            await subscription.subscribe_events(client.nodes.server, node(client, "ResultEventType"))
            while True:
                await client.check_connection()
                await asyncio.sleep(1)

    asyncio.run(listen())


@contextmanager
def beside(client, *arguments):
    """Runs a client in a process of its own. One that gives up would flatter the figures."""
    process = multiprocessing.get_context("spawn").Process(target=client, args=arguments)
    process.start()
    try:
        yield
        assert process.is_alive()
    finally:
        process.kill()
        process.join()


def read_by_the_plc(port, boxes):
    """When the PLC first read each result, by its number."""
    read_at = {}
    with closing(Plc(port)) as plc:
        seq = 0
        while len(read_at) < WARM_UP_BOXES + boxes:
            if shown := plc.exchange(seq, 0)["seq"]:
                read_at.setdefault(seq := shown, time.time())
            time.sleep(PLC_CYCLE_S)
    return dict(list(read_at.items())[WARM_UP_BOXES:])


@contextmanager
def triggering(url, token):
    """Sends the triggers of a replay, whose results keep their recorded times. Gives when each was sent, by number."""
    sent_at, stopping = {}, threading.Event()

    def send():
        with httpx.Client(base_url=f"{url}/api/v1", trust_env=False, headers=bearer(token)) as http:
            # Timed from the last answer: to catch up after a slow one would break `trigger.min_gap_ms`.
            while not stopping.wait(1 / BOXES_PER_S):
                sent_at[len(sent_at) + 1] = time.time()
                http.post("trigger").raise_for_status()

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        try:
            yield sent_at
        finally:
            stopping.set()
            sending.result()


def latencies_ms(folder, boxes, load):
    """Counted from the trigger. The simulated cameras deliver at once, so that is a little before the last frame."""
    token = load.recording and token_for(folder, "engineer")
    with Server("serve", folder.path) as server, ExitStack() as clients:
        sent_at = clients.enter_context(triggering(server.url, token)) if load.recording else None
        server.results(DISTINCT_BOXES + 1)
        if load.pages:
            clients.enter_context(beside(dashboards, server.url, load.pages))
        if opcua_port := server.port_of("OPC UA"):
            clients.enter_context(beside(scada, opcua_port))
        read_at = read_by_the_plc(server.port_of("Modbus TCP"), boxes)
        results = server.results(boxes, after=min(read_at) - 1)
    triggered_at = sent_at or {result["seq"]: datetime.fromisoformat(result["time"]).timestamp() for result in results}
    return [1000 * (at - triggered_at[seq]) for seq, at in read_at.items()]


def bare_ms(folder):
    """The mean time to measure those boxes, in a process that does nothing else."""
    config = folder.read_config()
    setup = load_setup(folder, config)
    captures = [part.capture() for part in read_recording(folder.path)[-DISTINCT_BOXES:]]
    jobs = {n: lambda own=own: inspect_capture(own, setup, config.wavelengths_nm) for n, own in enumerate(captures)}
    return np.mean(list(race(jobs).values()))


def a_station(path):
    """The demo's, with a PLC, and recording every box."""
    folder = StationFolder(shutil.copytree(STATION.path, path, ignore=shutil.ignore_patterns("speed")))
    edit(folder.config, '# keep = "not_passed"', 'keep = "all"')
    edit(folder.config, "# [plc]", '[plc]\ntesting = true\nmodbus = { host = "127.0.0.1", port = 0 }')
    edit(folder.config, "[simulation]", "[simulation]\nflawed_share = 0\nseed = 1")
    return folder


def record_new_boxes(path, count):
    """A recording of boxes that all differ. The simulator cannot draw them as fast as the belt runs."""
    folder = a_station(path)
    edit(folder.config, 'source = "line"', 'source = "software"')
    edit(folder.config, "max_gb = 1 ", "max_gb = 10 ")
    with running(folder) as line:
        for _ in range(count):
            line.grade()
    return path


def one_round(boxes, load):
    """The latencies of a new station, and the bare time just after."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
        folder = a_station(Path(scratch) / "station")
        if load.recording:
            edit(folder.config, 'driver = "simulated"  # or: simulated', 'driver = "replay"  # or: simulated')
            edit(folder.config, 'source = "line"', 'source = "software"')
            edit(folder.config, "[simulation]", f'[replay]\nrecording = "{load.recording}"\n[simulation]')
        else:
            belt = f"parts_per_s = {BOXES_PER_S}\ndistinct_parts = {DISTINCT_BOXES}"
            edit(folder.config, "[simulation]", f"[simulation]\n{belt}")
        if load.with_the_plant:
            broker = Broker(Path(scratch))
            broker.start()
            servers.callback(broker.close)
            opcua = "[plc.opcua]\nport = 0\nunencrypted = true\nanonymous_read = true"
            edit(folder.config, "# [mqtt]", f"{opcua}\n{broker.table()}")
        return latencies_ms(folder, boxes, load), bare_ms(folder)


def report(name, load, boxes):
    latencies, bare_times = zip(*(one_round(boxes // ROUNDS, load) for _ in range(ROUNDS)), strict=True)
    median, worst = np.percentile(np.concatenate(latencies), [50, 99])
    bare = np.mean(bare_times)
    print(f"{name}: median {median:.0f} ms, 99th percentile {worst:.0f} ms", end="")
    print(f", which is {worst / bare:.1f} times the bare measuring of {bare:.0f} ms")
    print(f"  by round, the bare times were {np.round(bare_times)} ms")


def main(boxes=400):
    meat_line()
    report("no dashboard", Load(pages=0), boxes)
    report("ten dashboards", Load(pages=10), boxes)
    report("ten dashboards, OPC UA and MQTT", Load(pages=10, with_the_plant=True), boxes)
    with tempfile.TemporaryDirectory() as scratch:
        recording = record_new_boxes(Path(scratch) / "station", WARM_UP_BOXES + boxes // ROUNDS + SPARE_BOXES)
        report("ten dashboards, and no box twice", Load(pages=10, recording=recording), boxes)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
