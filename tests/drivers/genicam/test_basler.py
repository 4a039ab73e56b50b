import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import tifffile

from drivers.camera import Action, CameraSettings, DeviceError, Trigger
from drivers.genicam.basler import BaslerCamera, discover
from tests.support import ROOT


@pytest.fixture
def opened(monkeypatch):
    monkeypatch.setenv("PYLON_CAMEMU", "1")
    with ExitStack() as stack:

        def open_camera(serial="0815-0000", images=None, **settings):
            camera = BaslerCamera(CameraSettings(serial, **{"region": (0, 0, 64, 48)} | settings), images)
            stack.callback(camera.close)
            return camera, camera.open()

        yield open_camera


def shoot(camera):
    camera.trigger()
    return camera.grab(2)


@pytest.mark.parametrize("source", ["software", "line"])
@pytest.mark.parametrize(("pixel_format", "bits"), [("Mono8", 8), ("Mono12", 12), ("Mono16", 16)])
def test_each_trigger_gives_its_own_image(opened, tmp_path, source, pixel_format, bits):
    images = np.random.default_rng(0).integers(0, 2**16, (6, 48, 64), np.uint16)
    for n in range(2):
        tifffile.imwrite(tmp_path / f"{n}.tif", images[-1])
    camera, info = opened(images=tmp_path, pixel_format=pixel_format, trigger=Trigger(source))
    assert info.top_count == 2**bits - 1
    frames = []
    for n in range(5):
        tifffile.imwrite(tmp_path / f"{n % 2}.tif", images[n])
        frames.append(shoot(camera))
    np.testing.assert_array_equal([frame.pixels for frame in frames], images[:5] >> (16 - bits))
    assert [(frame.frame_id, frame.timestamp_s) for frame in frames] == [(n, None) for n in range(5)]
    assert camera.grab(0.03) is None
    assert camera.device.TriggerSource.Value == {"software": "Software", "line": "Line1"}[source]


def test_settings_go_over_the_pfs_file(opened, tmp_path):
    from pypylon import pylon

    camera, _ = opened(exposure_us=700, gain_db=6, region=(3000, 0, 64, 48))
    camera.device.StopGrabbing()
    camera.device.Gamma.Value = 2.0
    pylon.FeaturePersistence.Save(str(tmp_path / "a.pfs"), camera.device.GetNodeMap())
    camera, info = opened(
        "0815-0003", pfs=tmp_path / "a.pfs", exposure_us=900, region=(8, 4, 2000, 48), packet_size=9000
    )
    assert (info.exposure_us, info.gain_db, info.region) == (900, pytest.approx(6, abs=0.1), (8, 4, 2000, 48))
    assert (camera.device.Gamma.Value, camera.device.GevSCPSPacketSize.Value) == (1, 9000)
    assert [found["serial"] for found in discover()] == [f"0815-000{n}" for n in range(4)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gain_db": 99}, "gain_db = 99. Choose from 0 to 48"),
        ({"exposure_us": float("nan")}, "exposure_us = nan"),
        ({"region": (4090, 0, 64, 48)}, "region left = 4090. Choose from 0 to 4032"),
        ({"pixel_format": "BayerRG8"}, "one of Mono8, Mono10"),
        ({"trigger": Trigger("line", "Line9")}, "trigger line = Line9"),
        ({"trigger": Trigger("line", filter_us=5)}, "filter_us"),
        ({"trigger": Trigger("action", action=Action("192.0.2.255"))}, "no ActionDeviceKey"),
        ({"pfs": Path("absent.pfs")}, "cannot load absent.pfs"),
    ],
)
def test_a_setting_is_never_skipped_or_clipped(opened, settings, message):
    with pytest.raises(DeviceError, match=message):
        opened(**settings)


def test_faults_are_reported_and_reopening_mends_them(opened):
    camera, _ = opened()
    camera.device.ForceFailedBufferCount.Value = 1
    camera.device.ForceFailedBuffer.Execute()
    assert shoot(camera).pixels is None
    assert shoot(camera).pixels.shape == (48, 64)
    camera.device.StreamGrabber.ImposedError.Value = "broken stream"
    with pytest.raises(DeviceError, match="broken stream"):
        shoot(camera)
    camera.close()
    camera.open()
    camera.device.FirePnPCallback.Execute()
    with pytest.raises(DeviceError, match="not connected"):
        camera.grab(5)
    camera.close()
    with pytest.raises(DeviceError, match="not connected"):
        camera.trigger()
    camera.open()
    assert shoot(camera).pixels.shape == (48, 64)


def test_strobe(opened):
    camera, _ = opened(trigger=Trigger("line"))
    for on, source in (True, "ExposureActive"), (False, "Off"):
        camera.set_strobe("Line2", on)
        assert (camera.device.LineMode.Value, camera.device.LineSource.Value) == ("Output", source)
    with pytest.raises(DeviceError, match="is triggered on Line1"):
        camera.set_strobe("Line1", True)


def test_a_missing_sdk_names_the_extra(opened, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypylon", None)
    with pytest.raises(DeviceError, match=r"\[basler\]"):
        opened()


def test_an_action_goes_out_only_with_one_locked_clock():
    probe = subprocess.run("unshare -rn ip link add type veth", shell=True, capture_output=True, text=True)
    if probe.returncode:
        pytest.skip(f"no network namespace with a veth pair: {probe.stderr}")
    command = ["unshare", "-rn", sys.executable, "-m", "tests.drivers.genicam.action_wire"]
    *refusals, packet = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    for refusal, cause in zip(refusals, ["no PTP lock", "different PTP", "different PTP", "lead_s"], strict=True):
        assert cause in refusal
    assert packet == "428001000014ffff" + struct.pack(">IIIQ", 7, 8, 9, 5_500_000_000).hex()


def test_triggers_and_strobes_while_another_thread_grabs(opened):
    camera, _ = opened(trigger=Trigger("line"), exposure_us=100)
    with ThreadPoolExecutor(1) as pool:
        frames = pool.map(camera.grab, [2] * 25)
        for n in range(25):
            camera.set_strobe("Line2", n % 2 == 0)
            camera.trigger()
        assert [frame.frame_id for frame in frames] == list(range(25))


@pytest.mark.parametrize("pixel_format", ["Mono10p", "Mono12p", "Mono10packed", "Mono12packed"])
def test_pylon_unpacks_to_the_top_count_that_we_report(pixel_format):
    from pypylon import pylon

    image = pylon.PylonImage()
    image.AttachBytesObject(b"\xff" * 24, getattr(pylon, f"PixelType_{pixel_format}"), 8, 2, 0)
    assert set(image.Array.ravel()) == {2 ** int(pixel_format[4:6]) - 1}
