"""Prints the action commands that cross a virtual cable. Run only inside a new network namespace."""

import socket
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

from drivers.camera import Action, DeviceError
from drivers.genicam.actions import ActionTrigger
from tests.drivers.genicam.described import DescribedCamera


def ptp_camera(status="Slave", servo="Locked", clock_ns=5 * 10**9):
    clock = {"GevTimestampTickFrequency": 10**9, "TimestampLatchValue": clock_ns}
    camera = DescribedCamera(Path(sys.argv[1]), PtpStatus=status, PtpServoStatus=servo, **clock)
    camera.hooks.clear()  # its clock stands still
    return SimpleNamespace(features=lambda doing: nullcontext(camera))


assert not subprocess.check_output(["ip", "address", "show", "up"]), "not a new network namespace"
setup = """link add host type veth peer name camera
address add 192.0.2.1/24 broadcast + dev host
link set host up
link set camera up
link set lo up
"""
subprocess.run(["ip", "-batch", "-"], input=setup, text=True, check=True)
with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
    listener.bind(("", 3956))
    listener.settimeout(2)
    for lead_s, cameras in (
        (0.1, [ptp_camera("Master"), ptp_camera(servo="Unknown")]),
        (0.2, [ptp_camera("Master"), ptp_camera("Master")]),
        (0.3, [ptp_camera(), ptp_camera(clock_ns=10**12)]),
        (1e-9, [ptp_camera()]),
        (0.5, [ptp_camera("Master"), ptp_camera()]),
    ):
        try:
            ActionTrigger(cameras, Action("192.0.2.255", 7, 8, 9, lead_s)).fire()
        except DeviceError as error:
            print(error)
    print(listener.recv(100).hex())
