"""Parts and lots that must not leave the plant until someone releases them."""

from collections.abc import Sequence

from inline.domain.clock import Clock
from inline.domain.record import Record
from inline.errors import UserError
from inline.store.changes import ChangeLog
from inline.store.database import Database
from inline.store.filters import COUNTS, Filter, spellings

LONGEST_REASON = 500


class Held(Record):
    """A lot, with its parts to come, or else a run of parts."""

    lot: str | None = None
    first_seq: int | None = None
    last_seq: int | None = None

    def __str__(self) -> str:
        if self.lot:
            return f"lot {self.lot}"
        is_one = self.first_seq == self.last_seq
        return f"part {self.first_seq}" if is_one else f"parts {self.first_seq} to {self.last_seq}"

    @property
    def parts(self) -> Filter:
        return Filter(lot=self.lot, first_seq=self.first_seq, last_seq=self.last_seq)


class Act(Record):
    by: str
    time: str
    reason: str


class Hold(Record):
    id: int
    held: Held
    placed: Act
    released: Act | None


class Holds:
    def __init__(self, database: Database, changes: ChangeLog, clock: Clock) -> None:
        self._database = database
        self._changes = changes
        self._clock = clock

    def place(self, held: Held, reason: str, who: str) -> Hold:
        """Holds may overlap. A part is free once all of its holds are released."""
        placed = self._act(reason, who)
        held = self._as_stored(held)
        with self._database.writing():
            hold = self._add(held, placed)
            self._changes.add(who, f"hold {hold.id} on {held}", None, f"held: {placed.reason}")
        return hold

    def take_over(self, holds: Sequence[Hold]) -> None:
        """Open holds of the database that this one replaces. A restore must not set their parts free."""
        known = [(hold.held, hold.placed) for hold in self._select("true")]
        for hold in holds:
            if (hold.held, hold.placed) not in known:
                self._add(hold.held, hold.placed)

    def release(self, number: int, reason: str, who: str) -> Hold:
        released = self._act(reason, who)
        with self._database.writing() as db:
            if (row := db.execute("SELECT json FROM holds WHERE id = ?", (number,)).fetchone()) is None:
                raise UserError(f"There is no hold {number}.")
            hold = Hold.model_validate_json(row[0])
            if hold.released:
                raise UserError(f"{hold.released.by} has released hold {number} already.")
            hold = hold.model_copy(update={"released": released})
            self._save(hold)
            self._changes.add(who, f"hold {number} on {hold.held}", "held", f"released: {released.reason}")
        return hold

    def latest(self, released: int) -> list[Hold]:
        """All open ones, and then so many of the others. The newest come first."""
        return self._select("is_open ORDER BY id DESC") + self._select("NOT is_open ORDER BY id DESC LIMIT ?", released)

    def on(self, wanted: Filter) -> list[Hold]:
        """Those, open or not, that cover any of these parts. The oldest come first."""
        return [hold for hold in self._select("true ORDER BY id") if self._first_among(wanted, hold.held.parts)]

    def _as_stored(self, held: Held) -> Held:
        """A mistyped lot or number would hold nothing, and the real parts would leave."""
        is_a_run = held.first_seq is not None and held.last_seq is not None
        if bool(held.lot) == is_a_run or (held.lot and (held.first_seq or held.last_seq)):
            raise UserError("Hold either a lot, or the parts from one number to another.")
        [(latest_seq,)] = self._database.read("SELECT coalesce(max(seq), 0) FROM results")
        if held.last_seq is not None and not 0 < held.last_seq <= latest_seq:
            raise UserError(f"There is no part {held.last_seq}. The latest is {latest_seq}.")
        if (found := self._first_among(held.parts)) is None:
            raise UserError(f"The station has no record of {held}. Check its {'name' if held.lot else 'number'}.")
        return Held(lot=found[0]) if held.lot else held

    def _first_among(self, *filters: Filter) -> tuple[str | None] | None:
        """The lot of a part that meets all the filters, or None if none does."""
        conditions, values = zip(*(wanted.as_sql() for wanted in filters), strict=True)
        query = f"SELECT lot FROM results LEFT JOIN notes USING (seq) WHERE {' AND '.join(conditions)} AND {COUNTS}"
        return next(iter(self._database.read(f"{query} LIMIT 1", *(value for own in values for value in own))), None)

    def _act(self, reason: str, who: str) -> Act:
        if not 0 < len(reason.strip()) <= LONGEST_REASON:
            raise UserError(f"Give a reason, of up to {LONGEST_REASON} characters.")
        return Act(by=who, time=self._clock.stamp(), reason=reason.strip())

    def _add(self, held: Held, placed: Act) -> Hold:
        insert = "INSERT INTO holds (first_seq, last_seq, spellings, is_open, json) VALUES (?, ?, ?, true, '')"
        with self._database.writing() as db:
            number = db.execute(insert, (held.first_seq, held.last_seq, held.lot and spellings(held.lot))).lastrowid
            hold = Hold(id=number or 0, held=held, placed=placed, released=None)
            self._save(hold)
        return hold

    def _save(self, hold: Hold) -> None:
        with self._database.writing() as db:
            row = (hold.released is None, hold.model_dump_json(), hold.id)
            db.execute("UPDATE holds SET is_open = ?, json = ? WHERE id = ?", row)

    def _select(self, condition: str, *values: object) -> list[Hold]:
        rows = self._database.read(f"SELECT json FROM holds WHERE {condition}", *values)
        return [Hold.model_validate_json(text) for (text,) in rows]
