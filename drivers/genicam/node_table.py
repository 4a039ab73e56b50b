"""Applies `[cameras.nodes]`, in which a user sets any node by its name."""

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
                _set(nodes, path, value)


def apply(nodes: Nodes, table: Mapping[str, NodeValue]) -> None:
    """Set every value, over anything that the station has set."""
    for path, value in table.items():
        if not nodes.is_command(_node_of(path)):
            _set(nodes, path, value)


def _node_of(path: str) -> str:
    return path.rpartition(".")[2]


def _set(nodes: Nodes, path: str, value: NodeValue) -> None:
    _select(nodes, path)
    nodes.set(f"nodes.{path}", _node_of(path), value)


def _select(nodes: Nodes, path: str) -> None:
    """A path such as LineSelector.Line2.LineInverter starts with selectors and their entries."""
    steps = path.split(".")[:-1]
    for selector, entry in zip(steps[::2], steps[1::2], strict=True):
        nodes.set(f"nodes.{selector}", selector, int(entry) if entry.isdecimal() else entry)
