"""The owner of the setup in force. A change is checked first, written to the station's files, logged, and undoable."""

import threading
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
from inline.files.bundles import copy_model, write_calibration
from inline.files.setup_archive import read_setup, write_setup
from inline.monitoring.instrument_drift import InstrumentWatch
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
    def __init__(self, folder: StationFolder, config: StationConfig, setup: Setup, store: Store, clock: Clock) -> None:
        self._folder = folder
        self._config = config
        self._config_on_disk = folder.read_config()  # differs from `config` by a command's options
        self._store = store
        self._clock = clock
        self._lock = threading.RLock()
        self.in_force = self._prepared(setup, "station.toml, at start")

    @property
    def can_roll_back(self) -> bool:
        return bool(self._store.state.get(EARLIER_SETUPS))

    def reload(self, who: str) -> None:
        with self._lock:
            config = self._folder.read_config()
            for key, value in config:
                if key not in RELOADABLE_KEYS and value != getattr(self._config_on_disk, key):
                    raise self._folder.mistake(f"`{key}` has changed, which takes a restart")
            self.in_force = self._prepared(load_setup(self._folder, config), who)

    def install_limits(self, limits: Limits, who: str) -> None:
        with self._lock:
            self._install(replace(self.in_force.setup, limits=limits), who)

    def install_model(self, name: str, model: Saved[Model], who: str) -> None:
        with self._lock:
            setup = self.in_force.setup
            self._install(replace(setup, models=setup.models | {name: model}), who)

    def install_calibration(self, calibration: Saved[Calibration], levels: StationConfig, who: str) -> None:
        with self._lock:
            self._install(replace(self.in_force.setup, calibration=calibration), who)
            self._folder.edit_config(partial(put_levels, levels))
            tables = {"bands": levels.bands, "cameras": levels.cameras}
            self._config_on_disk = self._config_on_disk.model_copy(update=tables)

    def roll_back(self, who: str) -> None:
        with self._lock:
            earlier = self._store.state.get(EARLIER_SETUPS)
            if not earlier:
                raise UserError("There is nothing to go back to.")
            self._install(read_setup(self._folder.versions, earlier[-1]), who)
            self._store.state.set(EARLIER_SETUPS, earlier[:-1])

    def _install(self, setup: Setup, who: str) -> None:
        """Write it to the station's files too, so that a restart keeps it."""
        check_setup(setup, self._folder, self._config)
        model_files = self._write_new_models(setup)
        if setup.calibration and setup.ids.calibration != self.in_force.setup.ids.calibration:
            write_calibration(self._folder.calibration, setup.calibration.content)
        self._folder.edit_config(partial(put_models, model_files), partial(put_limits, setup.limits))
        self.in_force = self._prepared(setup, who)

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

    def _prepared(self, setup: Setup, who: str) -> InForce:
        """Keep and log all that results will name, before the first one can name it."""
        self._store.results.remember_limits(setup.limits)
        old = self._store.state.get(SETUP)
        if old != setup.ids:
            write_setup(self._folder.versions, setup)
            self._log(old, setup, who)
        if setup.calibration is None:
            return InForce(setup, None)
        return InForce(setup, InstrumentWatch(self._store, self._config, setup.calibration, self._clock))

    def _log(self, old: SetupIds | None, setup: Setup, who: str) -> None:
        store = self._store
        earlier = [*(store.state.get(EARLIER_SETUPS) or ()), old] if old else []
        # Limits are logged in full, and the rest by id.
        before = dict(old, limits=store.results.limits(old.limits)) if old else {}
        after = dict(setup.ids, limits=store.results.limits(setup.ids.limits))
        with store.transaction():
            for subject, new_id in setup.ids:
                if old is None or getattr(old, subject) != new_id:
                    store.changes.add(who, subject, before.get(subject), after[subject])
            store.state.set(EARLIER_SETUPS, earlier[-MOST_STEPS_BACK:])
            store.state.set(SETUP, setup.ids)
