"""What decides the counts, on real cameras' descriptions."""

from pathlib import Path

import pytest

from drivers.camera import DeviceError, Trigger
from drivers.genicam.features import Features
from inline.config.folder import StationFolder
from inline.config.node_table import changes_counts
from inline.errors import UserError
from inline.station.drivers import camera_settings
from tests.drivers.genicam.described import FILES
from tests.support import edit, run


def template_settings(path, *options):
    run("init", path, "--driver", "basler", *options)
    folder = StationFolder(path)
    text = folder.config.read_text()
    for number in range(text.count('serial = ""')):
        text = text.replace('serial = ""', f'serial = "4{number}"', 1)
    folder.config.write_text(text)
    return camera_settings(folder, folder.read_config())[0]


@pytest.mark.parametrize("options", [(), ("--sequential",)], ids=["filtered", "sequential"])
@pytest.mark.parametrize("model", FILES)
def test_the_templates_configure_every_camera_and_it_can_then_be_triggered(described, tmp_path, model, options):
    camera = described(model)
    features = Features(camera.nodes, template_settings(tmp_path, *options))
    assert (features.info.exposure_us, features.info.pixel_format) == (pytest.approx(1000), "Mono8")
    camera["TLParamsLocked"] = 1  # as while it streams
    features.fire()
    assert [camera[name] for name in ("TriggerMode", "TriggerSource")] == ["On", "Line1"]


@pytest.mark.parametrize("model", FILES)
def test_the_colour_template_configures_a_camera_or_says_that_it_is_grey(described, tmp_path, model):
    camera, settings = described(model), template_settings(tmp_path, "--color")
    if model == "ace 2":  # the others' descriptions also serve their colour models
        with pytest.raises(DeviceError, match=r"must deliver colour\. It cannot, so give each band a camera"):
            Features(camera.nodes, settings)
    else:
        assert Features(camera.nodes, settings).info.pixel_format.startswith("Bayer")


def test_a_colour_format_for_one_band_is_refused_with_both_mends(described):
    with pytest.raises(DeviceError, match=r"one of Mono8.*give its serial to three bands"):
        described("Blackfly colour").configure(pixel_format="BayerRG8")


@pytest.mark.parametrize("model", ["ace", "ace NIR", "pilot"])
def test_no_gain_is_the_lowest_raw_gain_and_any_other_is_set_as_a_node(described, model):
    camera = described(model)
    camera["GainRaw"] = 300
    assert camera.configure(gain_db=0).info.nodes["GainRaw"] == camera.map.get_node("GainRaw").min
    with pytest.raises(DeviceError, match=r"set GainRaw under \[cameras.nodes\]"):
        camera.configure(gain_db=6)
    assert camera.configure(gain_db=0, nodes={"GainRaw": 200}).info.nodes["GainRaw"] == 200


@pytest.mark.parametrize(
    ("depth", "pixel_format", "top_count"),
    [("Bit12", "Mono16", 65520), ("Bit10", "Mono16", 65472), ("Bit10", "Mono12p", 4092), ("Bit12", "Mono8", 255)],
)
def test_a_blackfly_saturates_below_the_range_that_it_states(described, depth, pixel_format, top_count):
    camera = described("Blackfly", PixelDynamicRangeMax=65535)
    camera["AdcBitDepth"] = depth
    assert camera.configure(pixel_format=pixel_format).info.top_count == top_count


def test_a_pilot_fills_the_low_bits_of_mono16(described):
    assert described("pilot", PixelDynamicRangeMax=4095).configure(pixel_format="Mono16").info.top_count == 4095


VIEWER = {"LUTEnable": True, "DigitalShift": 2, "BslContrast": 0.5, "BslBrightness": 0.25, "ReverseX": True}


def test_what_the_viewer_left_is_reset_unless_a_file_sets_it_and_all_of_it_is_reported(described):
    camera = described("ace 2")
    untouched = camera.configure().info.nodes
    for name, value in {**VIEWER, "ReverseY": True, "BlackLevel": 8.0}.items():
        camera[name] = value
    with_a_file = camera.configure(pfs=Path("loaded before.pfs")).info.nodes
    assert {name: with_a_file[name] for name in VIEWER} == pytest.approx(VIEWER, abs=0.01)
    assert camera.configure().info.nodes == untouched | {"BlackLevel": 8}


def test_a_colour_camera_is_left_linear_and_its_balance_can_be_set(described):
    camera = described("Blackfly colour")
    camera["BalanceWhiteAuto"], camera["ColorTransformationEnable"] = "Continuous", True
    nodes = camera.configure(color=True, nodes={"BalanceRatioSelector.Blue.BalanceRatio": 1.5}).info.nodes
    assert (camera["BalanceWhiteAuto"], nodes["ColorTransformationEnable"]) == ("Off", False)
    assert [nodes[f"BalanceRatioSelector.{color}.BalanceRatio"] for color in ("Red", "Blue")] == [1, 1.5]


def test_the_table_sets_any_node_over_the_stations_own_and_leaves_the_trigger_selected(described, tmp_path):
    run("init", tmp_path, "--driver", "emulated")
    folder = StationFolder(tmp_path)
    table = """[cameras.nodes]
        ReverseX = true
        BlackLevel = 4
        LineSelector.Line2.LineInverter = true
        TriggerSelector.FrameBurstStart.TriggerDelay = 20
        UserSetSelector.Default.UserSetLoad = true
        """
    edit(folder.config, "[lights]", f"{table}\n[lights]")
    edit(folder.config, "wavelength_nm = 470", "wavelength_nm = 470\nnodes = { BlackLevel = 6, Gamma = 0.5 }")
    first, second, *_ = camera_settings(folder, folder.read_config())
    camera = described("ace 2")
    assert [Features(camera.nodes, second).info.nodes[name] for name in ("BlackLevel", "Gamma")] == [4, 1]
    nodes = Features(camera.nodes, first).info.nodes
    assert [nodes[name] for name in ("ReverseX", "BlackLevel", "Gamma")] == [True, 6, 0.5]
    assert camera["TriggerSelector"] == "FrameStart"
    camera["LineSelector"] = "Line2"
    assert camera["LineInverter"]
    assert [path for path in first.nodes if not changes_counts(path)] == [
        "TriggerSelector.FrameBurstStart.TriggerDelay"
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"BlackLevl": 4}, "no node BlackLevl.*Did you mean BlackLevel"),
        ({"BlackLevel": "4"}, "Give a number from 0 to"),
        ({"DigitalShift": 1.5}, "in steps of 1"),
        ({"ReverseX": "true"}, "Give true or false"),
        ({"ExposureMode": "timed"}, "Choose from Timed"),
        ({"SensorWidth": 5}, "read-only"),
        ({"AnalogControl": 5}, "read-only"),
        ({"UserSetLoad": 1}, "when it is true"),
        ({"LineSelector.Line7.LineInverter": True}, "Choose from Line1, Line2, Line3"),
        (
            {"LineInverter": True},
            r"for each of Line1, Line2, Line3\. Say which, as in LineSelector\.Line1\.LineInverter",
        ),
    ],
)
def test_a_mistake_in_the_table_names_its_mend(described, table, message):
    with pytest.raises(DeviceError, match=message):
        described("ace 2").configure(trigger=Trigger("line"), nodes=table)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("nodes.ExposureTime = 5", "the key `exposure_us` sets"),
        ('nodes.TriggerSelector.FrameBurstStart.TriggerMode = "On"', "decides when a frame is taken"),
        ("nodes.UserSetSave = true", "each time the camera connects"),
        ('nodes.GainAuto = "Continuous"', "must stay off"),
        ("nodes.BlackLevel = [4, 5]", "should be one number"),
        ("nodes.LineSelector.LineInverter = true", "is no node"),
        ("BlackLevel = 4", "put it under `nodes`"),
    ],
)
def test_nodes_that_no_camera_could_measure_with_are_refused_at_once(tmp_path, line, message):
    run("init", tmp_path)
    edit(tmp_path / "station.toml", "gain_db = 0", line)
    with pytest.raises(UserError, match=message):
        StationFolder(tmp_path).read_config()


@pytest.mark.parametrize(
    ("model", "node", "on"), [("ace", "SequenceEnable", True), ("Blackfly", "SequencerMode", "On")]
)
def test_a_sequencer_is_turned_off(described, model, node, on):
    camera = described(model)
    camera[node] = on
    camera.configure()
    assert camera[node] != on
