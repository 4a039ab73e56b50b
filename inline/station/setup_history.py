"""The owner of the setup in force. A change is checked first, written to the station's files, logged, and undoable."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from calibration.calibration import Calibration
from inline.config.editing import put_levels, put_limits, put_models, put_plc_names
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.domain.clock import Clock
from inline.domain.limits import Limits
from inline.domain.renames import Renames
from inline.domain.result import SetupIds
from inline.domain.setup import Saved, Setup
from inline.errors import UserError
from inline.files.atomic import restored_on_failure
from inline.files.bundles import copy_model, read_calibration, read_model, write_calibration
from inline.files.setup_archive import read_setup, write_setup
from inline.monitoring.instrument_drift import InstrumentWatch
from inline.station.devices import Devices
from inline.station.running_label import RunningLabel
from inline.station.setup_checks import check_setup, load_setup
from inline.station.setup_log import SetupChange, SetupLog
from inline.store import Store, StoreError
from models.core.findings import measurement_name
from models.core.model import Model

RELOADABLE_KEYS = {"models", *Limits.model_fields}

LendCameras = Callable[[], AbstractContextManager[object]]


class InForce(NamedTuple):
    setup: Setup
    watch: InstrumentWatch | None  # holds the instrument to that setup's calibration


class SetupHistory:
    def __init__(
        self, folder: StationFolder, setup: Setup, devices: Devices, running: RunningLabel, store: Store, clock: Clock
    ) -> None:
        self._folder = folder
        self._devices = devices
        self._running = running
        self._store = store
        self._clock = clock
        self._config_at_start = folder.read_config()  # without a command's options
        self._lock = threading.RLock()
        self.log = SetupLog(store, clock)
        self.plc = devices.config.plc  # its products and measurements follow a rename
        self.in_force = self._commit(setup, SetupChange("station.toml, at start"))

    def reload(self, who: str) -> None:
        with self._lock:
            config = self._folder.read_config()
            # A calibration may have changed the levels since the start, and a rename the PLC's names.
            levels = self._devices.config
            plc = self._config_at_start.plc.with_names_of(self.plc)
            running = dict(self._config_at_start, bands=levels.bands, cameras=levels.cameras, plc=plc)
            for key, value in config:
                if key not in RELOADABLE_KEYS and value != running[key]:
                    raise self._folder.mistake(f"`{key}` has changed, which takes a restart")
            setup = load_setup(self._folder, config)
            if self.in_force.setup.calibration and not setup.calibration:
                raise UserError(f"{self._folder.calibration} is missing. Put it back, or calibrate again.")
            self.in_force = self._commit(setup, SetupChange(who))

    def install_limits(self, limits: Limits, who: str, replaces: str | None) -> None:
        with self._lock:
            setup = self.in_force.setup
            if replaces not in (None, setup.limits.id):
                raise UserError("The limits in force have just changed. Look at that change, and save again.")
            limits.check_new_ends(setup.limits)
            self._install(replace(setup, limits=limits.in_place_of(setup.limits)), SetupChange(who))

    def install_model(self, name: str, model: Saved[Model], who: str, renames: Renames) -> None:
        with self._lock:
            setup = self.in_force.setup
            new = replace(setup, models=setup.models | {name: model})
            renames.check_between(setup, new)
            new = replace(new, limits=renames.limits(setup.limits), only_for=renames.only_for(setup))
            self._install(new, SetupChange(who, renames))

    def install_calibration(self, calibration: Saved[Calibration], levels: StationConfig, who: str) -> None:
        with self._lock:
            self._install(replace(self.in_force.setup, calibration=calibration), SetupChange(who), levels)

    def roll_back(self, who: str, lend_cameras: LendCameras) -> None:
        with self._lock:
            if not (steps_back := self.log.steps_back()):
                raise UserError("There is nothing to go back to.")
            self._bring_back(steps_back[-1], SetupChange(who, is_a_step_back=True), lend_cameras)

    def restore(self, number: int, replaces: int | None, who: str, lend_cameras: LendCameras) -> None:
        with self._lock:
            versions = {version.number: version for version in self.log.versions()}
            if number not in versions:
                raise UserError(f"Version {number} is not kept.")
            if replaces not in (None, max(versions)):
                raise UserError("Someone else has just changed the setup. Look at the versions again.")
            self._bring_back(versions[number].ids, SetupChange(who, restored=number), lend_cameras)

    def _bring_back(self, ids: SetupIds, change: SetupChange, lend_cameras: LendCameras) -> None:
        """An earlier calibration brings its exposures and LED levels back, for which the cameras must be lent."""
        current, setup = self.in_force.setup, read_setup(self._folder.versions, ids)
        renames = Renames.retraced(current, setup, [version.renames for version in self.log.versions()])
        change = replace(change, renames=renames)
        levels = self._devices.levels_for(setup.calibration, current.calibration)
        if levels == self._devices.config:
            self._install(setup, change)
        else:
            with lend_cameras():
                self._install(setup, change, levels)

    def _install(self, setup: Setup, change: SetupChange, levels: StationConfig | None = None) -> None:
        """Put it in force, and in the station's files so that a restart keeps it: both, or neither."""
        folder = self._folder
        plc = self.plc.renamed(change.renames)
        check_setup(setup, folder, self._devices.config.model_copy(update={"plc": plc}))
        # A version must be the same after a restart. Other changes leave alone the files that wait for a reload.
        in_the_files = self._ids_in_the_files() if change.brings_a_version_back else self.in_force.setup.ids
        model_files = self._write_new_models(setup, in_the_files)
        edits = [partial(put_models, model_files, setup.only_for), partial(put_limits, setup.limits)]
        if levels:
            edits.append(partial(put_levels, levels))
        if plc != self.plc:
            edits.append(partial(put_plc_names, change.renames))
        is_recalibrated = setup.ids.calibration != in_the_files.calibration

        def write_files() -> None:
            if is_recalibrated:
                self._replace_the_calibration_file(setup.calibration)
            folder.edit_config(*edits)

        files = (folder.config, folder.calibration) if is_recalibrated else (folder.config,)
        with restored_on_failure(*files):
            self.in_force = self._commit(setup, change, write_files)
        self.plc = plc
        if levels:
            self._devices.use_levels(levels)
        self._rename_the_running_product(change)

    def _rename_the_running_product(self, change: SetupChange) -> None:
        """One that is dropped stays expected, which makes its parts `manual` until someone chooses another."""
        running = self._running.now.expected_product
        if running and (new_name := change.renames.product(running)) not in (None, running):
            self._running.change_product(new_name, self._clock.monotonic())
            with suppress(StoreError):  # the setup has changed, so this must not read as a refusal
                self._running.store(change.who)

    def _ids_in_the_files(self) -> SetupIds:
        folder = self._folder
        models = {entry.name: _id_in(folder.file(entry.file), read_model) for entry in folder.read_config().models}
        calibration = _id_in(folder.calibration, read_calibration) if folder.calibration.exists() else None
        return self.in_force.setup.ids.model_copy(update={"models": models, "calibration": calibration})

    def _replace_the_calibration_file(self, calibration: Saved[Calibration] | None) -> None:
        path = self._folder.calibration
        was_never_in_force = path.exists() and _id_in(path, read_calibration) != self.in_force.setup.ids.calibration
        if was_never_in_force:  # so no version holds it
            path.rename(self._folder.replaced(path.name, self._clock.now()))
        if calibration:
            write_calibration(path, calibration.content)
        else:
            path.unlink(missing_ok=True)

    def _write_new_models(self, setup: Setup, in_the_files: SetupIds) -> dict[str, str]:
        """Returns the file of every model, by its name. A new model gets a file of its own."""
        listed = {entry.name: entry.file for entry in self._folder.read_config().models}
        files = {}
        for name, model in setup.models.items():
            if name in listed and model.id == in_the_files.models.get(name):
                files[name] = listed[name]
            else:
                files[name] = f"models/{measurement_name(name, model.id)}.model"
                copy_model(self._folder.file(files[name]), model)
        return files

    def _commit(self, setup: Setup, change: SetupChange, write_files: Callable[[], None] = lambda: None) -> InForce:
        """Keep and log all that results will name, before the first one can name it."""
        write_setup(self._folder.versions, setup)
        calibration = setup.calibration
        watch = InstrumentWatch(self._store, self._devices.config, calibration, self._clock) if calibration else None
        with self._store.transaction():
            self.log.add(setup, change)
            write_files()
        return InForce(setup, watch)


def _id_in(path: Path, read: Callable[[Path], Saved[Any]]) -> str:
    try:
        return read(path).id
    except UserError:
        return "unreadable"
