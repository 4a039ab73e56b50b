"""A station's folder: where each of its files lies."""

import fcntl
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import tomlkit

from inline.config.station import StationConfig
from inline.domain.section import checked
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.toml import read_text, read_toml


@dataclass(frozen=True)
class StationFolder:
    path: Path

    REPLACED = "replaced-"  # starts the name of whatever has been set aside, as by a restore

    @property
    def config(self) -> Path:
        return self.path / "station.toml"

    @property
    def calibration(self) -> Path:
        return self.path / "station.calibration"

    @property
    def calibration_report(self) -> Path:
        return self.path / "calibration.html"

    @property
    def database(self) -> Path:
        return self.path / "results.db"

    @property
    def rescued_database(self) -> Path:
        return self.path / "rescued-results.db"

    @property
    def journal(self) -> Path:
        return self.path / ".journal"

    @property
    def held_results(self) -> Path:
        return self.path / "held-results.json"

    @property
    def certificate(self) -> Path:
        return self.path / "tls" / "certificate.pem"

    @property
    def certificate_key(self) -> Path:
        return self.path / "tls" / "key.pem"

    @property
    def opcua_certificate(self) -> Path:
        return self.path / "tls" / "opcua-certificate.pem"

    @property
    def opcua_key(self) -> Path:
        return self.path / "tls" / "opcua-key.pem"

    @property
    def recordings(self) -> Path:
        return self.path / "recordings"

    @property
    def pictures(self) -> Path:
        return self.path / "pictures"

    @property
    def expiring(self) -> tuple[Path, ...]:
        """The folders whose oldest files a running station deletes all the time."""
        return self.recordings, self.pictures

    @property
    def laboratory(self) -> Path:
        return self.path / "laboratory"

    @property
    def versions(self) -> Path:
        return self.path / "versions"

    @property
    def training(self) -> Path:
        return self.path / "training"

    def replaced(self, name: str, now: datetime) -> Path:
        """Where something that was called so is set aside."""
        return self.path / f"{self.REPLACED}{now:%Y%m%d-%H%M%S}-{name}"

    def file(self, typed: str) -> Path:
        return self.path / typed.replace("\\", "/")

    def check_watched(self, watched: Path) -> None:
        """A backup copies the station's folder, and a restore replaces it."""
        own, other = self.path.resolve(), watched.resolve()
        if other.is_relative_to(own) or own.is_relative_to(other):
            raise UserError(f"The watched folder {watched} and the station {self.path} lie in each other. Move one.")

    def without_paths(self, message: str) -> str:
        """For people at the dashboard, who never see the station's files."""
        folder = re.escape(f"{self.path}/")
        without_its_source = re.sub(rf"^{folder}[^:,\n]*(, line \d+)?: ", "", message, flags=re.MULTILINE)
        words = re.sub(rf"{folder}(\S+/)?", "", without_its_source)
        return words[:1].upper() + words[1:] if without_its_source != message else words

    def mistake(self, text: str) -> UserError:
        """An error about station.toml."""
        return UserError(f"{self.config}: {text}.")

    @contextmanager
    def sole_use(self) -> Iterator[None]:
        """Keep other processes off the station. The kernel lets go of this lock however the process ends."""
        with (self.path / ".lock").open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError(f"Another process is using the station {self.path}. Stop it first.") from None
            yield

    def read_config(self) -> StationConfig:
        if not self.config.is_file():
            raise UserError(f"{self.path} holds no station.toml. Make a station there with `inline init {self.path}`.")
        return checked(StationConfig, read_toml(self.config), self.config)

    def edit_config(self, *edits: Callable[[Any], None]) -> StationConfig:
        """Change station.toml, keeping its comments. Nothing is written unless the result is valid."""
        document = tomlkit.parse(read_text(self.config))
        for edit in edits:
            edit(document)
        config = checked(StationConfig, document.unwrap(), self.config)
        with replacing(self.config) as temporary:
            temporary.write_text(tomlkit.dumps(document), encoding="utf-8")
        return config
