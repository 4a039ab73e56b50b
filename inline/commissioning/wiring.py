"""Tries a station's cameras, network, clocks, lights and photo-eye, and names the key or the cable to mend."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

from drivers.camera import CameraInfo, CameraNotFoundError, DeviceError
from drivers.rigs.simultaneous import GroupTrigger, MountedCamera
from inline.commissioning import network, photo_eye
from inline.commissioning.bench import Bench
from inline.domain.finding import Finding
from inline.domain.names import listing
from inline.station.hardware import Hardware

LEAST_RESPONSE = 0.01  # of full scale; a bare belt gives more


def check_wiring(hardware: Hardware, wait_s: float, tell: Callable[[str], None]) -> Iterator[tuple[str, Finding]]:
    """Opens the devices as the running station does. Each finding comes with its subject."""
    mounted = hardware.mounted_cameras()
    with ExitStack() as opened, ThreadPoolExecutor(len(mounted)) as pool:
        for one in mounted:
            opened.callback(one.camera.close)
        answers = dict(zip([one.name for one in mounted], pool.map(_open, mounted), strict=True))
        infos = {name: answer for name, answer in answers.items() if isinstance(answer, CameraInfo)}
        yield "cameras", _cameras(answers)
        if links := {name: info.link for name, info in infos.items() if info.link and info.link.address}:
            yield "network", network.check_network(links, network.this_host(), hardware.config.trigger)

        all_answer = len(infos) == len(mounted)
        if all_answer and (group_trigger := hardware.group_trigger()):
            yield "clocks", _clocks(group_trigger)
        if all_answer or hardware.config.lights.driver != "strobe":
            opened.callback(hardware.lights.close)
            yield from (("lights", fault) for fault in _light_faults(hardware))
        if all_answer and hardware.config.trigger.source == "line":
            yield "photo-eye", _photo_eye(hardware, wait_s, tell)


def _open(mounted: MountedCamera) -> CameraInfo | DeviceError:
    try:
        return mounted.camera.open()
    except DeviceError as error:
        return error


def _cameras(answers: dict[str, CameraInfo | DeviceError]) -> Finding:
    faults = [f"{name}: {answer}" for name, answer in answers.items() if isinstance(answer, DeviceError)]
    if any(isinstance(answer, CameraNotFoundError) for answer in answers.values()):
        faults += filter(None, [network.hidden_cameras_advice(network.this_host())])
    infos = [answer for answer in answers.values() if isinstance(answer, CameraInfo)]
    return Finding(not faults, "\n".join(faults) or listing([f"{info.model} {info.serial}" for info in infos]))


def _clocks(group_trigger: GroupTrigger) -> Finding:
    try:
        group_trigger.check()
    except DeviceError as error:
        return Finding(False, str(error))
    return Finding(True, "all cameras are locked to one PTP master")


def _light_faults(hardware: Hardware) -> Iterator[Finding]:
    """What the controller itself reports, with the lights on."""
    levels_pct = hardware.config.levels_pct
    first_band_alone = [levels_pct[0], *[0.0] * (len(levels_pct) - 1)]
    try:
        hardware.lights.open()
        for _ in range(2):  # a call that changes nothing is a health check
            hardware.lights.show(first_band_alone if hardware.config.sequential else levels_pct)
    except DeviceError as error:
        yield Finding(False, str(error))


def _photo_eye(hardware: Hardware, wait_s: float, tell: Callable[[str], None]) -> Finding:
    if not wait_s:
        return Finding(True, "not tried")
    if hardware.origin == "live":
        tell(f"Let a part pass, or break the photo-eye's beam once, within {wait_s:g} s.")
    cameras = {one.name: one.camera for one in hardware.mounted_cameras()}
    try:
        with hardware.belt_running():
            sightings = photo_eye.watch_for_a_pulse(cameras, hardware.timing, wait_s)
    except DeviceError as error:
        return Finding(False, str(error))
    return photo_eye.judge_the_pulse(sightings, hardware.timing, hardware.config.trigger.line)


def check_each_light(bench: Bench) -> Finding:
    """Light each band alone, and see which camera responds."""
    config = bench.hardware.config
    if config.lights.driver == "none":
        return Finding(True, "not switched by the station, so swapped cameras cannot be found")
    dark = bench.capture([0.0] * len(config.bands)).mean(axis=(1, 2))
    faults = []
    for bands in config.light_bands:
        alone = [level_pct if band in bands else 0.0 for band, level_pct in enumerate(config.levels_pct)]
        response = (bench.capture(alone).mean(axis=(1, 2)) - dark) / bench.top_counts
        brightest = int(np.argmax(response))
        if response[brightest] < LEAST_RESPONSE:
            faults.append(f"No camera sees the {config.name_of(bands)} light. {_what_to_try(bench.hardware)}")
        elif brightest not in bands:
            faults.append(
                f"The {config.name_of(bands)} light is seen by the camera listed for {config.name_of([brightest])}. "
                "Swap their serials, or the light channels."
            )
    return Finding(not faults, "\n".join(faults) or "each band lights its own camera")


def _what_to_try(hardware: Hardware) -> str:
    usual = "Check its wiring and `light_channel`, and the lens cap."
    if any(settings.strobe_line for settings in hardware.settings):
        return f"{usual} Then check the cable from the camera's `strobe_line` to the controller's `light_input`."
    return usual
