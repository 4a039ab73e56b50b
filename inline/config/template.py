"""The station.toml that a new station starts with."""

from jinja2 import Environment, PackageLoader

from inline.config.folder import StationFolder
from inline.errors import UserError
from inline.files.atomic import replacing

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
) -> None:
    """The driver "emulated" is the Basler driver on pylon's emulator, over the simulated line."""
    if folder.config.exists():
        raise UserError(f"{folder.config} exists already. Edit it, or choose another folder.")
    is_real = driver not in ("simulated", "emulated")
    wavelengths_nm: tuple[int, ...] = COLOR_NM if color else FILTERED_NM
    if sequential:
        wavelengths_nm = IN_TURN_ON_EIGHT_CHANNELS_NM if is_real else IN_TURN_NM
    loader = PackageLoader("inline.config", ".")
    template = Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True).get_template("station.toml.j2")
    text = template.render(
        demo=demo, driver=driver, is_real=is_real, sequential=sequential, color=color, wavelengths_nm=wavelengths_nm
    )
    with replacing(folder.config) as temporary:
        temporary.write_text(text, encoding="utf-8")
