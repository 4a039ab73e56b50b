"""The step `movement`: says of each scene whether the animals walk on, stand or go back."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from models.core.arrays import Bytes
from models.core.errors import ModelError
from models.core.findings import Doubt, Drawing, Findings, Rgb
from models.core.sources import Clip
from models.core.step import LastingTrouble, Step
from models.core.training_set import TrainingSample, TrainingSet
from models.motion.blobs import LETTERS_PX, Blobs, BlobSettings, find_blobs, opened
from models.motion.flow import flows_of, histograms
from models.motion.scene_chart import FEWEST_SCENES, SceneChart
from models.motion.traffic import Gait, Look, judge_traffic

HEADINGS_DEG = {"right": 0, "down": 90, "left": 180, "up": 270}  # in the picture
COLORS = {Gait.moving: (60, 190, 90), Gait.stopped: (245, 170, 30), Gait.reversing: (225, 50, 60)}
SPEED, SCORES = "speed_widths_per_s", ("t2_score", "q_score")
SURVEYED_SCENES = 40  # are enough to find the fixtures and the direction
FIXED_SHARE = 0.98  # of the frames
LEAST_AGREEMENT = 0.5  # between the directions of all flow; 1 is a single direction
BLANK_LEVELS = 2
BRIGHTEST_FLOOR = 140  # of 255


class MovementSettings(BlobSettings):
    direction: Literal["right", "left", "up", "down"] | None = None  # by default as in training, or else right
    slowest: float = Field(0.25, gt=0)  # widths of an animal a second; a slower one has stopped
    blockage_scenes: int = Field(10, ge=1)  # in a row with an animal that does not walk on raise an alarm
    components: int = Field(2, ge=1, le=10)  # of the chart
    false_alarm_rate: float = Field(0.01, gt=0, le=0.5)


@dataclass(frozen=True)
class Movement(Step):
    Settings = MovementSettings
    needs = ("clip",)
    works_untrained = True

    settings: MovementSettings
    heading_deg: float
    fixtures: np.ndarray | None = None  # (y, x): what was warm all through training
    chart: SceneChart | None = None

    @classmethod
    def fit(cls, settings: MovementSettings, training: TrainingSet) -> Self:
        step = cls(settings, HEADINGS_DEG[settings.direction or "right"])
        if not training.samples:
            return step
        normal = [
            sample for sample in training.samples if (sample.truth.label or "moving").lower() in ("moving", "empty")
        ]
        surveyed = normal[:: len(normal) // SURVEYED_SCENES + 1]
        step = replace(step, fixtures=step._learn_fixtures(surveyed, training))
        if settings.direction is None:
            step = replace(step, heading_deg=step._learn_heading(surveyed, training))
        scenes = [row for _, row in training.each_measured(normal, step._row_if_moving, "Charting") if row is not None]
        if not scenes:
            raise ModelError("in no scene do all animals walk the expected way; give clips of normal traffic")
        if len(scenes) < FEWEST_SCENES:
            return step
        return replace(step, chart=SceneChart.fit(np.array(scenes), settings.components, settings.false_alarm_rate))

    def labels(self) -> list[str]:
        return [gait.name for gait in (*COLORS, Gait.empty)]

    def measurement_names(self) -> list[str]:
        return [SPEED, *(f"{gait.name}_count" for gait in COLORS), *(SCORES if self.chart else ())]

    def legend(self) -> dict[str, Rgb]:
        return {gait.name: rgb for gait, rgb in COLORS.items()}

    def training_notes(self) -> dict[str, str]:
        nearest = list(HEADINGS_DEG)[round(self.heading_deg / 90) % 4]
        chart = "T² and Q" if self.chart else f"none, since it needs {FEWEST_SCENES} scenes of moving animals"
        return {"direction": nearest, "chart": chart}

    def lasting_trouble(self) -> LastingTrouble:
        scenes = self.settings.blockage_scenes
        cause = f"The passage is blocked: animals have stood or turned back for {scenes} scenes or more"
        return LastingTrouble((Gait.stopped.name, Gait.reversing.name), scenes, cause, "Go and see what holds them up.")

    def apply(self, findings: Findings) -> None:
        clip = findings.clip
        blobs = self._blobs(clip)
        gait, look = Gait.empty, None
        findings.measurements |= dict.fromkeys(self.measurement_names(), 0.0)
        if blobs.masks.any():
            flows = flows_of(blobs)
            traffic = judge_traffic(blobs, flows, self._heading, self.settings.slowest, clip.frames_per_s)
            gait, look = traffic.gait, traffic.telling
            findings.measurements |= {f"{own.name}_count": float(count) for own, count in traffic.counts.items()}
            findings.measurements[SPEED] = traffic.speed
            if self.chart and gait is not Gait.empty:
                scores = self.chart.scores(histograms(blobs, flows, clip.frames_per_s).ravel())
                findings.measurements |= dict(zip(SCORES, scores, strict=True))
        findings.label = gait.name
        findings.draw = partial(_draw, clip, look)
        if doubt := self._doubt(blobs, gait):
            findings.doubts.append(doubt)

    @property
    def _heading(self) -> NDArray[np.float64]:
        return np.array([np.cos(np.radians(self.heading_deg)), np.sin(np.radians(self.heading_deg))])

    def _blobs(self, clip: Clip) -> Blobs:
        return find_blobs(clip, self.fixtures, self.settings)

    def _doubt(self, blobs: Blobs, gait: Gait) -> Doubt | None:
        if self.fixtures is not None and self.fixtures.shape != blobs.warmth.shape[1:]:
            return Doubt("unlike_training", "the video has another shape than those in training")
        if gait is not Gait.empty:
            return None
        if np.ptp(blobs.warmth) <= BLANK_LEVELS:
            return Doubt("unsure_movement", "the video is blank")
        if np.median(blobs.warmth) > BRIGHTEST_FLOOR:
            return Doubt("unsure_movement", "the floor looks as warm as an animal, so the view may be full of them")
        first, middle = blobs.warmth[0], blobs.warmth[len(blobs.warmth) // 2]
        changed = (cv2.absdiff(first, middle) > self.settings.min_contrast).view(np.uint8)
        if not blobs.width_px and opened(changed, self.settings.min_width_px(first)).any():
            return Doubt("unsure_movement", "something moves that is not seen as an animal")
        return None

    def _learn_fixtures(self, scenes: list[TrainingSample], training: TrainingSet) -> Bytes:
        seen = training.each_measured(scenes, lambda part: self._blobs(part.clip).masks.mean(axis=0), "Surveying")
        if not seen:
            raise ModelError("no clip is labelled `moving`; give clips of normal traffic")
        if odd := next((scene for scene, shares in seen if shares.shape != seen[0][1].shape), None):
            raise ModelError(f"{odd.name} has another shape than {seen[0][0].name}; give clips of one camera")
        always_warm = np.mean([shares for _, shares in seen], axis=0) >= FIXED_SHARE
        # In a few seconds of video, a slow animal may never leave its place.
        always_warm &= len(seen) >= FEWEST_SCENES
        return np.asarray(cv2.dilate(always_warm.view(np.uint8), np.ones((LETTERS_PX, LETTERS_PX))))

    def _learn_heading(self, scenes: list[TrainingSample], training: TrainingSet) -> float:
        def mean_flow(part: Findings) -> NDArray[np.float64]:
            blobs = self._blobs(part.clip)
            has_animals = blobs.masks[:-1].any()
            return flows_of(blobs)[blobs.masks[:-1] > 0].mean(axis=0) if has_animals else np.zeros(2)

        flows = np.array([flow for _, flow in training.each_measured(scenes, mean_flow, "Finding the direction")])
        x, y = flows.sum(axis=0)
        if not np.hypot(x, y) > LEAST_AGREEMENT * np.hypot(*flows.T).sum():
            raise ModelError("the clips show no animals that walk one way; give clips of normal traffic")
        return float(np.degrees(np.arctan2(y, x)) % 360)

    def _row_if_moving(self, part: Findings) -> NDArray[np.floating] | None:
        """What else a clip of normal traffic holds must not widen the chart's limits."""
        blobs, frames_per_s = self._blobs(part.clip), part.clip.frames_per_s
        if not blobs.masks.any():
            return None
        flows = flows_of(blobs)
        traffic = judge_traffic(blobs, flows, self._heading, self.settings.slowest, frames_per_s)
        return histograms(blobs, flows, frames_per_s).ravel() if traffic.gait is Gait.moving else None


def _draw(clip: Clip, look: Look | None) -> Drawing:
    frame = next(islice(clip.frames(), look.frame if look else 0, None))
    plain = frame if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)
    marked = cv2.cvtColor(cv2.cvtColor(plain, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if look:
        gaits = cv2.resize(look.gaits, plain.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        for gait, rgb in COLORS.items():
            marked[gaits == gait] = 0.3 * marked[gaits == gait] + 0.7 * np.array(rgb)
    return Drawing(plain, marked)
