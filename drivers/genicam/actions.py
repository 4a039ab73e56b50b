"""Triggers Basler cameras at one instant of their common PTP clock, by a scheduled GigE action command."""

import time
from collections.abc import Sequence

from drivers.camera import Action, DeviceError
from drivers.genicam import clock
from drivers.genicam.basler import BaslerCamera, gige_transport_layer
from drivers.genicam.nodes import device_errors


class ActionTrigger:
    def __init__(self, cameras: Sequence[BaslerCamera], action: Action) -> None:
        self._cameras = cameras
        self._action = action

    def check(self) -> None:
        """Raises unless all cameras are locked to one clock."""
        self._common_clock()

    def fire(self) -> None:
        action = self._action
        cannot = f"Cannot send an action to {action.broadcast_address}"
        with device_errors(cannot, "Use the cameras' broadcast address."), gige_transport_layer() as layer:
            clock_ns, read_at_ns = self._common_clock()
            lead_ns = round(action.lead_s * 1e9)
            if time.monotonic_ns() - read_at_ns >= lead_ns:  # a time in the past fires at once, unsynchronised
                raise DeviceError(
                    f"Reading the cameras' clock took longer than {1000 * action.lead_s:g} ms. "
                    "Raise trigger.action.lead_ms."
                )
            keys = action.device_key, action.group_key, action.group_mask
            layer.IssueScheduledActionCommandNoWait(*keys, clock_ns + lead_ns, action.broadcast_address)

    def _common_clock(self) -> tuple[int, int]:
        """The cameras' PTP time, and the host's monotonic time just before it was read."""
        roles = []
        clocks_ns = []
        started_ns = read_at_ns = time.monotonic_ns()
        for camera in self._cameras:
            with camera.features("read its clock") as features:
                roles.append(clock.ptp_role(features.nodes))
                read_at_ns = time.monotonic_ns()
                clocks_ns.append(clock.clock_ns(features.nodes))
        # The clocks are read one after another, so they may also differ by the time that the reading took.
        allowed_ns = time.monotonic_ns() - started_ns + 2 * clock.MAX_PTP_OFFSET_NS
        if roles.count("Master") > 1 or max(clocks_ns) - min(clocks_ns) > allowed_ns:
            raise DeviceError("The cameras follow different PTP masters. Put them all on one switch.")
        return clocks_ns[-1], read_at_ns
