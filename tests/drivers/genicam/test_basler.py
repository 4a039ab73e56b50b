import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import tifffile

from drivers.camera import Action, CameraSettings, DeviceError, Trigger
from drivers.genicam.basler import BaslerCamera, discover, use_the_largest_socket_buffer
from drivers.genicam.gentl import node_named
from drivers.genicam.nodes import Nodes
from tests.drivers.genicam.described import FILES
from tests.support import in_a_network_of_its_own

STREAM = """<RegisterDescription xmlns="http://www.genicam.org/GenApi/Version_1_1" ModelName="Stream" VendorName="Test"
    StandardNameSpace="None" SchemaMajorVersion="1" SchemaMinorVersion="1" SchemaSubMinorVersion="0" MajorVersion="1"
    MinorVersion="0" SubMinorVersion="0" ProductGuid="00000000-0000-0000-0000-000000000000"
    VersionGuid="00000000-0000-0000-0000-000000000000">
  <Integer Name="SocketBufferSize"><Value>64</Value><Min>8</Min><Max>2048</Max></Integer>
</RegisterDescription>"""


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


@pytest.mark.parametrize(
    "pixel_format", [None, "BayerRG8", "BayerGR8", "BayerGB12", "BayerBG16", "RGB8Packed", "BGR8Packed"]
)
def test_a_colour_camera_gives_red_green_and_blue(opened, tmp_path, pixel_format):
    """The emulator makes each format from a colour picture, so the order is pylon's and not ours."""
    tifffile.imwrite(tmp_path / "0.tif", np.full((48, 64, 3), (200, 100, 30), np.uint8))
    camera, info = opened(images=tmp_path, pixel_format=pixel_format, color=True)
    pixels = shoot(camera).pixels
    assert pixels.shape == (48, 64, 3)
    assert (pixels * 256.0 / (info.top_count + 1) == (200, 100, 30)).all()


def test_the_socket_buffer_is_as_large_as_the_host_allows():
    """The emulator has no socket, so this is only the node that pylon's GigE stream has."""
    from genicam import genapi

    stream = genapi.NodeMap()
    stream.load_xml_from_string(STREAM)
    use_the_largest_socket_buffer(Nodes("42", lambda name: node_named(stream, name)))
    assert stream.SocketBufferSize.value == 2048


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
        ({"trigger": Trigger("line", "Line9")}, "trigger.line = Line9"),
        ({"trigger": Trigger("line", filter_us=5)}, "filter_us"),
        ({"trigger": Trigger("action", action=Action("192.0.2.255"))}, "no scheduled action commands"),
        ({"nodes": {"Blacklevel": 4}}, "Did you mean BlackLevel"),
        ({"nodes": {"LineInverter": True}}, "as in LineSelector.Line1.LineInverter"),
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


def test_an_action_goes_out_only_with_one_locked_clock(shared_data):
    ace_2 = shared_data / "camera-nodes" / FILES["ace 2"]
    *refusals, packet = in_a_network_of_its_own("-m", "tests.drivers.genicam.action_wire", ace_2).splitlines()
    for refusal, cause in zip(
        refusals, ["no PTP lock", "different PTP", "different PTP", "trigger.action.lead_ms"], strict=True
    ):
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
