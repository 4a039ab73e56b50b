"""Edits of station.toml, for `StationFolder.edit_config`. They touch only what differs, so that comments stay."""

from collections.abc import Mapping
from typing import Any

import tomlkit

from inline.config.station import StationConfig
from inline.domain.limits import Limits
from inline.domain.renames import Renames


def put_models(files: Mapping[str, str], only_for: Mapping[str, list[str]], document: Any) -> None:
    tables: dict[str, dict[str, Any]] = {name: {"name": name, "file": file} for name, file in files.items()}
    for name, products in only_for.items():
        tables[name]["products"] = products
    _merge(document, "models", list(tables.values()))


def put_limits(limits: Limits, document: Any) -> None:
    tables = limits.model_dump(exclude_none=True, exclude_defaults=True)
    if "limits" in tables:
        tables["limits"] = {product: _with_inline_ranges(own) for product, own in tables["limits"].items()}
    for key in Limits.model_fields:
        if key in tables:
            _merge(document, key, tables[key])
        else:
            document.pop(key, None)


def put_levels(config: StationConfig, document: Any) -> None:
    """The exposures and LED levels."""
    for table, band in zip(document["bands"], config.bands, strict=True):
        table.update(band.model_dump(include={"light_pct", "exposure_us"}, exclude_none=True))
    document["cameras"].update(config.cameras.model_dump(include={"exposure_us"}, exclude_none=True))


def put_plc_names(renames: Renames, document: Any) -> None:
    plc = document["plc"]
    for key, renamed in (("products", renames.by_product), ("measurements", renames.by_measurement)):
        if key in plc:
            _merge(plc, key, renamed(plc[key].unwrap()))


def _merge(table: Any, key: str, value: Any) -> None:
    is_whole_table = isinstance(value, dict) and not isinstance(value, tomlkit.items.InlineTable)
    if is_whole_table and isinstance(table.get(key), dict):
        for gone in table[key].keys() - value.keys():
            del table[key][gone]
        for inner_key, inner_value in value.items():
            _merge(table[key], inner_key, inner_value)
    elif table.get(key) != value:
        table[key] = value


def _with_inline_ranges(product_limits: dict[str, Any]) -> dict[str, Any]:
    """So that a range is written on one line, as `fat_pct = { max = 17 }`."""
    written = dict(product_limits)
    for name, value in product_limits.items():
        if isinstance(value, dict):
            written[name] = tomlkit.inline_table()
            written[name].update(value)
    return written
