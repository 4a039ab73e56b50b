"""How hard and how often a controller may drive its LEDs."""

from typing import Literal

from drivers.camera import DeviceError

Mode = Literal["continuous", "switched", "pulsed"]

# Up to this brightness in %: the longest pulse in µs, and the highest duty in %.
_OVERDRIVE = ((100, 999_000, 100), (200, 30_000, 30), (300, 10_000, 20), (500, 2_000, 10), (1000, 1_000, 5))


def check_duty(mode: Mode, level_pct: float, pulse_us: float, min_gap_s: float) -> None:
    """Refuse a level or a pulse beyond the controller's limits: it would skip pulses, and a frame get no light."""
    top_pct = _OVERDRIVE[-1][0] if mode == "pulsed" else 100
    if not 0 <= level_pct <= top_pct:
        raise DeviceError(f"A {mode} light cannot run at {level_pct:g} %. Choose from 0 to {top_pct} %.")
    if mode != "pulsed" or level_pct == 0:
        return
    longest_us, duty_pct = next(limits for up_to_pct, *limits in _OVERDRIVE if level_pct <= up_to_pct)
    if not 1 <= pulse_us <= longest_us:
        raise DeviceError(
            f"At {level_pct:g} % a pulse may last 1 to {longest_us} µs, not {pulse_us:g}. "
            "Change exposure_us or light_pct."
        )
    needed_s = pulse_us / (duty_pct * 10_000)  # µs to s, and % to a share
    if not min_gap_s >= needed_s:
        raise DeviceError(
            f"At {level_pct:g} % the duty limit is {duty_pct} %, so pulses of {pulse_us:g} µs must be "
            f"{1000 * needed_s:g} ms apart, not {1000 * min_gap_s:g}. "
            "Raise min_gap_ms, or lower exposure_us or light_pct."
        )
