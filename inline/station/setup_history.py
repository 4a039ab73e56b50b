"""Changes models, limits and calibration while the line runs: checked first, logged, and with a way back."""

import threading
from dataclasses import replace
from typing import Any

import tomlkit

from inline.domain.limits import Limits
from inline.errors import UserError
from inline.files.bundles import Saved, copy_model, write_calibration
from inline.files.setup_archive import Setup, read_setup, write_setup
from inline.station.setup_checks import check_setup, load_setup
from inline.station.station import Station
from inline.store.changes import log_change
from models.core.findings import measurement_name
from models.core.model import Model

MOST_STEPS_BACK = 20
CHANGEABLE = {"models", "limits", "box"}


class SetupHistory:
    def __init__(self, station: Station) -> None:
        self._station, self._folder, self._database = station, station.hardware.folder, station.database
        self._lock = threading.RLock()
        self._note(station.setup, "station.toml, at start")

    @property
    def can_go_back(self) -> bool:
        return bool(self._database.fact("earlier setups"))

    def reload(self, who: str) -> None:
        """Take over what the station's files say now."""
        with self._lock:
            config, running = self._folder.read_config(), self._station.hardware.written_config
            if others := [key for key, value in config if key not in CHANGEABLE and value != getattr(running, key)]:
                raise UserError(f"{self._folder.config}: `{others[0]}` has changed, which takes a restart.")
            self._use(load_setup(self._folder, config), who)

    def set_limits(self, limits: Limits, who: str) -> None:
        with self._lock:
            self.install(replace(self._station.setup, limits=limits), who)

    def set_model(self, name: str, model: Saved[Model], who: str) -> None:
        with self._lock:
            self.install(replace(self._station.setup, models=self._station.setup.models | {name: model}), who)

    def go_back(self, who: str) -> None:
        with self._lock:
            if not self.can_go_back:
                raise UserError("There is nothing to go back to.")
            *earlier, last = self._database.fact("earlier setups")
            self.install(read_setup(self._folder.versions, last), who)
            self._database.set_fact("earlier setups", earlier)

    def install(self, setup: Setup, who: str) -> None:
        """Write it to the station's files too, so that a restart keeps it."""
        folder, old = self._folder, self._station.setup
        with self._lock:
            check_setup(setup, folder, self._station.config)
            files = {each.name: each.file for each in folder.read_config().models}
            for name, model in setup.models.items():
                if name not in files or name not in old.models or model.id != old.models[name].id:
                    files[name] = f"models/{measurement_name(name, model.id)}.model"
                    copy_model(folder.file(files[name]), model)
            if setup.calibration and setup.ids()["calibration"] != old.ids()["calibration"]:
                write_calibration(folder.calibration, setup.calibration.content)

            def edit(document: Any) -> None:
                _merge(document, "models", [{"name": name, "file": files[name]} for name in setup.models])
                for key, value in setup.limits.model_dump(exclude_none=True, exclude_defaults=True).items():
                    _merge(document, key, _with_inline_ranges(value) if key == "limits" else value)
                for key in ("limits", "box"):
                    if not getattr(setup.limits, key):
                        document.pop(key, None)

            folder.edit_config(edit)
            self._use(setup, who)

    def _use(self, setup: Setup, who: str) -> None:
        self._note(setup, who)
        self._station.use(setup)

    def _note(self, setup: Setup, who: str) -> None:
        old, new = self._database.fact("setup"), setup.ids()
        if old == new:
            return
        write_setup(self._folder.versions, setup)
        earlier = self._database.fact("earlier setups", [])
        limits = old and self._station.results.limits(old["limits"]), setup.limits.model_dump(exclude_none=True)
        with self._database.writing() as db:
            for subject in (key for key in new if not old or old[key] != new[key]):
                log_change(db, who, subject, *limits if subject == "limits" else (old and old[subject], new[subject]))
            self._database.put_fact(db, "earlier setups", [*earlier, old][-MOST_STEPS_BACK:] if old else [])
            self._database.put_fact(db, "setup", new)


def _merge(document: Any, key: str, value: Any) -> None:
    """Touch only what differs, so that comments stay."""
    if (
        isinstance(value, dict)
        and isinstance(document.get(key), dict)
        and not isinstance(value, tomlkit.items.InlineTable)
    ):
        for gone in document[key].keys() - value.keys():
            del document[key][gone]
        for inner, each in value.items():
            _merge(document[key], inner, each)
    elif document.get(key) != value:
        document[key] = value


def _with_inline_ranges(products: dict[str, dict[str, Any]]) -> dict[str, Any]:
    def inline(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        table = tomlkit.inline_table()
        table.update(value)
        return table

    return {product: {name: inline(value) for name, value in own.items()} for product, own in products.items()}
