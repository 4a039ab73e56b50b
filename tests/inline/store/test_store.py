"""What the database holds to, whoever writes."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from inline.domain.reasons import Reason
from inline.errors import UserError
from inline.station.renumbering import renumber
from inline.store import Store
from inline.store.filters import Filter
from inline.store.numbering import Numbers
from inline.store.state import HALTED
from tests.support import a_result


def test_old_results_go_only_on_request_and_their_numbers_are_not_reused(store, clock):
    store.results.add([a_result(time="2020-01-01T00:00:00.000Z")] * 3)
    store.results.delete_oldest(clock.stamp(), future=clock.stamp())
    [added] = store.results.add([a_result()])
    assert (added.seq, store.results.after(0, 9)) == (4, [added])


def test_the_change_log_cannot_be_rewritten(store, tmp_path):
    store.changes.add("ann", "halted", False, True)
    with closing(sqlite3.connect(tmp_path / "results.db")) as db:
        for statement in ("DELETE FROM changes", "UPDATE changes SET who = 'bo'"):
            with pytest.raises(sqlite3.Error, match="append only"):
                db.execute(statement)


def test_a_transaction_is_stored_whole_or_not_at_all(store):
    def change(old):
        with store.transaction():
            store.state.set(HALTED, True)
            store.changes.add("ann", "halted", old, True)

    with pytest.raises(TypeError):
        change(old=object())
    assert (store.state.get(HALTED), store.changes.latest(9)) == (None, [])
    change(old=False)
    assert (store.state.get(HALTED), len(store.changes.latest(9))) == (True, 1)


def test_the_queries_count_just_the_results_that_say_they_count(store):
    stored = store.results.add([a_result(verdict=reason.verdict, reason_code=reason) for reason in Reason])
    counted = [result for result in stored if result.counts]
    assert [result.reason_code for result in stored if not result.counts] == ["halted"]
    assert store.results.newest_counted(0, len(stored), 999) == (len(counted), 1)
    in_review = [result.seq for result in store.results.every(Filter(undecided=True))]
    assert in_review == [result.seq for result in counted if result.verdict == "manual"]


def test_one_database_holds_one_kind_of_result(tmp_path):
    Store(tmp_path / "db", "simulated").close()
    with pytest.raises(UserError, match="holds simulated results"):
        Store(tmp_path / "db", "live")


def test_numbers_are_not_made_up_from_a_clock_that_has_been_reset(store):
    with pytest.raises(UserError, match="The clock says 1970"):
        renumber(store, 5, Numbers(0, 0), [], datetime(1970, 1, 2, tzinfo=UTC))
