"""Simulated thermal video of animals in a passage, seen from above, with what each scene should be called."""

from dataclasses import dataclass

import cv2
import numpy as np

SIZE = (384, 216)
SCENE = 25


@dataclass
class Animal:
    x: np.ndarray  # by frame
    y: np.ndarray
    axes: tuple
    skin: np.ndarray


def passage(seed, scenes=8, trouble=None, lanes=3, lamp=False):
    """Frames, and the label of each scene. With `trouble`, one animal stops or turns back in the middle of the view.

    Walkers keep to their lanes, but often press against each other. Size, pace, warmth and texture vary by seed.
    """
    rng = np.random.default_rng(seed)
    count, (width, height) = scenes * SCENE, SIZE
    time = np.arange(count)
    half_width = rng.uniform(11, 20)
    texture, warmth = rng.choice([0, 6, 15]), rng.uniform(130, 220)

    def animal(steps_px, at_x, at_frame, lane):
        x = np.cumsum(steps_px)
        sway = rng.uniform(0, 1.2) * np.sin(time * rng.uniform(0.3, 0.7) + rng.uniform(0, 6, (2, 1)))
        y = height / 2 + (lane - (lanes - 1) / 2) * half_width * rng.uniform(1.6, 2.6)
        axes = tuple(round(half_width * times * rng.uniform(0.9, 1.1)) for times in (2.4, 1))
        skin = warmth * rng.uniform(0.92, 1.05) + texture * smooth_noise(rng, (120, 120), 3)
        return Animal(x - x[at_frame] + at_x + sway[0], y + sway[1], axes, skin)

    animals = []
    odd_lane = rng.integers(lanes) if trouble else None
    for lane in set(range(lanes)) - {odd_lane}:
        pace, frame = half_width * rng.uniform(0.1, 0.35), rng.integers(SCENE, 2 * SCENE)
        while frame < count:
            animals.append(animal(np.full(count, pace), -2.7 * half_width, frame, lane))
            frame += round(half_width * rng.uniform(5, 14) / pace)
    steps_px = np.full(count, half_width * rng.uniform(0.1, 0.2))
    if trouble:
        begins = rng.integers(count * 4 // 10, count * 6 // 10)
        steps_px[begins : begins + rng.integers(2 * SCENE, 3 * SCENE)] *= {"stopped": 0, "reversing": -0.6}[trouble]
        animals.append(animal(steps_px, width * 0.6, begins, odd_lane))

    floor = 50 + 6 * smooth_noise(rng, (height, width), 6) + np.linspace(0, rng.uniform(0, 25), width)
    if lamp:
        cv2.circle(floor, (width // 4, 18), 17, warmth, -1)
    frames = [draw(floor, animals, frame, rng) for frame in time]
    in_view = np.any([(own.x > 0) & (own.x < width) for own in animals], axis=0)
    by_frame = np.select([steps_px < 0, steps_px == 0, in_view], ["reversing", "stopped", "moving"], "empty")
    return frames, [max(sorted(set(scene)), key=scene.count) for scene in by_frame.reshape(-1, SCENE).tolist()]


def smooth_noise(rng, shape, grain_px):
    noise = cv2.GaussianBlur(rng.normal(size=shape), None, grain_px)
    return noise / noise.std()


def draw(floor, animals, frame, rng):
    picture = floor.copy()
    for animal in animals:
        if -60 < animal.x[frame] < SIZE[0] + 60:
            shift = np.array([[1, 0, animal.x[frame] - 60], [0, 1, animal.y[frame] - 60]])
            body = cv2.ellipse(np.zeros((120, 120)), (60, 60), animal.axes, 0, 0, 360, 1, -1)
            cover, skin = (cv2.warpAffine(image, shift, SIZE) for image in (body, animal.skin))
            picture += cover * (skin - picture)
    noise = 3 * rng.standard_normal(picture.shape, np.float32)
    picture = (cv2.GaussianBlur(picture, None, 1) + noise).clip(0, 255).astype(np.uint8)
    return cv2.putText(picture, f"12:00:{frame // 25:02}", (290, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, 255)


def write_video(path, frames, codec="mp4v"):
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR if frame.ndim == 2 else cv2.COLOR_RGB2BGR))
    writer.release()
    return path
