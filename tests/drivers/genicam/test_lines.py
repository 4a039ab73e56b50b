"""Triggers, input filters, counters and outputs, on real cameras' descriptions."""

import pytest

from drivers.camera import Action, DeviceError, Trigger
from drivers.genicam.outputs import set_strobe
from tests.drivers.genicam.described import FILES

LINE = Trigger("line")


def test_a_pilot_is_triggered_through_its_only_selector(described):
    camera = described("pilot")
    camera.configure(trigger=LINE)
    assert [camera[name] for name in ("TriggerSelector", "TriggerMode")] == ["AcquisitionStart", "On"]


def test_a_camera_with_only_bursts_takes_bursts_of_one(described):
    """As a Hikrobot, of which there is no description here."""
    camera = described("Blackfly", lacks=["TriggerSelector.FrameStart", "TriggerSelector.AcquisitionStart"])
    camera["AcquisitionBurstFrameCount"] = 5
    camera.configure(trigger=LINE)
    names = ("TriggerSelector", "TriggerMode", "AcquisitionBurstFrameCount")
    assert [camera[name] for name in names] == ["FrameBurstStart", "On", 1]


def test_a_blackfly_gets_its_source_while_the_trigger_is_off(described):
    camera, states = described("Blackfly"), []
    camera.hooks["TriggerMode"] = lambda: states.append((camera["TriggerSource"], camera["TriggerMode"]))
    camera.configure(trigger=Trigger("line", "Line0"))
    assert ("Line0", "Off") in states


def test_an_output_as_the_trigger_line_is_refused_with_the_inputs(described):
    camera = described("ace 2")
    camera["LineSelector"], camera["LineMode"] = "Line2", "Output"
    camera.hooks["LineMode"] = lambda: camera.map.get_node("LineMode").node.impose_access_mode(3)  # read-only
    with pytest.raises(DeviceError, match=r"Line2, which is an output\. Wire the photo-eye to one of Line1, Line3"):
        camera.configure(trigger=Trigger("line", "Line2"))


@pytest.mark.parametrize(
    ("model", "node", "of_50_us"),
    [
        ("ace 2", "BslInputFilterTime", 50),
        ("ace", "LineDebouncerTimeAbs", 50),
        ("pilot", "LineDebouncerTimeAbs", 50),
        ("Blackfly", "LineFilterWidth", 50),
        ("Mako", "SyncInGlitchFilter", 50_000),
    ],
)
def test_the_input_filter_is_set_by_its_own_name_and_kept_unless_it_is_given(described, model, node, of_50_us):
    camera = described(model)
    for filter_us, held in (50, of_50_us), (None, of_50_us), (0, 0):
        camera.configure(trigger=Trigger("line", filter_us=filter_us))
        assert camera[node] == pytest.approx(held, rel=0.01)


@pytest.mark.parametrize(
    ("model", "chunk"),
    [("ace", "Triggerinputcounter"), ("ace NIR", "Triggerinputcounter"), ("ace 2", "CounterValue")],
)
def test_the_trigger_counter_goes_with_each_frame(described, model, chunk):
    camera = described(model)
    assert model == "ace 2" or not camera.nodes.has("ChunkSelector")  # until chunk mode is on
    assert camera.configure(trigger=LINE).counter_chunk == f"Chunk{chunk}"
    assert [camera[name] for name in ("ChunkModeActive", "ChunkSelector", "ChunkEnable")] == [True, chunk, True]


@pytest.mark.parametrize(
    ("model", "node", "edge", "before", "after", "missed"),
    [
        ("ace 2", "CounterValue", "rising", 7, 8, True),
        ("Blackfly", "CounterValue", "rising", 7, 7, False),
        ("ace", "LineStatus", "rising", 0, 1, True),
        ("ace", "LineStatus", "rising", 1, 0, False),  # the end of this part's own pulse
        ("Alvium", "LineStatus", "falling", 1, 0, True),
        ("Mako", "SyncInLevels", "rising", 2, 3, True),
        ("Mako", "SyncInLevels", "rising", 0, 2, False),
    ],
)
def test_a_pulse_during_a_software_trigger_is_noticed_once(described, model, node, edge, before, after, missed):
    camera = described(model, **{node: before})
    features = camera.configure(trigger=Trigger("line", edge=edge))
    camera.hooks["TriggerSoftware"] = lambda: camera.report(**{node: after})
    features.fire()
    assert [features.frame(None).missed_pulse for _ in range(2)] == [missed, False]


@pytest.mark.parametrize(("model", "ptp"), [("ace 2", "PtpEnable"), ("ace", "GevIEEE1588")])
def test_an_action_trigger_sets_keys_and_ptp(described, model, ptp):
    camera = described(model)
    camera.configure(trigger=Trigger("action", action=Action("192.0.2.255", 7, 8, 9)))
    assert [camera[name] for name in ("ActionGroupKey", "ActionGroupMask", ptp, "TriggerSource")] == [
        8,
        9,
        True,
        "Action1",
    ]
    with pytest.raises(DeviceError, match="takes no scheduled action commands"):
        described("pilot").configure(trigger=Trigger("action", action=Action("192.0.2.255")))


@pytest.mark.parametrize("model", FILES)
def test_an_output_follows_the_exposure_and_can_be_held_low(described, model):
    camera = described(model)
    if model == "Mako":
        line, selector, source, sources = "SyncOut2", "SyncOutSelector", "SyncOutSource", ["Exposing", "GPO"]
    else:
        line, selector, source = ("Out1" if model in ("ace", "pilot") else "Line2"), "LineSelector", "LineSource"
        sources = ["ExposureActive", "UserOutput" if model in ("ace", "pilot") else "Off"]
    camera.configure(trigger=LINE, strobe_line=line)
    camera[selector] = line
    assert camera[source] == sources[0]
    assert model == "Mako" or camera["LineMode"] == "Output"
    set_strobe(camera.nodes, line, on=False)
    assert camera[source] == sources[1]


@pytest.mark.parametrize(("line", "message"), [("Line4", "Choose from Line1, Line2, Line3"), ("Line1", "is an input")])
def test_an_ace_2_has_two_outputs(described, line, message):
    with pytest.raises(DeviceError, match=message):
        described("ace 2").configure(strobe_line=line)


def test_a_pulse_that_a_busy_camera_ignored_between_two_bands_is_noticed(described):
    camera = described("ace 2", CounterValue=7)
    features = camera.configure(trigger=LINE)

    def band(pulses):
        camera.report(CounterValue=pulses)
        features.fire()
        return features.frame(None).missed_pulse

    assert [band(7), band(8), band(8)] == [False, True, False]
    features.frame(None)  # the next part's first band, by its own pulse
    assert not band(9)
