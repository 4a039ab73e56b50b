"""Tries everything that a station needs, and says what to mend."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from calibration.calibration import Calibration, Instrument
from inline.commissioning.bench import Bench, open_bench
from inline.commissioning.budget import of_the_budget
from inline.commissioning.wiring import check_each_light, check_wiring
from inline.config.folder import StationFolder
from inline.config.mqtt import MqttConfig
from inline.config.station import StationConfig
from inline.connect.extras import check_extras
from inline.connect.opcua.identity import read_identity
from inline.domain.limits import EVERY_PRODUCT
from inline.domain.names import folded, listing
from inline.domain.setup import Saved, Setup
from inline.errors import UserError
from inline.station.hardware import Hardware
from inline.station.rescue import open_store
from inline.station.setup_checks import load_setup, misfit, tied_to
from inline.store.filters import Filter
from models.core.model import Model
from models.estimation.step import Estimate

LATEST_PARTS = 1000


@dataclass(frozen=True)
class Check:
    subject: str
    ok: bool
    text: str


def check_station(
    folder: StationFolder,
    build_hardware: Callable[[StationConfig], Hardware],
    wait_s: float,
    tell: Callable[[str], None],
) -> Iterator[Check]:
    """`wait_s` is how long to wait for the photo-eye, and `tell` asks the person for its pulse."""
    config = folder.read_config()
    if config.watch:
        yield _watched_folder(folder.file(config.watch.folder))
    else:
        yield Check("config", True, f"{len(config.bands)} bands, {config.cameras.driver} driver")
    yield _disk(folder, config)
    setup = None
    try:
        setup = load_setup(folder, config)
        yield from _setup(folder, config, setup)
    except UserError as error:
        yield Check("setup", False, str(error))
    yield from _timing(folder, config)
    yield from _connections(folder, config)
    if not config.has_cameras:
        return
    try:
        with folder.sole_use():
            yield from _devices(build_hardware(config), setup, wait_s, tell)
    except UserError as error:
        yield Check("capture", False, str(error))


def _disk(folder: StationFolder, config: StationConfig) -> Check:
    if not os.access(folder.path, os.W_OK):
        return Check("disk", False, f"{folder.path} is not writable. Change its owner.")
    free_gb = shutil.disk_usage(folder.path).free / 1e9
    reserve_gb = config.recording.reserve_gb
    if free_gb <= reserve_gb:
        return Check("disk", False, f"{free_gb:.1f} GB free, under the reserve of {reserve_gb:g} GB. Free some space.")
    return Check("disk", True, f"{free_gb:.1f} GB free")


def _timing(folder: StationFolder, config: StationConfig) -> Iterator[Check]:
    latest = []
    if folder.database.exists():
        with closing(open_store(folder)) as store:
            latest = store.results.history(Filter(), LATEST_PARTS)
    latencies_ms = [result.latency_ms for result in latest if result.measurements]
    for finding in of_the_budget(config.plc.gate, config.deadline_ms, latencies_ms):
        yield Check("timing", finding.ok, finding.text)


def _connections(folder: StationFolder, config: StationConfig) -> Iterator[Check]:
    try:
        check_extras(config)
        if (opcua := config.plc.opcua) and opcua.certificate and opcua.key:
            identity = read_identity(folder.file(opcua.certificate), folder.file(opcua.key))
            yield Check("opcua", True, f"the certificate is that of {identity.application_uri}")
        if config.mqtt:
            yield _broker(folder, config.mqtt)
    except UserError as error:
        yield Check("connections", False, str(error))


def _broker(folder: StationFolder, config: MqttConfig) -> Check:
    from inline.connect.mqtt.broker import BrokerError, Connection, tls_context

    broker = f"{config.host} port {config.broker_port}"
    try:
        with closing(Connection(config, tls_context(folder, config))) as connection:
            connection.say_goodbye()
    except BrokerError as error:
        return Check("mqtt", False, f"The broker at {broker} cannot be used: {error}.")
    with_or_without = "with" if config.uses_tls else "without"
    return Check("mqtt", True, f"the broker at {broker} takes the station's sign-in, {with_or_without} TLS")


def _watched_folder(path: Path) -> Check:
    try:
        return Check("folder", True, f"{path} holds {len(list(path.iterdir()))} files and folders")
    except OSError as error:
        return Check("folder", False, f"{path} cannot be read: {error.strerror}. Make or mount it.")


def _setup(folder: StationFolder, config: StationConfig, setup: Setup) -> Iterator[Check]:
    if not (setup.calibration or config.watch):
        yield Check("calibration", False, f"There is none. Run `inline calibrate --station {folder.path}`.")
    if not setup.models:
        first = "Run" if config.watch else "Serve to record parts, then `inline collect` and"
        yield Check("models", False, f"There is none. {first} `inline train`.")
        return
    yield Check("models", True, listing([*setup.models]))
    for name, model in setup.loaded_models.items():
        yield from of_the_steps(name, model)
    products = [label for model in setup.loaded_models.values() for label in model.labels()] or [EVERY_PRODUCT]
    if without_limits := [folded(product) for product in products if not setup.limits.can_pass(product)]:
        yield Check("limits", False, f"{listing(without_limits)} would be manual. Add limits.")
    else:
        yield Check("limits", True, "every product has them")


def of_the_steps(model_name: str, model: Model) -> Iterator[Check]:
    for step, why in model.about.left_out.items():
        yield Check("steps", True, f"'{model_name}' runs without {step}: {why}")
    if model.about.unfit:
        yield Check("steps", False, f"No part can pass: {model.about.unfit}.")
    if (estimate := model.step(Estimate)) and estimate.is_a_guess:
        yield Check("steps", False, f"No part can pass: '{model_name}' does no better than guessing. Train it again.")


def _devices(hardware: Hardware, setup: Setup | None, wait_s: float, tell: Callable[[str], None]) -> Iterator[Check]:
    can_capture = True
    for subject, finding in check_wiring(hardware, wait_s, tell):
        can_capture &= finding.ok or subject in ("network", "photo-eye")
        yield Check(subject, finding.ok, finding.text)
    if can_capture:
        with open_bench(hardware) as bench:
            bench.capture()
            lights = check_each_light(bench)
            yield Check("lights", lights.ok, lights.text)
            yield from _calibration(bench, setup)


def _calibration(bench: Bench, setup: Setup | None) -> Iterator[Check]:
    then = _tied_to(bench.hardware.folder, setup.calibration) if setup and setup.calibration else None
    now = bench.hardware.instrument(bench.rig)
    if then and now:
        changes = misfit(then, now, bench.hardware.config.wavelengths_nm)
        mend = "Set that back in station.toml, or calibrate again."
        yield Check("calibration", not changes, f"{changes}. {mend}" if changes else "fits the cameras")


def _tied_to(folder: StationFolder, calibration: Saved[Calibration]) -> Instrument | None:
    if not folder.database.exists():
        return calibration.content.instrument
    with closing(open_store(folder)) as store:
        return tied_to(calibration, store.state.get)
