"""A camera's GenICam nodes, read and written in one way whichever SDK holds them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from drivers.camera import DeviceError

_WRITE_ONLY, _READ_ONLY, _READ_WRITE = 2, 3, 4  # GenApi's access modes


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

    def get(self, names: str) -> Any:
        """The value, or None if the camera has no such node."""
        node = self._find(names, _READ_ONLY)
        return None if node is None else self._member(node, "value")

    def choices(self, names: str) -> tuple[str, ...]:
        node = self._find(names, _READ_ONLY)
        return () if node is None else tuple(self._member(node, "symbolics"))

    def set(self, setting: str, names: str, value: Any) -> None:
        """Write a value that must hold. `setting` is the user's name for it."""
        refusal = f"Camera {self.serial} cannot take {setting} = {value}"
        node = self._find(names, _READ_ONLY)
        if node is None:
            raise DeviceError(f"{refusal}: it has no {' or '.join(names.split())}. Leave that setting out.")
        current = self._member(node, "value")
        if current == value:  # also where the node is read-only, as a fixed line's direction is
            return
        if isinstance(value, str):
            if value not in self.choices(names):
                raise DeviceError(f"{refusal}. Choose from {', '.join(self.choices(names))}.")
        elif not isinstance(value, bool):
            low = self._member(node, "min")
            high = self._member(node, "max")
            step = self._member(node, "inc") if isinstance(current, int) else None
            between_steps = step and (value - low) % step
            if not low <= value <= high or between_steps:
                steps = f" in steps of {step}" if step else ""
                raise DeviceError(f"{refusal}. Choose from {low:.10g} to {high:.10g}{steps}.")
        with device_errors(refusal, "Change that setting, or the one that locks it."):
            setattr(node, self._spell("value"), type(current)(value))
        if isinstance(current, float):  # rounded to the sensor's steps; anything else must hold as given
            return
        held = self._member(node, "value")
        if held != value:
            raise DeviceError(f"{refusal}: it changed that to {held}. Use that value.")

    def prefer(self, names: str, value: Any) -> bool:
        """Write a value if the camera offers it, and say whether it does."""
        if self._find(names) is None:
            return False
        if isinstance(value, str) and value not in self.choices(names):
            return False
        self.set(names.split()[0], names, value)
        return True

    def write_key(self, name: str, value: int) -> None:
        """Action keys may be write-only, so they cannot be read back."""
        node = self._find(name, _WRITE_ONLY)
        if node is None:
            raise DeviceError(f"Camera {self.serial} has no {name}. Trigger it by line or by software.")
        setattr(node, self._spell("value"), value)

    def execute(self, names: str) -> None:
        node = self._find(names, _WRITE_ONLY)
        if node is None:
            raise DeviceError(f"Camera {self.serial} offers no {' or '.join(names.split())}. Check its firmware.")
        self._member(node, "execute")()

    def _find(self, names: str, *modes: int) -> Any:
        """The first of the nodes that is read-write or has one of `modes`, or None."""
        for name in names.split():
            node = self._lookup(name)
            if node is not None and self._member(node, "get_access_mode")() in (_READ_WRITE, *modes):
                return node
        return None

    def _member(self, node: Any, member: str) -> Any:
        return getattr(node, self._spell(member))

    def _spell(self, member: str) -> str:
        return member.title().replace("_", "") if self._pascal_case else member


@contextmanager
def connected(camera_name: str, nodes: Nodes | None, doing: str) -> Iterator[Nodes]:
    """The nodes of a camera that must be open. Any failure names the camera and what it was doing."""
    if nodes is None:
        raise DeviceError(f"{camera_name} cannot {doing}: it is not connected. Check its power and cable.")
    with device_errors(f"{camera_name} failed to {doing}"):
        yield nodes
