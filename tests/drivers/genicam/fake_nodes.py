"""Node maps for what no emulator has. They check our logic, not a camera's."""

from contextlib import nullcontext
from types import SimpleNamespace

from drivers.genicam.nodes import Nodes


def fake_nodes(**values):
    """A tuple is an enumeration's choices, a function is a command, and anything else a value."""

    def node(value):
        choices = value if isinstance(value, tuple) else (value,)
        limits = {"min": 0, "max": 10**6, "inc": 1}
        return SimpleNamespace(value=choices[0], symbolics=choices, execute=value, get_access_mode=lambda: 4, **limits)

    return Nodes("42", {name: node(value) for name, value in values.items()}.get)


def ptp_camera(status="Slave", servo="Locked", clock_ns=5 * 10**9):
    nodes = fake_nodes(PtpStatus=status, PtpServoStatus=servo, TimestampLatch=lambda: 0, TimestampLatchValue=clock_ns)
    return SimpleNamespace(nodes=lambda doing: nullcontext(nodes))
