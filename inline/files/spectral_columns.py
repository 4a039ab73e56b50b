"""Which columns of a table are the bands of a spectrum, and at what wavelengths."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from inline.domain.names import listing
from inline.errors import UserError
from inline.files.images.raster import could_be_wavelengths, in_nanometres
from inline.files.images.read import given_wavelengths

_NUMBERED = re.compile(r"(?P<stem>.*?)(?P<number>\d+(?:[.,]\d+)?)(?P<unit>[ _-]?[(\[]?nm[)\]]?)?")


@dataclass(frozen=True)
class Spectrum:
    columns: list[str]
    wavelengths_nm: tuple[float, ...] | None


def spectra_among(columns: list[str]) -> list[Spectrum]:
    """Each run of names that differ only in a number, such as `850`, `meat_850nm` or `x_001`. Longest first."""
    runs: defaultdict[tuple[str, bool], list[re.Match[str]]] = defaultdict(list)
    for match in filter(None, map(_NUMBERED.fullmatch, columns)):
        runs[match["stem"], bool(match["unit"])].append(match)
    spectra = [Spectrum([match[0] for match in run], _wavelengths(run)) for run in runs.values() if len(run) > 1]
    return sorted(spectra, key=lambda spectrum: -len(spectrum.columns))


def the_spectrum(path: Path, columns: list[str], given_nm: tuple[float, ...] | None) -> Spectrum:
    """The one spectrum among a table's columns, with its wavelengths."""
    spectra = spectra_among(columns)
    is_all_of_them = len(given_nm or ()) == len(columns) and (not spectra or spectra[0].columns != columns)
    spectrum = Spectrum(columns, None) if is_all_of_them else _the_only_one(path, columns, spectra, given_nm)
    if given_nm:
        return Spectrum(
            spectrum.columns, given_wavelengths(path, len(spectrum.columns), spectrum.wavelengths_nm, given_nm)
        )
    if spectrum.wavelengths_nm is None:
        raise UserError(
            f"{path}: the names {listing(spectrum.columns, 3)} are no wavelengths. "
            f"Give those of the {len(spectrum.columns)} columns with --wavelengths, in nm."
        )
    return spectrum


def _the_only_one(
    path: Path, columns: list[str], spectra: list[Spectrum], given_nm: tuple[float, ...] | None
) -> Spectrum:
    if not spectra:
        raise UserError(
            f"{path} has no spectrum among {listing(columns, 8)}. "
            "Name its columns by their wavelengths, like 850nm, or give --features and --wavelengths."
        )
    length = len(given_nm) if given_nm else len(spectra[0].columns)
    rivals = [spectrum for spectrum in spectra if len(spectrum.columns) == length] or spectra[:1]
    # `inline features` names the product's spectrum by wavelength alone, and puts a class's name before its own.
    plain = [spectrum for spectrum in rivals if re.fullmatch(r"\d.*|b1", spectrum.columns[0])]
    if len(plain or rivals) > 1:
        starts = listing([spectrum.columns[0] for spectrum in rivals])
        raise UserError(f"{path} holds several spectra, which start at {starts}. Pick one with --features.")
    return (plain or rivals)[0]


def _wavelengths(run: list[re.Match[str]]) -> tuple[float, ...] | None:
    values = [float(match["number"].replace(",", ".")) for match in run]
    if len(set(values)) < len(values):
        return None
    if run[0]["unit"] or could_be_wavelengths(values):
        return in_nanometres(values, "nm")
    is_in_micrometres = not run[0]["stem"] and could_be_wavelengths([1000 * value for value in values])
    return in_nanometres(values) if is_in_micrometres else None
