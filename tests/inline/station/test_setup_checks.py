"""Setups that a station must refuse."""

import pytest

from calibration.calibration import Calibration
from inline.errors import UserError
from inline.files.bundles import write_calibration
from inline.station.setup_checks import load_setup
from tests.support import edit


def test_geometry_alone_is_refused(folder, calibration):
    write_calibration(folder.calibration, Calibration(calibration.geometry))
    with pytest.raises(UserError, match="geometry alone"):
        load_setup(folder, folder.read_config())


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("length_mm", "lenght_mm", "`box.lenght_mm` is not a key here. Did you mean `length_mm`"),
        ("{ max = 17 }", "17", r"limits.lean trim.fat_pct` is 17, but a limit is written like"),
        ("{ max = 17 }", "{ max = nan }", "finite"),
        ("{ max = 17 }", "{ max = 17,5 }", "not valid TOML"),
        ("{ max = 17 }", "{}", "give `min`, `max` or both"),
        ("fat_pct = { max = 17 }", "fat = { max = 17 }", "no model's measurement"),
        ('"lean trim"', '"lean trimm"', "no model names"),
        ("wavelength_nm = 470", "wavelength_nm = 450", "Calibrate again"),
        ("[box]", '[[models]]\nname = "twin"\nfile = "models/meat.model"\n[box]', "both yield"),
    ],
)
def test_a_mistake_in_the_config_names_its_key(folder, old, new, words):
    edit(folder.config, old, new)
    with pytest.raises(UserError, match=words):
        load_setup(folder, folder.read_config())
