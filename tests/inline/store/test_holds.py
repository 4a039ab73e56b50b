"""Holds on parts and lots."""

import pytest

from inline.errors import UserError
from inline.store.filters import Filter
from inline.store.holds import Held
from tests.support import a_result


def on_hold(store):
    seqs = [result.seq for result in store.results.every(Filter()) if result.on_hold]
    assert seqs == [result.seq for result in store.results.every(Filter(on_hold=True))]
    assert len(seqs) == sum(count.on_hold for count in store.sums.by_lot(Filter())[0])
    return seqs


def test_a_part_is_free_once_all_of_its_holds_are_released(store):
    store.results.add([a_result(lot=lot) for lot in ("Æ1", "æ1", "B2", None)])
    of_the_lot = store.holds.place(Held(lot=" æ1"), "supplier's recall", "ann")
    of_a_run = store.holds.place(Held(first_seq=2, last_seq=3), "check 4", "ann")
    store.results.add([a_result(lot="Æ1"), a_result(lot="Æ1", verdict="manual", reason_code="halted")])
    assert on_hold(store) == [1, 2, 3, 5]
    assert store.holds.on(Filter(lot="B2")) == [of_a_run]
    store.holds.release(of_the_lot.id, "not ours", "bo")
    assert on_hold(store) == [2, 3]
    with pytest.raises(UserError, match="bo has released"):
        store.holds.release(of_the_lot.id, "again", "cy")
    assert store.results.delete_oldest("9998", "9999") == [1, 4, 5, 6]


@pytest.mark.parametrize(
    ("held", "reason", "words"),
    [
        (Held(lot="L2"), "why", "no record of lot L2"),
        (Held(first_seq=1, last_seq=9), "why", "no part 9"),
        (Held(first_seq=2, last_seq=1), "why", "no record"),
        (Held(lot="L1", first_seq=1, last_seq=1), "why", "either"),
        (Held(), "why", "either"),
        (Held(lot="L1"), " ", "Give a reason"),
    ],
)
def test_a_hold_that_would_hold_nothing_or_has_no_reason_is_refused(store, held, reason, words):
    store.results.add(2 * [a_result(lot="L1")])
    with pytest.raises(UserError, match=words):
        store.holds.place(held, reason, "ann")
    assert store.holds.latest(10) == []
