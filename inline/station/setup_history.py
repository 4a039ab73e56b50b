"""The owner of the setup in force. A change is checked first, written to the station's files, logged, and undoable."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from calibration.calibration import Calibration
from inline.config.editing import put_levels, put_limits, put_models
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.domain.clock import Clock
from inline.domain.limits import Limits
from inline.domain.result import SetupIds
from inline.domain.setup import Saved, Setup
from inline.errors import UserError
from inline.files.atomic import restored_on_failure
from inline.files.bundles import copy_model, write_calibration
from inline.files.setup_archive import read_setup, write_setup
from inline.monitoring.instrument_drift import InstrumentWatch
from inline.station.devices import Devices
from inline.station.setup_checks import check_setup, load_setup
from inline.store import Store
from inline.store.state import EARLIER_SETUPS, SETUP
from models.core.findings import measurement_name
from models.core.model import Model

MOST_STEPS_BACK = 20
RELOADABLE_KEYS = {"models", "limits", "box"}


class InForce(NamedTuple):
    setup: Setup
    watch: InstrumentWatch | None  # holds the instrument to that setup's calibration


class SetupHistory:
    def __init__(self, folder: StationFolder, setup: Setup, devices: Devices, store: Store, clock: Clock) -> None:
        self._folder = folder
        self._devices = devices
        self._store = store
        self._clock = clock
        self._config_at_start = folder.read_config()  # without a command's options
        self._lock = threading.RLock()
        self.in_force = self._commit(setup, "station.toml, at start")

    @property
    def can_roll_back(self) -> bool:
        return bool(self._store.state.get(EARLIER_SETUPS))

    def reload(self, who: str) -> None:
        with self._lock:
            config = self._folder.read_config()
            # A calibration may have changed the levels since the start.
            running = dict(
                self._config_at_start, bands=self._devices.config.bands, cameras=self._devices.config.cameras
            )
            for key, value in config:
                if key not in RELOADABLE_KEYS and value != running[key]:
                    raise self._folder.mistake(f"`{key}` has changed, which takes a restart")
            setup = load_setup(self._folder, config)
            if self.in_force.setup.calibration and not setup.calibration:
                raise UserError(f"{self._folder.calibration} is missing. Put it back, or calibrate again.")
            self.in_force = self._commit(setup, who)

    def install_limits(self, limits: Limits, who: str) -> None:
        with self._lock:
            self._install(replace(self.in_force.setup, limits=limits), who)

    def install_model(self, name: str, model: Saved[Model], who: str) -> None:
        with self._lock:
            setup = self.in_force.setup
            self._install(replace(setup, models=setup.models | {name: model}), who)

    def install_calibration(self, calibration: Saved[Calibration], levels: StationConfig, who: str) -> None:
        with self._lock:
            self._install(replace(self.in_force.setup, calibration=calibration), who, levels)

    def roll_back(self, who: str, lend_cameras: Callable[[], AbstractContextManager[object]]) -> None:
        """An earlier calibration brings its exposures and LED levels back, for which the cameras must be lent."""
        with self._lock:
            earlier = self._store.state.get(EARLIER_SETUPS)
            if not earlier:
                raise UserError("There is nothing to go back to.")
            setup = read_setup(self._folder.versions, earlier[-1])
            levels = self._devices.levels_for(setup.calibration, self.in_force.setup.calibration)
            if levels == self._devices.config:
                self._install(setup, who, earlier=earlier[:-1])
            else:
                with lend_cameras():
                    self._install(setup, who, levels, earlier[:-1])

    def _install(
        self, setup: Setup, who: str, levels: StationConfig | None = None, earlier: list[SetupIds] | None = None
    ) -> None:
        """Put it in force, and in the station's files so that a restart keeps it: both, or neither."""
        folder = self._folder
        check_setup(setup, folder, self._devices.config)
        edits = [partial(put_models, self._write_new_models(setup)), partial(put_limits, setup.limits)]
        if levels:
            edits.append(partial(put_levels, levels))
        is_recalibrated = setup.ids.calibration != self.in_force.setup.ids.calibration

        def write_files() -> None:
            if setup.calibration and is_recalibrated:
                write_calibration(folder.calibration, setup.calibration.content)
            folder.edit_config(*edits)

        files = (folder.config, folder.calibration) if is_recalibrated else (folder.config,)
        with restored_on_failure(*files):
            self.in_force = self._commit(setup, who, write_files, earlier)
        if levels:
            self._devices.use_levels(levels)

    def _write_new_models(self, setup: Setup) -> dict[str, str]:
        """Returns the file of every model, by its name. A new model gets a file of its own."""
        listed = {entry.name: entry.file for entry in self._folder.read_config().models}
        old_ids = self.in_force.setup.ids.models
        files = {}
        for name, model in setup.models.items():
            if name in listed and model.id == old_ids.get(name):
                files[name] = listed[name]
            else:
                files[name] = f"models/{measurement_name(name, model.id)}.model"
                copy_model(self._folder.file(files[name]), model)
        return files

    def _commit(
        self,
        setup: Setup,
        who: str,
        write_files: Callable[[], None] = lambda: None,
        earlier: list[SetupIds] | None = None,
    ) -> InForce:
        """Keep and log all that results will name, before the first one can name it.

        `earlier` is what can be rolled back to afterwards. By default the setup before this one joins those.
        """
        store = self._store
        write_setup(self._folder.versions, setup)
        calibration = setup.calibration
        watch = InstrumentWatch(store, self._devices.config, calibration, self._clock) if calibration else None
        with store.transaction():
            store.results.remember_limits(setup.limits)
            old = store.state.get(SETUP)
            if old != setup.ids:
                self._log(old, setup, who)
                store.state.set(SETUP, setup.ids)
                if earlier is None and old:
                    earlier = [*(store.state.get(EARLIER_SETUPS) or ()), old]
            if earlier is not None:
                store.state.set(EARLIER_SETUPS, earlier[-MOST_STEPS_BACK:])
            write_files()
        return InForce(setup, watch)

    def _log(self, old: SetupIds | None, setup: Setup, who: str) -> None:
        """Limits are logged in full, and the rest by id."""
        before = dict(old, limits=self._store.results.limits(old.limits)) if old else {}
        after = dict(setup.ids, limits=setup.limits.model_dump(exclude_none=True))
        for subject, new_id in setup.ids:
            if old is None or getattr(old, subject) != new_id:
                self._store.changes.add(who, subject, before.get(subject), after[subject])
