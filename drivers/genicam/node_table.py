"""Applies `[cameras.nodes]`, in which a user sets any node by its name."""

import difflib
from collections.abc import Mapping
from contextlib import suppress

from drivers.camera import DeviceError, NodeValue
from drivers.genicam.nodes import Nodes


def apply_early(nodes: Nodes, table: Mapping[str, NodeValue]) -> None:
    """Run the commands, and set what can be set yet: nodes such as binning decide the ranges of the station's keys."""
    for path, value in table.items():
        if nodes.is_command(_node_of(path)):
            if value is not True:
                raise DeviceError(f"Camera {nodes.serial} runs the command nodes.{path} when it is true. Set it so.")
            _select(nodes, path)
            nodes.execute(_node_of(path))
        else:
            with suppress(DeviceError):  # `apply` reports what still fails then
                _set(nodes, table, path)


def apply(nodes: Nodes, table: Mapping[str, NodeValue]) -> None:
    """Set every value, over anything that the station has set."""
    for path in table:
        if not nodes.is_command(_node_of(path)):
            _check_that_it_exists(nodes, path)
            _set(nodes, table, path)


def _node_of(path: str) -> str:
    return path.rpartition(".")[2]


def _check_that_it_exists(nodes: Nodes, path: str) -> None:
    _select(nodes, path)
    name = _node_of(path)
    if not nodes.has(name):
        close = difflib.get_close_matches(name, list(nodes.names()), 1)
        mend = f"Did you mean {close[0]}?" if close else "Take its name from the camera's manual."
        raise DeviceError(f"Camera {nodes.serial} has no node {name}, or another setting hides it. {mend}")


def _set(nodes: Nodes, table: Mapping[str, NodeValue], path: str) -> None:
    _select(nodes, path)
    name = _node_of(path)
    paths = list(table)
    chosen = [*path.split("."), *paths[: paths.index(path)]]  # a selector may also stand on an earlier line
    for selector in nodes.selectors_of(name) if nodes.has(name) else ():
        entries = nodes.choices(selector)
        if selector not in chosen and len(entries) > 1 and not nodes.prefer(selector, "All"):
            raise DeviceError(
                f"Camera {nodes.serial} has a {name} for each of {', '.join(entries)}. "
                f"Say which, as in {selector}.{nodes.get(selector)}.{name}."
            )
    nodes.set(f"nodes.{path}", name, table[path])


def _select(nodes: Nodes, path: str) -> None:
    """A path such as LineSelector.Line2.LineInverter starts with selectors and their entries."""
    steps = path.split(".")[:-1]
    for selector, entry in zip(steps[::2], steps[1::2], strict=True):
        nodes.set(f"nodes.{selector}", selector, int(entry) if entry.isdecimal() else entry)
