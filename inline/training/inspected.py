"""What a model made of one part. All but its result is worked out on request."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from inline.domain.result import Outcome
from inline.grading.cube import Cube
from inline.grading.measure import Measured
from inline.pictures.color import true_color
from inline.pictures.overlay import overlay
from inline.pictures.prediction import prediction_picture
from inline.reports.gallery import Strip
from inline.reports.inspections import ShownPart, map_in_words
from models.core.arrays import Bytes, Image
from models.core.findings import Findings
from models.core.model import Model
from models.estimation.prediction_map import PredictionMap
from models.estimation.step import Estimate
from models.pixels.class_map import class_map


@dataclass(frozen=True)
class Inspected:
    source: str  # a file, a line of a table, or a scene of a video
    outcome: Outcome
    model: Model
    measured: Measured
    scene: int | None = None
    latency_ms: int | None = None  # of an image, from opening it

    @property
    def findings(self) -> Findings:
        return self.measured.findings[0]

    @property
    def cube(self) -> Cube | None:
        """With all of the image's bands, and not only the model's."""
        return self.measured.cube

    @cached_property
    def classes(self) -> Bytes | None:
        """(y, x): an index into the model's classes, or UNKNOWN."""
        pixels = self.findings.pixels
        return class_map(self.findings.cube, pixels, self.findings.map_tiles) if pixels else None

    @cached_property
    def prediction_map(self) -> PredictionMap | None:
        estimate = self.model.step(Estimate)
        return estimate.prediction_map(self.findings) if estimate else None

    @cached_property
    def features(self) -> dict[str, float]:
        """All that the model's steps can give, and not only those that its estimate reads."""
        found = self.findings
        if found.source is None or found.wanted_features is None:
            return found.features
        again = self.model.describing().measure(found.source, found.mm_per_px, found.map_tiles, found.heights)
        return found.features | again.features

    def pictures(self) -> dict[str, Image]:
        """In RGB, by their captions."""
        findings = self.findings
        pictures: dict[str, Image] = {}
        if findings.draw:
            pictures["As it looks"], pictures["What was found"] = findings.draw()
        elif self.cube:
            pictures["As it looks"] = plain = true_color(self.cube)
            if findings.pixels or findings.objects:
                pictures["What was found"] = overlay(plain, findings, self.model)
        if self.prediction_map:
            pictures["Each pixel's estimate"] = prediction_picture(self.prediction_map)
        return pictures

    @property
    def map_in_words(self) -> str | None:
        return map_in_words(self.prediction_map) if self.prediction_map else None

    def shown(self, with_pictures: bool = True) -> ShownPart:
        strip = Strip.of(self.source, self.pictures() if with_pictures else {})
        return ShownPart(strip, self.outcome, self.map_in_words)

    def to_json(self) -> dict[str, Any]:
        fields = {"source": self.source} | self.outcome.to_json()
        if self.prediction_map:
            fields["map"] = {"of": self.prediction_map.name} | self.prediction_map.summary()
        return fields if self.latency_ms is None else fields | {"latency_ms": self.latency_ms}
