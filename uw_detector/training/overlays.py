"""What lies between a vehicle's camera and the seabed, and what its recorder prints on top."""

from __future__ import annotations

import string
from functools import lru_cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import ImageFont

from uw_detector.support.arrays import Array
from uw_detector.training.patches import Patch, log_uniform, painted

FONT_FILES = (
    "DejaVuSans*[fosde].ttf",
    "DejaVuSerif.ttf",
    "STIXGeneral*.ttf",
    "cm[st][st]10.ttf",
)
LINES = 1024  # different lines of text, each drawn when it is first needed
ALPHABETS = (string.digits, string.digits, string.ascii_uppercase, string.ascii_letters)
MARKS = "::..//--++,,*#@%()=°©"


def suspended(size: int, random: np.random.Generator) -> Patch:
    """Marine snow, bubbles or laser dots."""
    draw = (_snow, _snow, _bubbles, _lasers)[random.integers(4)]
    mask = np.zeros((size, size), np.uint8)
    colour = draw(mask, random)
    soft = cv2.GaussianBlur(mask, (0, 0), log_uniform(0.5, 2, random))
    return Patch(0, 0, painted(colour, soft * np.float32(random.uniform(0.6, 1.3) / 255)))


def _snow(mask: Array, random: np.random.Generator) -> Array:
    count = int(mask.size * log_uniform(1e-4, 3e-3, random)) + 1
    streak = random.normal(size=2) * log_uniform(0.3, 6, random)
    starts = random.random((count, 2)) * len(mask)
    ends = starts + streak * random.uniform(0.3, 1.5, (count, 1))
    widths = (log_uniform(1, 3, random) * random.lognormal(0, 0.55, count)).clip(1, 16)
    flakes = np.column_stack([starts, ends, random.uniform(50, 255, count), widths])
    for x1, y1, x2, y2, brightness, width in flakes.astype(int).tolist():
        cv2.line(mask, (x1, y1), (x2, y2), brightness, width)
    return random.uniform(0.7, 1, 3)


def _bubbles(mask: Array, random: np.random.Generator) -> Array:
    source, largest = random.random(2) * len(mask), log_uniform(4, 20, random)
    for _ in range(random.integers(2, 25)):
        x, y = (source + random.normal(size=2) * len(mask) * [0.15, 0.4]).astype(int).tolist()
        radius = int(random.uniform(2, largest))
        axes = radius, int(radius * random.uniform(0.6, 1))
        cv2.ellipse(mask, (x, y), axes, 0, 0, 360, int(random.integers(20, 110)), cv2.FILLED)
        cv2.ellipse(mask, (x, y), axes, 0, 0, 360, 190, 1 + radius // 8)
        cv2.circle(mask, (x - radius // 3, y - radius // 3), radius // 4, 255, cv2.FILLED)
    return random.uniform(0.85, 1, 3)


def _lasers(mask: Array, random: np.random.Generator) -> Array:
    first, apart = random.random(2) * len(mask), random.normal(size=2) * [40, 8]
    radius = int(random.integers(1, 6))
    for number in range(random.integers(2, 5)):
        centre = (first + number * apart).astype(int).tolist()
        cv2.circle(mask, centre, 2 * radius + 1, 70, cv2.FILLED)
        cv2.circle(mask, centre, radius, 255, cv2.FILLED)
    colour = np.full(3, random.uniform(0.1, 0.6))
    colour[random.integers(2)] = 1  # red or green
    return colour


def caption(size: int, random: np.random.Generator) -> list[Patch]:
    """Lines of telemetry in one style: a time, a depth, a heading, an owner's name."""
    font, height = int(random.integers(len(_font_files()))), log_uniform(7, 34, random)
    stretch, blur = log_uniform(0.6, 1.5, random), log_uniform(0.3, 1.3, random)
    blocky = cv2.INTER_NEAREST if random.random() < 0.5 else cv2.INTER_LINEAR
    brightness = random.uniform(0, 0.2) if random.random() < 0.2 else random.uniform(0.65, 1)
    ink = random.random(3) if random.random() < 0.15 else brightness + random.normal(0, 0.04, 3)
    backing = str(random.choice(["none", "outline", "box"], p=[0.45, 0.45, 0.1]))
    opacity, top, patches = random.uniform(0.6, 1), random.uniform(-0.1, 0.95) * size, []
    for _ in range(random.integers(1, 4)):
        line = _line(font, int(random.integers(LINES // len(_font_files()))))
        shape = max(round(line.shape[1] / len(line) * height * stretch), 1), round(height)
        glyphs = np.pad(cv2.resize(line, shape, interpolation=blocky), 3) / np.float32(255)
        alpha = {
            "none": glyphs,
            "outline": cv2.dilate(glyphs, np.ones((3, 3))),
            "box": np.ones_like(glyphs),
        }[backing]
        colour = ink if backing == "none" else glyphs[..., None] * (2 * ink - 1) + 1 - ink
        rgba = cv2.GaussianBlur(painted(colour, alpha * opacity), (0, 0), blur)
        patches.append(Patch(int(random.uniform(0, size) - shape[0] / 2), int(top), rgba))
        top += height * random.uniform(1.1, 1.8)
    return patches


@lru_cache
def _font_files() -> list[Path]:
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    return sorted(path for pattern in FONT_FILES for path in folder.glob(pattern))


@lru_cache(LINES)
def _line(font: int, number: int) -> Array:
    """Drawn at a few pixels' height and without smoothing, it is a character generator's."""
    random = np.random.default_rng((font, number))
    text = "0"
    for _ in range(random.integers(1, 8)):
        alphabet = list(ALPHABETS[random.integers(len(ALPHABETS))])
        word = "".join(random.choice(alphabet, random.integers(1, 6)))
        text += word + MARKS[random.integers(len(MARKS))] + " " * random.choice([0, 0, 1, 3])
    coarse = random.random() < 0.5
    face = ImageFont.truetype(_font_files()[font], int(random.integers(9, 14)) if coarse else 28)
    mask = face.getmask(text, "1" if coarse else "L", stroke_width=not coarse and number % 2)
    return np.reshape(np.array(mask, np.uint8), (int(mask.size[1]), -1))
