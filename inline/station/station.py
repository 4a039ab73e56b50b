"""The station as everything else sees it. It keeps no state: each piece has one owner behind this facade."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from calibration.calibration import Calibration
from inline.config.plc import PlcConfig
from inline.config.station import StationConfig
from inline.domain.alarm import Cause
from inline.domain.checks import Check, NewCheck
from inline.domain.clock import Clock
from inline.domain.delivery import Delivery
from inline.domain.fault import Fault, FaultCode, state_of
from inline.domain.graded import Graded
from inline.domain.limits import Limits
from inline.domain.release import RELEASE
from inline.domain.renames import Renames
from inline.domain.result import PartLabel, Result
from inline.domain.setup import Saved, Setup
from inline.domain.status import Status
from inline.errors import UserError
from inline.files.bundles import with_id
from inline.files.journal import Journal
from inline.files.small_pictures import picture_file, read_picture
from inline.grading.measure import Measured
from inline.monitoring.health import BandHealth, Health
from inline.station.check_gate import CheckGate
from inline.station.devices import Devices
from inline.station.hardware import NO_CAMERAS, Hardware
from inline.station.id_timing import IdTiming
from inline.station.intake import Intake
from inline.station.kept_parts import KeptParts
from inline.station.loop import CHECK_FAILED, InspectionLoop
from inline.station.publisher import Publisher
from inline.station.recorder import Recorder
from inline.station.recovery import Report, put_aside, take_over
from inline.station.rescue import Rescue
from inline.station.retention import RetentionClock
from inline.station.running_label import RunningLabel
from inline.station.setup_history import SetupHistory
from inline.station.subscribers import Subscriber, Subscribers
from inline.station.tracking import PartTracker
from inline.station.washdown import Washdown
from inline.store import Store, StoreError
from inline.store.state import SetupVersion
from models.core.findings import Drawing
from models.core.model import Model
from models.core.step import LastingTrouble


class Station:
    """Any thread may call any method. One that refuses raises UserError."""

    def __init__(
        self,
        hardware: Hardware,
        setup: Setup,
        store: Store,
        journal: Journal,
        report: Report,
        clock: Clock,
        feed_watchdog: Callable[[], None],
    ) -> None:
        """`report` hears of what the last run lost."""
        folder, config = hardware.folder, hardware.config
        self.folder = folder
        self.origin = hardware.origin
        self.retention_clock = RetentionClock(folder, store, clock)
        self._store = store
        self._journal = journal
        self._lost_before = take_over(folder, journal, store, report, clock)
        self._rescue = Rescue(folder, store)
        self._subscribers = Subscribers()
        self._recorder = Recorder(folder, config, self.retention_clock, clock)
        self._kept_parts = KeptParts(folder, config.wavelengths_nm, store, journal, self._recorder)
        self._devices = Devices(hardware, store, journal, clock)
        self._running = RunningLabel(store)
        self._setups = SetupHistory(folder, setup, self._devices, self._running, store, clock)
        id_timing = IdTiming(journal, clock.monotonic()) if config.trigger.source == "line" else None
        self._tracker = PartTracker(config.parts, id_timing, clock)
        self._washdown = Washdown(self._devices, self._setups, store, self._subscribers)
        self._check_gate = CheckGate(config.check, store, journal, clock)
        self._publisher = Publisher(store, journal, self._kept_parts, self._subscribers, config.deadline_ms, clock)
        self._loop = InspectionLoop(
            self.origin,
            self._devices,
            self._setups,
            self._tracker,
            self._running,
            self._washdown,
            self._check_gate,
            self._publisher,
            journal,
            clock,
            feed_watchdog,
        )
        self._intake = None
        if config.watch:
            deliver = self._loop.submit_arrived
            self._intake = Intake(folder, config, self._setup_if_ready, self._running, deliver, report, store, clock)

    @contextmanager
    def running(self) -> Iterator[None]:
        """At the end of the block, every part that was triggered is finished and the lights are off."""
        self._journal.is_running = 1
        with ExitStack() as stack:
            stack.callback(self._note_the_stop)
            self._recorder.start()
            stack.callback(self._recorder.stop)
            self._loop.start()
            stack.callback(self._loop.stop)
            if self._intake:
                self._intake.start()
                stack.callback(self._intake.stop)
            else:
                self._devices.start(self._loop.submit)
                stack.callback(self._devices.stop)
            yield

    def subscribe(self, subscriber: Subscriber) -> Callable[[], None]:
        """Have `subscriber` called with each event, until the function that this returns is called.

        Results come in order, on the inspection thread. So a subscriber must return at once, and leave slow work to
        a thread of its own.
        """
        return self._subscribers.add(subscriber)

    # How it is

    @property
    def config(self) -> StationConfig:
        """As it runs. The models and limits in force are those of `setup`."""
        return self._devices.config

    @property
    def plc_config(self) -> PlcConfig:
        """With its products and measurements as the setup in force names them."""
        return self._setups.plc

    @property
    def busy(self) -> bool:
        return self._loop.busy

    @property
    def running_product(self) -> str | None:
        return self._running.now.expected_product

    def status(self) -> Status:
        faults = self._faults()
        running = self._running.now
        return Status(
            name=self.config.name,
            release=RELEASE,
            state=state_of(faults, self._washdown.halted),
            origin=self.origin,
            faults=[str(fault) for fault in faults],
            fault_details=faults,
            latest_seq=self._publisher.latest_seq,
            product=running.expected_product,
            lot=running.lot,
            heartbeat=self._loop.heartbeat,
            waiting=self._loop.queue_depth + (self._intake.waiting if self._intake else 0),
            lost_results=self._lost_before + self._lost_in_this_run,
            unrecorded_parts=self._recorder.missed,
            **dict(self.setup.ids),
        )

    def health(self) -> Health:
        faults = {band: fault.text for fault in self._devices.faults() for band in fault.bands}
        watch = self._setups.in_force.watch
        drifts = dict(enumerate(watch.bands if watch else ()))
        bands = [
            BandHealth(band.wavelength_nm, band.light_pct, camera, faults.get(index), drifts.get(index))
            for index, (band, camera) in enumerate(zip(self.config.bands, self._devices.cameras(), strict=True))
        ]
        return Health(
            bands,
            last_trigger_s=self._loop.last_trigger_s,
            lost_frames=self._loop.lost_frames,
            discarded_frames=self._devices.discarded_frames,
            lost_results=self._lost_in_this_run,
            expired_announcements=self._tracker.count_expired(),
            ids_missed=self._tracker.ids_missed,
            database_damage=self._store.damage,
            outdated_corrections=self.setup.outdated_corrections(),
            recording_problem=self._recorder.problem or self._recorder.pictures.problem,
            latest_seq_with_frames=self._kept_parts.latest_seq,
        )

    def instrument_causes(self) -> dict[str, Cause]:
        """What is wrong with the light, focus or alignment, or with their daily check, by the key of its alarm."""
        watch = self._setups.in_force.watch
        return (watch.causes() if watch else {}) | self._check_gate.causes()

    def lasting_troubles(self) -> list[LastingTrouble]:
        steps = (step for model in self.setup.loaded_models.values() for step in model.steps.values())
        return [trouble for step in steps if (trouble := step.lasting_trouble())]

    def unwatched_causes(self) -> frozenset[str]:
        """The keys of those on which nothing is known yet, since too few parts have come."""
        watch = self._setups.in_force.watch
        return watch.unwatched() if watch else frozenset()

    def keep_house(self) -> None:
        """Store what has been learned, and rescue a deleted database. Call it every second or so, and at the end."""
        self._rescue.if_deleted()
        with suppress(StoreError):  # the next call tries again
            self.retention_clock.save_now_and_then()
            if watch := self._setups.in_force.watch:
                watch.store_what_was_learned()

    # Parts

    def trigger(self) -> None:
        self._need_cameras()
        self._devices.trigger()

    # Each `at_s` is when the input arrived, on the monotonic clock. That decides which trigger it belongs to.

    def set_running(self, product: str | None, lot: str | None, at_s: float, who: str) -> None:
        """The product and lot from then on."""
        self._running.change(self.setup.product_named(product), lot, at_s, who)

    def set_running_product(self, product: str | None, at_s: float) -> None:
        """The lot stays. It does not wait for the disk, so call `store_running` afterwards."""
        self._running.change_product(self.setup.product_named(product), at_s)

    def store_running(self, who: str) -> None:
        self._running.store(who)

    def announce(self, label: PartLabel, delivery: Delivery, replaces_earlier: bool = False) -> None:
        """Label the next trigger. With `replaces_earlier`, as in a PLC's register, only the last label counts."""
        self._need_cameras()
        product = self.setup.product_named(label.expected_product)
        self._tracker.announce(label.model_copy(update={"expected_product": product}), delivery, replaces_earlier)

    def need_ids(self, why: str | None) -> None:
        """From now on, a part without an id is `manual` for this reason. None ends that."""
        self._tracker.need_ids(why)

    def weigh(self, part_id: str, weight_kg: float) -> None:
        """Give a part its weight, before its trigger or after its result."""
        if not self._tracker.weigh(part_id, weight_kg):
            self._store.results.weigh(part_id, weight_kg)

    # The frames of past parts

    def find_part(self, seq: int) -> Graded | None:
        return self._kept_parts.find(seq)

    def measured_of(self, part: Graded) -> Measured | None:
        """What the models found in it, if it is the latest part. Any other must be measured again."""
        return self._loop.measured_of(part.capture)

    def drawing_of(self, seq: int) -> Drawing | None:
        """Of a part from a watched folder."""
        return self._kept_parts.drawing(seq)

    def has_frames(self, result: Result) -> bool:
        return self._kept_parts.can_be_drawn(result)

    def small_picture(self, result: Result) -> bytes | None:
        return read_picture(self.folder.pictures, result)

    def has_small_picture(self, result: Result) -> bool:
        return picture_file(self.folder.pictures, result).exists()

    def mark_for_laboratory(self, seq: int) -> str:
        """Keep a part's frames for good, and return its sample id."""
        self._need_cameras()
        return self._kept_parts.mark_for_laboratory(seq)

    # Wash-down

    @property
    def halted(self) -> bool:
        return self._washdown.halted

    def halt(self, who: str) -> None:
        self._washdown.halt(who)

    def resume(self, who: str, check_view: bool = True) -> None:
        self._washdown.resume(who, check_view)

    def record_check(self, check: NewCheck) -> Check:
        """If it failed, no part passes until another has passed."""
        return self._check_gate.record(check)

    # What judges the parts

    @property
    def setup(self) -> Setup:
        return self._setups.in_force.setup

    @property
    def can_roll_back(self) -> bool:
        return bool(self._setups.log.steps_back())

    def setup_versions(self) -> list[SetupVersion]:
        """Oldest first, so the last is in force."""
        return self._setups.log.versions()

    def install_limits(self, limits: Limits, who: str, replaces: str | None = None) -> None:
        """With `replaces`, only if the limits in force still have that id."""
        self._setups.install_limits(limits, who, replaces)

    def install_model(self, name: str, model: Saved[Model], who: str, renames: Renames) -> None:
        """The limits, the running product and the PLC's names follow `renames`."""
        self._setups.install_model(name, model, who, renames)

    def install_calibration(self, calibration: Calibration, levels: StationConfig, who: str) -> None:
        """With the exposures and LED levels that it was made at. Call it while the cameras are lent."""
        self._setups.install_calibration(with_id(calibration), levels, who)

    def reload(self, who: str) -> None:
        """Take over the calibration, models and limits that the station's folder holds now."""
        self._setups.reload(who)

    def roll_back(self, who: str) -> None:
        """Undo the last change. If that changes exposures or LED levels, the station must be halted."""
        self._setups.roll_back(who, self.cameras_lent)

    def restore_setup(self, number: int, who: str, replaces: int | None = None) -> None:
        """Put any version in force, as `roll_back` does. With `replaces`, only if that is still the latest."""
        self._setups.restore(number, replaces, who, self.cameras_lent)

    @contextmanager
    def cameras_lent(self) -> Iterator[Hardware]:
        """The hardware of a halted station, for a calibration, check or study to open. It stays halted meanwhile."""
        self._need_cameras()
        with self._washdown.kept_halted(), self._devices.lent() as hardware:
            yield hardware

    @property
    def _lost_in_this_run(self) -> int:
        return self._loop.lost_triggers + self._publisher.lost

    def _need_cameras(self) -> None:
        if self._intake:
            raise UserError(NO_CAMERAS)

    def _setup_if_ready(self) -> Setup | None:
        """Files can wait, unlike boxes on a belt. So none is spent on a result that would have to be `manual`."""
        setup = self.setup
        can_store = self._store.is_in_place and not self._publisher.fault
        return setup if setup.models and can_store and not self.halted else None

    def _note_the_stop(self) -> None:
        if self._publisher.held:
            put_aside(self.folder, self._publisher.held)
        self._journal.is_running = 0

    def _faults(self) -> list[Fault]:
        setup = self.setup
        of_devices = self._intake.faults if self._intake else self._devices.faults()
        faults = [Fault(code=FaultCode(fault.code), device=fault.device, text=fault.text) for fault in of_devices]
        if not self._loop.is_running:
            faults.append(Fault(code=FaultCode.loop_stopped, text="the inspection loop has stopped"))
        if setup.calibration is None and not self._intake:
            faults.append(Fault(code=FaultCode.not_calibrated, text="the station is not calibrated"))
        if misfit := self._devices.misfit(setup.calibration):
            faults.append(Fault(code=FaultCode.calibration_misfit, text=misfit))
        if not setup.models:
            faults.append(Fault(code=FaultCode.no_model, text="the station has no model"))
        if self._check_gate.has_failed:
            faults.append(Fault(code=FaultCode.check_failed, text=CHECK_FAILED.reason))
        if not self._store.is_in_place:
            words = f"{self.folder.database.name} has been deleted or replaced; restart the station"
            faults.append(Fault(code=FaultCode.store_failed, text=f"results cannot be stored: {words}"))
        elif store_fault := self._publisher.fault:
            faults.append(store_fault)
        return faults
