"""The nodes that decide a camera's counts, in the standard's names and the makers' own."""

import math
import re

from drivers.camera import CameraInfo, CameraSettings, DeviceError, NodeValue
from drivers.genicam.formats import FORMATS, PixelFormat
from drivers.genicam.nodes import Nodes

_EXPOSURE = "ExposureTime ExposureTimeAbs"
_GAIN = "Gain GainAbs"

# Counts must be proportional to light, and the same from one frame to the next.
_STEADY: dict[str, NodeValue] = {
    "ExposureAuto": "Off",
    "ExposureMode": "Timed",
    "GainSelector": "All",
    "GainAuto": "Off",
    "BalanceWhiteAuto": "Off",
    "BlackLevelAuto": "Off",
    "SequencerMode": "Off",
    "SequenceEnable": False,
    "ImageCompressionMode": "Off",
    "Gamma": 1.0,
    "GammaEnable": False,
}
# What the maker's viewer may have left on until the next power cut.
_NEUTRAL: dict[str, NodeValue] = {
    "ReverseX": False,
    "ReverseY": False,
    "LUTEnable": False,
    "DigitalShift": 0,
    "BslBrightness": 0.0,
    "BslContrast": 0.0,
    "BslNoiseReduction": 0.0,
    "BslSharpnessEnhancement": 1.0,
    "ContrastEnable": False,
    "ConvolutionMode": "Off",
    "SharpeningEnable": False,
    "BslColorSpace": "Off",
    "BslLightSourcePreset": "Off",
    "BslHue": 0.0,
    "BslSaturation": 1.0,
    "LightSourceSelector": "Off",
    "LightSourcePreset": "Off",
    "ColorTransformationEnable": False,
    "ColorTransformationMode": "Off",
    "ColorAdjustmentEnable": False,
    "SaturationEnable": False,
    "Hue": 0.0,
    "Saturation": 1.0,
}
# These change the counts too, but have no value that is right for every model.
_LEFT_AS_FOUND = (
    *("BlackLevel", "BlackLevelRaw", "BlackLevelClampingEnable", "GainRaw", "BslConversionGainMode"),
    *("BinningHorizontal", "BinningVertical", "BinningHorizontalMode", "BinningVerticalMode"),
    *("DecimationHorizontal", "DecimationVertical", "AdcBitDepth", "SensorBitDepth", "BslSensorBitDepth"),
    *("SensorReadoutMode", "SensorShutterMode", "ShutterMode", "BinningModeHorizontal", "BinningModeVertical"),
    *("ContrastAbs", "Sharpness", "SharpnessRaw", "AdaptiveNoiseSuppressionFactor", "IspEnable", "ProcessedRawEnable"),
    *("CorrectionMode", "LensShadingCorrectionMode", "ShadingEnable", "DefectCorrectStaticEnable", "DefectMaskEnable"),
    *("BslDefectPixelCorrectionMode", "TestPattern", "TestImageSelector"),
)
_BALANCE = "BalanceRatio BalanceRatioAbs"


def configure_image(nodes: Nodes, settings: CameraSettings) -> None:
    """Format and region come before exposure and gain, whose ranges depend on them."""
    # Mirroring changes the Bayer pattern, so it goes back before the format is chosen.
    _reset(nodes, settings)
    nodes.set("pixel_format", "PixelFormat", _format_to_use(nodes, settings))
    _reset(nodes, settings)  # some nodes exist only in some formats
    if settings.region is not None:
        _set_region(nodes, *settings.region)
    if settings.exposure_us is not None:
        nodes.set("exposure_us", _EXPOSURE, settings.exposure_us)
    if settings.gain_db is not None:
        _set_gain(nodes, settings.gain_db)


def image_info(nodes: Nodes, settings: CameraSettings) -> CameraInfo:
    """What the camera holds once everything has been set."""
    pixel_format = nodes.get("PixelFormat")
    _check_format(nodes, settings, pixel_format)
    return CameraInfo(
        serial=nodes.serial,
        model=nodes.get("DeviceModelName") or "",
        exposure_us=nodes.get(_EXPOSURE),
        gain_db=nodes.get(_GAIN),
        region=(nodes.get("OffsetX") or 0, nodes.get("OffsetY") or 0, nodes.get("Width"), nodes.get("Height")),
        pixel_format=pixel_format,
        top_count=_top_count(nodes, FORMATS[pixel_format]),
        nodes=_others_that_change_counts(nodes),
    )


def _reset(nodes: Nodes, settings: CameraSettings) -> None:
    for name, value in _STEADY.items():
        nodes.prefer(name, value)
    if settings.pfs:  # it sets the others, in the same way after every power cut
        return
    for name, value in _NEUTRAL.items():
        if name not in settings.nodes:
            nodes.prefer(name, value)
    for color in nodes.choices("BalanceRatioSelector"):
        nodes.prefer("BalanceRatioSelector", color)
        nodes.prefer(_BALANCE, 1.0)


def _usable_formats(nodes: Nodes, color: bool) -> list[str]:
    """The smallest first."""
    offered = nodes.choices("PixelFormat")
    return [name for name, pixel_format in FORMATS.items() if name in offered and pixel_format.is_color == color]


def _format_to_use(nodes: Nodes, settings: CameraSettings) -> str:
    name: str = settings.pixel_format or nodes.get("PixelFormat")
    usable = _usable_formats(nodes, settings.color)
    if name not in usable and usable and not settings.pixel_format:
        return usable[0]
    _check_format(nodes, settings, name)
    return name


def _check_format(nodes: Nodes, settings: CameraSettings, name: str) -> None:
    usable = _usable_formats(nodes, settings.color)
    if name in usable:
        return
    mends = [f"Set pixel_format to one of {', '.join(usable)}."] if usable else []
    if settings.color:
        mends.insert(0, "Three bands share its serial, so it must deliver colour.")
        if not usable:
            mends.append("It cannot, so give each band a camera of its own.")
    elif _usable_formats(nodes, color=True):
        mends.append("To use it as a colour camera, give its serial to three bands.")
    raise DeviceError(" ".join([f"Camera {nodes.serial} cannot measure with pixel_format = {name}.", *mends]))


def _set_region(nodes: Nodes, left: int, top: int, width: int, height: int) -> None:
    for axis, edge, offset, size_node, size in (
        ("X", "left", left, "Width", width),
        ("Y", "top", top, "Height", height),
    ):
        nodes.prefer(f"Center{axis}", False)
        nodes.prefer(f"Offset{axis}", 0)  # the old offset limits the size
        nodes.set(f"region {size_node.lower()}", size_node, size)
        if offset or nodes.has(f"Offset{axis}"):
            nodes.set(f"region {edge}", f"Offset{axis}", offset)


def _set_gain(nodes: Nodes, gain_db: float) -> None:
    """0 dB is the camera's lowest gain, whatever its scale."""
    if nodes.has(_GAIN):
        nodes.set("gain_db", _GAIN, gain_db or nodes.nearest(_GAIN, 0))
    elif not nodes.has("GainRaw"):
        if gain_db:
            raise DeviceError(f"Camera {nodes.serial} cannot take gain_db = {gain_db:g}: it has no gain. Set it to 0.")
    elif gain_db:
        raise DeviceError(
            f"Camera {nodes.serial} cannot take gain_db = {gain_db:g}: it has only GainRaw, whose scale differs from "
            "model to model. Leave gain_db out, and set GainRaw under [cameras.nodes]."
        )
    else:
        nodes.set("gain_db", "GainRaw", nodes.nearest("GainRaw", -math.inf))


def _top_count(nodes: Nodes, pixel_format: PixelFormat) -> int:
    """The value of a saturated pixel. A converter of fewer bits than the format fills either end of them."""
    full_scale: int = 2**pixel_format.value_bits - 1
    stated_top: int = nodes.get("PixelDynamicRangeMax") or 0
    if pixel_format.value_bits == 16 and 255 < stated_top < full_scale:
        return stated_top
    depth = re.search(r"\d+", str(nodes.get("AdcBitDepth SensorBitDepth BslSensorBitDepth SensorBits")))
    converter_bits = int(depth[0]) if depth else 0
    if not 8 <= converter_bits < pixel_format.value_bits:
        return full_scale
    unused_low_bits: int = 2 ** (pixel_format.value_bits - converter_bits) - 1
    return full_scale - unused_low_bits


def _others_that_change_counts(nodes: Nodes) -> dict[str, NodeValue]:
    values = {name: nodes.get(name) for name in ("Gamma", "GammaEnable", *_NEUTRAL, *_LEFT_AS_FOUND)}
    for color in nodes.choices("BalanceRatioSelector"):
        nodes.prefer("BalanceRatioSelector", color)
        values[f"BalanceRatioSelector.{color}.BalanceRatio"] = nodes.get(_BALANCE)
    return {name: value for name, value in values.items() if value is not None}
