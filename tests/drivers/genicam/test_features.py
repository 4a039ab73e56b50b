import pytest

from drivers.camera import Action, CameraSettings, DeviceError, Trigger
from drivers.genicam import features
from tests.drivers.genicam.fake_nodes import fake_nodes

TRIGGER = {
    "TriggerMode": ("Off", "On"),
    "TriggerSource": ("Software", "Line1", "Action1"),
    "TriggerActivation": ("RisingEdge", "FallingEdge"),
}


def test_an_ace_takes_the_older_names_and_refuses_decibels():
    nodes = fake_nodes(
        PixelFormat=("Mono8", "Mono16"), ExposureTimeAbs=1.0, GainRaw=136, GammaEnable=True, PixelDynamicRangeMax=4095
    )
    info = features.configure_image(nodes, CameraSettings("42", exposure_us=800, pixel_format="Mono16"))
    assert (info.exposure_us, info.gain_db, info.top_count, nodes.get("GammaEnable")) == (800, None, 4095, False)
    with pytest.raises(DeviceError, match=r"GainRaw in a \.pfs"):
        features.configure_image(nodes, CameraSettings("42", gain_db=3))


@pytest.mark.parametrize(
    ("input_filter", "chunk"), [("LineDebouncerTimeAbs", "Triggerinputcounter"), ("BslInputFilterTime", "CounterValue")]
)
def test_a_line_trigger_is_filtered_and_counted(input_filter, chunk):
    chunks = {"ChunkModeActive": False, "ChunkSelector": ("Image", chunk), "ChunkEnable": False}
    counter = {"CounterSelector": "Counter1", "CounterEventSource": ("Off", "Line1")}
    sources = []
    nodes = fake_nodes(
        **TRIGGER, **chunks, **counter, **{input_filter: 0.0}, TriggerSoftware=lambda: sources.append(source())
    )
    trigger = Trigger("line", edge="falling", filter_us=50)
    features.configure_trigger(nodes, trigger)
    assert features.count_triggers(nodes, trigger) == f"Chunk{chunk}"
    assert [nodes.get(name) for name in (input_filter, "TriggerActivation", "ChunkEnable")] == [50, "FallingEdge", True]

    def source():
        return nodes.get("TriggerSource")

    features.fire(nodes)
    assert [*sources, source()] == ["Software", "Line1"]


@pytest.mark.parametrize("ptp", ["PtpEnable", "GevIEEE1588"])
def test_an_action_trigger_sets_keys_and_ptp(ptp):
    keys = dict.fromkeys(["ActionDeviceKey", "ActionGroupKey", "ActionGroupMask"], 0)
    nodes = fake_nodes(**TRIGGER, **keys, **{ptp: False})
    features.configure_trigger(nodes, Trigger("action", action=Action("192.0.2.255", 7, 8, 9)))
    assert [nodes.get(name) for name in (*keys, ptp, "TriggerSource")] == [7, 8, 9, True, "Action1"]


def test_an_ace_is_locked_once_its_offset_is_small():
    assert features.ptp_role(fake_nodes(GevIEEE1588StatusLatched="Slave", GevIEEE1588OffsetFromMaster=-900)) == "Slave"
    with pytest.raises(DeviceError, match="no PTP lock"):
        features.ptp_role(fake_nodes(GevIEEE1588StatusLatched="Slave", GevIEEE1588OffsetFromMaster=-(10**7)))


def test_an_ace_holds_a_strobe_low_through_a_user_output():
    nodes = fake_nodes(
        LineSelector="Out1", LineMode="Output", LineSource=("ExposureActive", "UserOutput"), UserOutputValue=True
    )
    features.set_strobe(nodes, "Out1", False)
    assert (nodes.get("LineSource"), nodes.get("UserOutputValue")) == ("UserOutput", False)
