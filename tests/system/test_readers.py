"""Heavy readers of the real process are bounded, and their work ends when they leave."""

import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support import eventually, fill_database

RESULTS = 300_000


@pytest.fixture
def crowded(toy):
    toy.start().stop()
    fill_database(toy.folder.database, RESULTS, origin="live")
    return toy.start()


def ask(stack, toy, route):
    connection = stack.enter_context(socket.create_connection(("127.0.0.1", toy.server.port)))
    connection.sendall(f"GET /api/v1/{route} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())


def children(toy):
    tasks = Path(f"/proc/{toy.server.process.pid}/task")
    return [pid for path in tasks.glob("*/children") for pid in path.read_text().split()]


def test_exports_run_apart_two_at_a_time_and_end_with_their_clients(crowded):
    with ExitStack() as stack:
        for _ in range(6):
            ask(stack, crowded, "results.csv")
        eventually(lambda: len(children(crowded)) == 2)
        assert [crowded.box()["verdict"] for _ in range(5)] == 5 * ["pass"]
        assert len(children(crowded)) == 2
    eventually(lambda: not children(crowded))
    totals = crowded.server.http.get("/api/v1/yield.csv?by=lot&lot=L1", timeout=200).text
    assert totals.splitlines()[1].startswith("L1,")
    assert "Traceback" not in crowded.server.log


def test_abandoned_totals_hold_up_neither_other_readers_nor_a_stop(crowded):
    everything = "yield?by=day&since=2000-01-01"
    with ExitStack() as stack:
        for _ in range(150):  # minutes of work, if it were all done
            ask(stack, crowded, everything)
        assert crowded.box()["verdict"] == "pass"
    totals = crowded.server.http.get(f"/api/v1/{everything}", timeout=60).json()["totals"]
    assert sum(row["boxes"] for row in totals) == RESULTS + 1
    with ExitStack() as stack:
        for route in 75 * [everything] + 6 * ["results.csv"]:
            ask(stack, crowded, route)
        eventually(lambda: children(crowded))
        crowded.stop()
    assert "Traceback" not in crowded.server.log
