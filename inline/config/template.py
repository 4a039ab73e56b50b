"""The station.toml that a new station starts with."""

from pathlib import Path

import tomlkit
from jinja2 import Environment, PackageLoader

from inline.config.folder import StationFolder
from inline.domain.names import listing
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.images.raster import could_be_wavelengths

FILTERED_NM = (470, 540, 585, 640, 850, 950)
IN_TURN_NM = (428, 472, 503, 515, 592, 612, 630, 875, 940)
IN_TURN_ON_EIGHT_CHANNELS_NM = (428, 472, 515, 592, 612, 630, 875, 940)  # the most that a light controller has
COLOR_NM = (460, 540, 610)


def write_station_toml(
    folder: StationFolder,
    demo: str | None = None,
    driver: str = "simulated",
    sequential: bool = False,
    color: bool = False,
    bands_nm: tuple[float, ...] | None = None,
) -> None:
    """The driver "emulated" is the Basler driver on pylon's emulator, over the simulated line."""
    is_real = driver not in ("simulated", "emulated")
    wavelengths_nm: tuple[float, ...] = COLOR_NM if color else FILTERED_NM
    if sequential:
        wavelengths_nm = IN_TURN_ON_EIGHT_CHANNELS_NM if is_real else IN_TURN_NM
    if bands_nm:
        wavelengths_nm = _checked(bands_nm, color)
    _write(
        folder,
        "station.toml.j2",
        demo=demo,
        driver=driver,
        is_real=is_real,
        sequential=sequential,
        color=color,
        wavelengths_nm=wavelengths_nm,
    )


def _checked(bands_nm: tuple[float, ...], color: bool) -> tuple[float, ...]:
    if not could_be_wavelengths(bands_nm) or len(set(bands_nm)) < len(bands_nm):
        raise UserError(f"--bands {listing(bands_nm)} must be distinct, and from 200 to 2600 nm. Mend the list.")
    if color and len(bands_nm) != len(COLOR_NM):
        raise UserError("A colour camera has three bands. Give those, or leave out --color.")
    return bands_nm


def write_watching_toml(folder: StationFolder, watched: Path) -> None:
    folder.check_watched(watched.absolute())
    _write(folder, "watching.toml.j2", folder=tomlkit.string(str(watched.absolute())).as_string())


def _write(station: StationFolder, name: str, **values: object) -> None:
    if station.config.exists():
        raise UserError(f"{station.config} exists already. Edit it, or choose another folder.")
    # Named after its folder, so that two lines never share the source of their results, or their MQTT topics.
    own_name = tomlkit.string(station.path.resolve().name).as_string()
    loader = PackageLoader("inline.config", ".")
    template = Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True).get_template(name)
    with replacing(station.config) as temporary:
        temporary.touch(0o640)  # it may come to hold passwords
        temporary.write_text(template.render(values, name=own_name), encoding="utf-8")
