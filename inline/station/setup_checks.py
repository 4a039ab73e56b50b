"""Loads a station's calibration, models and limits, and checks them against each other and the cameras."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from calibration.calibration import Calibration, Instrument
from inline.config.editing import put_limits
from inline.config.folder import StationFolder
from inline.config.plc import PlcConfig
from inline.config.station import StationConfig, WatchConfig
from inline.domain.limits import Limits
from inline.domain.names import listing
from inline.domain.setup import Saved, Setup, check_limits, check_only_for
from inline.errors import UserError
from inline.files.bundles import read_calibration, read_model
from inline.files.reading import naming
from inline.grading.cube import Cube, conform
from inline.grading.parts import KINDS, PartReader
from inline.store.state import CALIBRATION_INSTRUMENT, CALIBRATION_NODES, Slot


def load_setup(folder: StationFolder, config: StationConfig) -> Setup:
    calibration = read_calibration(folder.calibration) if folder.calibration.exists() else None
    models = {entry.name: read_model(folder.file(entry.file)) for entry in config.models}
    only_for = {entry.name: entry.products for entry in config.models if entry.products}
    setup = Setup(calibration, models, config.only_limits(), only_for)
    check_setup(setup, folder, config)
    return setup


def write_limits(folder: StationFolder, config: StationConfig, setup: Setup, limits: Limits) -> None:
    """To station.toml, if the station would start with them."""
    check_setup(replace(setup, limits=limits), folder, config)
    folder.edit_config(partial(put_limits, limits))


def check_setup(setup: Setup, folder: StationFolder, config: StationConfig) -> None:
    if config.watch:
        _check_for_watching(setup, folder, config.watch)
    else:
        _check_for_cameras(setup, folder, config)
    check_limits(setup.limits, setup.loaded_models, setup.loaded_calibration, folder.config)
    check_only_for(setup, folder.config)
    if setup.models:  # without any, the PLC's names may be those of a model to come
        _check_plc_names(config.plc, setup, folder.config)


def _check_for_watching(setup: Setup, folder: StationFolder, config: WatchConfig) -> None:
    folder.check_watched(folder.file(config.folder))
    if setup.calibration:
        raise UserError(f"A station that watches a folder takes no calibration. Move {folder.calibration} away.")
    kinds = sorted({model.reads for model in setup.loaded_models.values()})
    if len(kinds) > 1:
        raise folder.mistake(f"one model measures {KINDS[kinds[0]]}, and another {KINDS[kinds[1]]}")
    for name, model in setup.loaded_models.items():
        if model.reads == "cube" and model.about.inputs is None:
            raise folder.mistake(f"the model '{name}' was trained on a table of features, and reads no files")
        with naming(folder.config):
            PartReader(model.reads, None, config.wavelengths_nm, config.mm_per_px)


def _check_for_cameras(setup: Setup, folder: StationFolder, config: StationConfig) -> None:
    calibration = setup.loaded_calibration
    if calibration:
        _check_calibration(calibration, folder, config)
    # An empty cube of the station's kind shows whether each model would accept the real ones.
    empty = np.empty((len(config.bands), 0, 0), np.float32)
    for name, model in setup.loaded_models.items():
        if model.reads != "cube":
            raise folder.mistake(
                f"the model '{name}' measures {KINDS[model.reads]}, which come from a `[watch]` folder"
            )
        inputs = model.about.inputs
        trained_scale = inputs.mm_per_px if inputs else None
        mm_per_px = calibration.geometry.grid.mm_per_px if calibration else trained_scale
        try:
            conform(Cube(empty, config.wavelengths_nm, mm_per_px, "reflectance"), inputs)
        except UserError as error:
            words = f"the model '{name}' does not fit this station's images"
            raise UserError(f"{folder.config}: {words}. {error}") from None


def _check_plc_names(config: PlcConfig, setup: Setup, where: object) -> None:
    known = setup.measurement_names()
    if unknown := [name for name in config.measurements if name not in known]:
        raise UserError(f"{where}: `plc.measurements.{unknown[0]}` is no model's measurement. Use {listing(known)}.")
    for name in config.products:
        try:
            setup.product_named(name)
        except UserError as error:
            raise UserError(f"{where}: `plc.products`: {error}") from None


def _check_calibration(calibration: Calibration, folder: StationFolder, config: StationConfig) -> None:
    if calibration.references is None:
        raise UserError(f"{folder.calibration} holds geometry alone. Calibrate again with --white and --black.")
    wavelengths_nm = calibration.wavelengths_nm or config.wavelengths_nm
    if wavelengths_nm != config.wavelengths_nm or len(calibration.geometry.lenses) != len(config.bands):
        raise UserError(
            f"{folder.calibration} is not for the bands in {folder.config} "
            f"({listing(config.wavelengths_nm)} nm, in that order). Calibrate again."
        )
    if calibration.sequential != config.sequential:
        raise UserError(f"{folder.calibration} is not for {config.cameras.mode} mode. Calibrate again.")


def tied_to(
    calibration: Saved[Calibration], first_met: Callable[[Slot[Instrument]], Instrument | None]
) -> Instrument | None:
    """The settings that a calibration holds for. Those that it does not know itself are the ones that it first met."""
    # One that was made from files knows none, and one of the first release lacks the cameras' nodes.
    known = calibration.content.instrument or first_met(CALIBRATION_INSTRUMENT.of(calibration=calibration.id))
    if known and "nodes" not in known[0] and (met := first_met(CALIBRATION_NODES.of(calibration=calibration.id))):
        return [band | {"nodes": same["nodes"]} for band, same in zip(known, met, strict=True)]
    return known


def misfit(then: Instrument, now: Instrument, wavelengths_nm: Sequence[float]) -> str | None:
    """How the settings of cameras and lights differ from those of a calibration, if they do."""
    changes: dict[tuple[str, ...], str] = {}  # a camera that serves several bands is named once
    for nm, old, new in zip(wavelengths_nm, then, now, strict=True):
        for name, old_value, new_value in _side_by_side(old, new):
            if new_value != old_value:
                words = f"is {_shown(new_value)}, not {_shown(old_value)}"
                changes.setdefault((new["serial"], name, words), f"{name} at {nm:g} nm {words}")
    return f"the calibration no longer fits: {listing([*changes.values()], 3)}" if changes else None


def _side_by_side(old: dict[str, Any], new: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    """One band's settings, and then its camera's nodes if the calibration knows them."""
    for name in new:
        if name != "nodes":
            yield name, old.get(name), new[name]
    if "nodes" in old:
        for name in old["nodes"] | new["nodes"]:
            yield name, old["nodes"].get(name), new["nodes"].get(name)


def _shown(value: Any) -> str:
    """As station.toml spells it."""
    if value is None:
        return "unset"
    if isinstance(value, float):
        return f"{value:.5g}"
    return str(value).lower() if isinstance(value, bool) else str(value)
