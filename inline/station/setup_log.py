"""What the database remembers of the setups: their versions, the steps back, and the log of changes."""

from dataclasses import dataclass, field

from inline.domain.clock import Clock
from inline.domain.renames import Renames
from inline.domain.result import SetupIds
from inline.domain.setup import Setup
from inline.store import Store
from inline.store.state import EARLIER_SETUPS, SETUP, SETUP_VERSIONS, SetupVersion

MOST_STEPS_BACK = 20
MOST_VERSIONS = 100


@dataclass(frozen=True)
class SetupChange:
    who: str
    renames: Renames = field(default_factory=Renames)
    is_a_step_back: bool = False
    restored: int | None = None  # the number of a version

    @property
    def brings_a_version_back(self) -> bool:
        return self.is_a_step_back or self.restored is not None


class SetupLog:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock

    def steps_back(self) -> list[SetupIds]:
        """The next is the last."""
        return self._store.state.get(EARLIER_SETUPS) or []

    def versions(self) -> list[SetupVersion]:
        """Oldest first, so the last is in force."""
        if versions := self._store.state.get(SETUP_VERSIONS):
            return versions
        known = filter(None, [*self.steps_back(), self._store.state.get(SETUP)])
        return [
            SetupVersion(number=number, time=None, who=None, ids=ids, products=None)
            for number, ids in enumerate(known, 1)
        ]

    def add(self, setup: Setup, change: SetupChange) -> None:
        """Call it inside the transaction that makes the change."""
        state = self._store.state
        self._store.results.remember_limits(setup.limits)
        old, steps_back = state.get(SETUP), self.steps_back()
        if old != setup.ids:
            self._add_version(setup, change)
            self._log(old, setup, change.who)
            state.set(SETUP, setup.ids)
        if change.is_a_step_back:
            state.set(EARLIER_SETUPS, steps_back[:-1])
        elif old and old != setup.ids:
            state.set(EARLIER_SETUPS, [*steps_back, old][-MOST_STEPS_BACK:])

    def _add_version(self, setup: Setup, change: SetupChange) -> None:
        versions = self.versions()
        new = SetupVersion(
            number=versions[-1].number + 1 if versions else 1,
            time=self._clock.stamp(),
            who=change.who,
            ids=setup.ids,
            products=setup.products(),
            restored=change.restored,
            renames=change.renames,
        )
        self._store.state.set(SETUP_VERSIONS, [*versions, new][-MOST_VERSIONS:])

    def _log(self, old: SetupIds | None, setup: Setup, who: str) -> None:
        """Limits are logged in full, and the rest by id."""
        before = dict(old, limits=self._store.results.limits(old.limits)) if old else {}
        after = dict(setup.ids, limits=setup.limits.model_dump(exclude_none=True))
        for subject, new_id in setup.ids:
            if getattr(old, subject, None) != new_id or (old is None and subject != "only_for"):
                self._store.changes.add(who, subject, before.get(subject), after[subject])
