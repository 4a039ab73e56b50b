"""What a PLC says about the boxes: their ids, and the product that they should hold."""

from collections.abc import Callable

from inline.domain.delivery import Delivery
from inline.domain.names import folded
from inline.domain.result import PartLabel
from inline.errors import UserError
from inline.files.journal import Journal
from inline.station.station import Station
from inline.store import Store
from inline.store.state import PLC_PRODUCT, PLC_USED_IDS

REMEMBERED_IDS = 100


class Labels:
    """One thread at a time gives it inputs, which hold at once. Another calls `save`."""

    def __init__(self, station: Station, store: Store, journal: Journal, is_waiting: Callable[[str], bool]) -> None:
        """`is_waiting` tells whether the PLC has yet to acknowledge a result with that id."""
        self._station = station
        self._store = store
        self._journal = journal
        self._is_waiting = is_waiting
        self._config = station.config.plc
        self.product_number = store.state.get(PLC_PRODUCT) or 0
        self._used_ids = store.state.get(PLC_USED_IDS) or []
        self._stored = (self.product_number, self._used_ids)
        if journal.plc_part_id not in (0, *self._used_ids):
            self._used_ids = [*self._used_ids, journal.plc_part_id]
        self.gives_ids = bool(self._used_ids) if self._config.gives_ids is None else self._config.gives_ids
        self._product_it_replaced: str | None = None  # the running product, before the PLC set one
        self._who = "the PLC"  # for the log of changes
        self._say_what_needs_an_id()

    @property
    def knows_the_product(self) -> bool:
        return self.product_number in (0, *self._products)

    def begin_ids(self, at_s: float) -> None:
        """A product that came before the first id was meant for that id, and not as the running product."""
        if self.gives_ids:
            return
        self.gives_ids = True
        self._say_what_needs_an_id()
        if self._has_set_the_running_product():
            self._station.set_running_product(self._product_it_replaced, at_s)

    def expect_product(self, number: int, at_s: float, who: str) -> None:
        """On a line without ids it becomes the running product. Otherwise it goes with each new id."""
        if not self._has_set_the_running_product():
            self._product_it_replaced = self._station.running_product
        self.product_number = number
        self._say_what_needs_an_id()
        product = self._expected_product()
        if not self.gives_ids:
            self._who = who
            self._station.set_running_product(product, at_s)

    def announce(self, part_id: int, weight_g: int, delivery: Delivery) -> None:
        if self._used_ids and part_id == self._used_ids[-1]:  # still in the register after a restart of either side
            return
        label = PartLabel()  # a refused id still voids the one before it, which this box must not inherit
        try:
            if part_id in self._used_ids or self._is_waiting(str(part_id)):
                raise UserError(f"The part id {part_id} has been used. Give each box a new one.")
            self._used_ids = [*self._used_ids, part_id][-REMEMBERED_IDS:]
            self._journal.plc_part_id = part_id
            weight_kg = weight_g / 1000 if weight_g else None
            label = PartLabel(part_id=str(part_id), expected_product=self._expected_product(), weight_kg=weight_kg)
        finally:
            self._station.announce(label, delivery, replaces_earlier=not delivery.may_be_overtaken)

    def save(self) -> None:
        product_number, used_ids = self.product_number, self._used_ids
        # The running product first. After a kill between the two, the number is then new when the PLC writes it again.
        self._station.store_running(self._who)
        if (product_number, used_ids) != self._stored:
            with self._store.transaction(synced=False):
                self._store.state.set(PLC_PRODUCT, product_number)
                self._store.state.set(PLC_USED_IDS, used_ids)
            self._stored = (product_number, used_ids)

    @property
    def _products(self) -> dict[int, str]:
        return {number: name for name, number in self._station.plc_config.products.items()}

    def _expected_product(self) -> str | None:
        if not self.knows_the_product:
            raise UserError(f"No product has the number {self.product_number}. Add it to `[plc.products]`.")
        return self._station.setup.product_named(self._products.get(self.product_number))

    def _has_set_the_running_product(self) -> bool:
        name, running = self._products.get(self.product_number), self._station.running_product
        return name is not None and running is not None and folded(name) == folded(running)

    def _say_what_needs_an_id(self) -> None:
        why = None
        if not self.knows_the_product:
            why = f"the PLC expects product {self.product_number}, which is not in `[plc.products]`"
        elif self.gives_ids:
            why = "the PLC gave no id for this trigger"
        self._station.need_ids(why)
