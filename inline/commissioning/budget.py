"""Whether a verdict reaches the PLC before its box reaches the gate."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from inline.config.plc import GateConfig
from inline.domain.finding import Finding

STORING_MS = 20
LEAST_PARTS = 20


def of_the_budget(gate: GateConfig | None, deadline_ms: float, latencies_ms: Sequence[int]) -> Iterator[Finding]:
    """`latencies_ms` are those of the latest results, from the last frame to the verdict."""
    allowed_ms = deadline_ms
    if gate:
        left_ms = gate.travel_ms - 2 * gate.poll_ms  # a read may just miss the result
        allowed_ms = min(deadline_ms, left_ms)
        yield _of_the_deadline(gate.travel_ms, left_ms, deadline_ms)
    before_and_after_ms = (gate.capture_ms if gate else 0) + STORING_MS
    if len(latencies_ms) >= LEAST_PARTS:
        needed_ms = before_and_after_ms + float(np.percentile(latencies_ms, 99))
        words = f"99 % of the latest {len(latencies_ms)} parts needed up to {needed_ms:.0f} ms, of {allowed_ms:.0f} ms"
        yield Finding(needed_ms <= allowed_ms, words if needed_ms <= allowed_ms else f"{words}. {_mend(gate)}")
    elif gate and before_and_after_ms >= allowed_ms:
        words = f"Capturing and storing alone take {before_and_after_ms:.0f} ms, and there are {max(allowed_ms, 0):.0f}"
        yield Finding(False, f"{words}. {_mend(gate)}")
    elif gate:
        yield Finding(True, f"the latency is not known yet: check again after {LEAST_PARTS} graded parts")


def _of_the_deadline(travel_ms: float, left_ms: float, deadline_ms: float) -> Finding:
    words = f"box reaches the gate {travel_ms:.0f} ms after its trigger"
    if deadline_ms <= left_ms:
        return Finding(True, f"a {words}, and the deadline is {deadline_ms:g} ms")
    mend = f"Set `deadline_ms` to {math.floor(left_ms)} or less" if left_ms >= 1 else "Move the gate further on"
    return Finding(False, f"A {words}, so a box that it has diverted could still be recorded as a pass. {mend}.")


def _mend(gate: GateConfig | None) -> str:
    if gate is None:
        return "Later ones are manual. Raise `deadline_ms`, or use a faster computer."
    return "Later ones are diverted. Move the gate further on or slow the belt, and raise `deadline_ms` to match."
