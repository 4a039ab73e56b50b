"""What the simulated materials reflect.

Meat and fat at the first five wavelengths are the means and the three main modes of variation of annotated
pixels of day-old salami (Technical University of Denmark, course 02526), at its nearest bands. That data has
no signal at 950 nm, so that band is assumed, as is every other material.
"""

import numpy as np

WAVELENGTHS_NM = (470.0, 540.0, 585.0, 640.0, 850.0, 950.0)

REFLECTANCE = {
    "meat": (0.129, 0.168, 0.197, 0.465, 0.633, 0.40),
    "fat": (0.419, 0.452, 0.443, 0.638, 0.746, 0.58),
    "white bone": (0.52, 0.57, 0.60, 0.65, 0.60, 0.55),
    "red bone": (0.11, 0.09, 0.11, 0.29, 0.42, 0.38),
    "cartilage": (0.46, 0.50, 0.49, 0.51, 0.47, 0.29),
    "rind": (0.28, 0.35, 0.44, 0.55, 0.58, 0.37),
    "liver": (0.06, 0.05, 0.06, 0.17, 0.44, 0.27),
    "blue plastic": (0.42, 0.27, 0.12, 0.10, 0.62, 0.64),
    "black plastic": (0.045, 0.045, 0.045, 0.045, 0.05, 0.05),
    "white plastic": (0.80, 0.84, 0.85, 0.85, 0.84, 0.78),
    "white box": (0.78, 0.80, 0.80, 0.80, 0.79, 0.70),
    "blue box": (0.36, 0.16, 0.08, 0.07, 0.52, 0.55),
    "belt": (0.075, 0.085, 0.08, 0.075, 0.085, 0.085),
}
_LINER_TRANSMITTANCE = (0.96, 0.87, 0.76, 0.73, 0.95, 0.95)  # in and out through one pale blue film

# One standard deviation of log reflectance along each mode, (mode, band).
_MEAT_MODES = (
    (0.165, 0.146, 0.119, 0.045, 0.024, 0.03),
    (-0.033, 0.005, 0.029, 0.020, 0.016, 0.015),
    (-0.009, 0.017, -0.004, -0.006, -0.010, 0.01),
)
_FAT_MODES = (
    (0.157, 0.151, 0.133, 0.058, 0.019, 0.025),
    (-0.016, -0.003, 0.011, 0.019, 0.022, 0.02),
    (-0.013, 0.004, 0.013, -0.001, -0.014, 0.01),
)
_PLASTIC_MODES = np.full((3, 6), 0.01)


def _at(wavelength_nm: float, spectrum: np.typing.ArrayLike) -> float:
    return float(np.interp(wavelength_nm, WAVELENGTHS_NM, np.asarray(spectrum)))


def reflectance(material: str, wavelength_nm: float) -> float:
    return _at(wavelength_nm, REFLECTANCE[material])


def liner_transmittance(wavelength_nm: float) -> float:
    return _at(wavelength_nm, _LINER_TRANSMITTANCE)


def modes(material: str, wavelength_nm: float) -> list[float]:
    """How the material's log reflectance varies; the assumed tissues vary half as much as fat."""
    assumed = _PLASTIC_MODES if material.endswith(("plastic", "box")) else np.divide(_FAT_MODES, 2)
    known = {"meat": _MEAT_MODES, "fat": _FAT_MODES}
    return [_at(wavelength_nm, mode) for mode in np.asarray(known.get(material, assumed))]
