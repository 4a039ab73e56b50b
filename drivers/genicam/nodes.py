"""A camera's GenICam nodes, read and written in one way whichever SDK holds them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from drivers.camera import DeviceError, NodeValue

_WRITE_ONLY, _READ_ONLY, _READ_WRITE = 2, 3, 4  # GenApi's access modes
_INTEGER, _BOOLEAN, _COMMAND, _FLOAT, _STRING, _CATEGORY, _ENUMERATION = 2, 3, 4, 5, 6, 8, 9  # and its kinds of node
_TYPES: dict[int, type] = {_INTEGER: int, _BOOLEAN: bool, _FLOAT: float, _STRING: str, _ENUMERATION: str}


@contextmanager
def device_errors(what: str, mend: str = "Check its power and cable.") -> Iterator[None]:
    """Turn any failure into a DeviceError. It catches Exception, since the SDKs' errors share no other base."""
    try:
        yield
    except DeviceError:
        raise
    except Exception as error:
        cause = str(error).strip().rstrip(".") or type(error).__name__
        raise DeviceError(f"{what}: {cause}. {mend}") from error


class Nodes:
    """`names` is one node's spellings, separated by spaces. The first that the camera has is used."""

    def __init__(self, serial: str, lookup: Callable[[str], Any], *, pascal_case: bool = False) -> None:
        self.serial = serial
        self._lookup = lookup
        self._pascal_case = pascal_case  # pypylon has GetAccessMode where genicam has get_access_mode

    def has(self, names: str) -> bool:
        return self._find(names, _WRITE_ONLY, _READ_ONLY) is not None

    def is_writable(self, names: str) -> bool:
        return self._find(names, _WRITE_ONLY) is not None

    def is_command(self, name: str) -> bool:
        node = self._lookup(name)
        return self.has(name) and self._kind(node) == _COMMAND

    def get(self, names: str) -> Any:
        """The value as the camera has it now, or None if it has no such node."""
        node = self._find(names, _READ_ONLY)
        if node is None or self._kind(node) not in _TYPES:
            return None
        verify, ignore_cache = False, True
        read = "to_string" if _TYPES[self._kind(node)] is str else "get_value"  # the forms that both SDKs have
        return self._member(node, read)(verify, ignore_cache)

    def choices(self, names: str) -> tuple[str, ...]:
        node = self._find(names, _READ_ONLY)
        if node is None or self._kind(node) != _ENUMERATION:
            return ()
        return tuple(self._member(node, "symbolics"))

    def selectors_of(self, name: str) -> list[str]:
        """The nodes that choose which line, trigger or colour this one is about."""
        node = self._member(self._lookup(name), "node")
        selectors = node.GetSelectingFeatures() if self._pascal_case else node.selecting_features
        return [self._name_of(selector) for selector in selectors]

    def names(self, category: str = "Root") -> Iterator[str]:
        """Of all the features that the camera has now."""
        for name in map(self._name_of, self._member(self._lookup(category), "features")):
            if self._kind(self._lookup(name)) == _CATEGORY:
                yield from self.names(name)
            elif self.has(name):
                yield name

    def nearest(self, names: str, value: float) -> float:
        """The number brought into the node's range, and down to one of its steps."""
        low, high, step = self._range(self._find(names, _READ_ONLY))
        inside = min(max(value, low), high)
        return low + int((inside - low) // step) * step if step else inside

    def set(self, setting: str, names: str, value: NodeValue) -> None:
        """Write a value that must hold. `setting` is the user's name for it."""
        shown = str(value).lower() if isinstance(value, bool) else value
        refusal = f"Camera {self.serial} cannot take {setting} = {shown}"
        node = self._find(names, _WRITE_ONLY) or self._find(names, _READ_ONLY)
        if node is None:
            raise DeviceError(f"{refusal}: it has no {' or '.join(names.split())}. Leave that setting out.")
        if self._read(node) == value:  # also where the node is read-only, as a fixed line's direction is
            return
        if self._access(node) == _READ_ONLY:
            raise DeviceError(f"{refusal}: it is read-only, or another setting locks it.")
        if mend := self._misfit(node, value):
            raise DeviceError(f"{refusal}. {mend}")
        with device_errors(refusal, "Change that setting, or the one that locks it."):
            setattr(node, self._spell("value"), _TYPES[self._kind(node)](value))
        held = self._read(node)
        is_rounded = self._kind(node) == _FLOAT  # to the sensor's steps; anything else must hold as given
        if held not in (None, value) and not is_rounded:
            raise DeviceError(f"{refusal}: it changed that to {held}. Use that value.")

    def prefer(self, names: str, value: NodeValue) -> bool:
        """Write a value if the camera offers it, and say whether it now has it."""
        node = self._find(names, _WRITE_ONLY)
        if node is None:
            return bool(self.get(names) == value)
        if self._misfit(node, value):
            return False
        self.set(names.split()[0], names, value)
        return True

    def execute(self, names: str) -> None:
        node = self._find(names, _WRITE_ONLY)
        if node is None:
            raise DeviceError(f"Camera {self.serial} offers no {' or '.join(names.split())}. Check its firmware.")
        self._member(node, "execute")()

    def _misfit(self, node: Any, value: NodeValue) -> str | None:
        """What to give instead, if the node cannot take this value."""
        kind = self._kind(node)
        if kind == _ENUMERATION:
            choices = self._member(node, "symbolics")
            return None if value in choices else f"Choose from {', '.join(choices)}."
        if kind == _BOOLEAN:
            return None if isinstance(value, bool) else "Give true or false, without quotes."
        if kind == _STRING:
            return None if isinstance(value, str) else "Give a text in quotes."
        if kind not in (_INTEGER, _FLOAT):
            return "That node holds no value."
        low, high, step = self._range(node)
        if isinstance(value, bool | str):
            return f"Give a number from {low:.10g} to {high:.10g}, without quotes."
        between_steps = step and (value - low) % step
        if low <= value <= high and not between_steps:
            return None
        steps = f" in steps of {step}" if step else ""
        return f"Choose from {low:.10g} to {high:.10g}{steps}."

    def _range(self, node: Any) -> tuple[float, float, int | None]:
        step = max(self._member(node, "inc"), 1) if self._kind(node) == _INTEGER else None
        return self._member(node, "min"), self._member(node, "max"), step

    def _read(self, node: Any) -> Any:
        if self._access(node) == _WRITE_ONLY or self._kind(node) not in _TYPES:
            return None
        return self._member(node, "value")

    def _find(self, names: str, *modes: int) -> Any:
        """The first of the nodes that is read-write or has one of `modes`, or None."""
        for name in names.split():
            node = self._lookup(name)
            if node is not None and self._access(node) in (_READ_WRITE, *modes):
                return node
        return None

    def _name_of(self, node: Any) -> str:
        return str(self._member(self._member(node, "node"), "name"))

    def _access(self, node: Any) -> int:
        return int(self._member(node, "get_access_mode")())

    def _kind(self, node: Any) -> int:
        return int(self._member(self._member(node, "node"), "principal_interface_type"))

    def _member(self, node: Any, member: str) -> Any:
        return getattr(node, self._spell(member))

    def _spell(self, member: str) -> str:
        return member.title().replace("_", "") if self._pascal_case else member
