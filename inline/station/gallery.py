"""The latest parts, kept in memory so that they can be drawn or marked although they are not recorded."""

from inline.station.recorder import Graded

KEPT_BYTES = 60_000_000
LEAST_KEPT, MOST_KEPT = 2, 12


class Gallery:
    """Keeps raw frames, which are a quarter the size of a cube."""

    def __init__(self) -> None:
        self._parts: dict[int, Graded] = {}

    def keep(self, graded: Graded) -> None:
        if size := sum(pixels.nbytes for pixels in graded.capture.pixels):
            self._parts[graded.result["seq"]] = graded
            while len(self._parts) > min(max(KEPT_BYTES // size, LEAST_KEPT), MOST_KEPT):
                del self._parts[next(iter(self._parts))]

    @property
    def latest_seq(self) -> int | None:
        return max(list(self._parts), default=None)

    def get(self, seq: int) -> Graded | None:
        return self._parts.get(seq)
