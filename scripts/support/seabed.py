"""Draws a synthetic seabed, and a camera's drift over it, for a demo that has no footage."""

from itertools import cycle

import cv2
import numpy as np

WIDTH, HEIGHT = 1280, 720
STEP = 12  # pixels that the camera moves in a frame
CELL = 240  # each animal gets a square of its own, so that none overlap
# Colours are BGR, as they would be in air.
SAND, WEED, WATER = (150, 165, 160), (55, 80, 70), (120, 175, 80)
TRANSMISSION = np.float32([0.66, 0.72, 0.5])  # water takes the red first


def seabed_frames(count, seed=0):
    random = np.random.default_rng(seed)
    floor = _floor(random, HEIGHT + STEP * count, WIDTH)
    _scatter_animals(random, floor)
    floor = cv2.GaussianBlur(floor, (0, 0), 1.3)
    # The top of the picture is farther away, so more of it is water.
    distance = np.linspace(1.4, 0.7, HEIGHT, dtype=np.float32)[:, None, None]
    clear = np.repeat(TRANSMISSION**distance, WIDTH, axis=1)
    haze = np.float32(WATER) * (1 - clear)
    for index in range(count):
        top = STEP * (count - 1 - index)
        yield (floor[top : top + HEIGHT] * clear + haze).astype(np.uint8)


def _noise(random, height, width, grain):
    coarse = random.standard_normal((height // grain + 2, width // grain + 2), dtype=np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]


def _floor(random, height, width):
    def texture(*grains):
        return sum(_noise(random, height, width, grain) for grain in grains) / len(grains)

    weed = np.clip(texture(160, 60, 20, 6) * 1.6 - 0.3, 0, 0.7)
    floor = (np.float32(SAND) * (1 - weed) + np.float32(WEED) * weed) * (
        1 + 0.2 * texture(200, 30, 8, 3)
    )
    floor = floor.clip(0, 255).astype(np.uint8)
    for _ in range(height * width // 2500):  # gravel and broken shell
        centre = random.integers((width, height))
        axes = random.integers(1, (7, 4))
        shade = np.multiply(SAND, random.uniform(0.45, 1.45))
        cv2.ellipse(floor, centre, axes, random.uniform(0, 180), 0, 360, shade, -1, cv2.LINE_AA)
    return floor


def _scatter_animals(random, floor):
    animals = cycle((_urchin, _starfish, _sea_cucumber, _urchin, _scallop))
    for top in range(0, floor.shape[0] - CELL + 1, CELL):
        for left in range(40, floor.shape[1] - CELL + 1, CELL):
            if random.random() < 0.6:
                cell = floor[top : top + CELL, left : left + CELL]
                centre = random.uniform(0.35, 0.65, 2) * CELL
                next(animals)(random, cell, centre)
                # Mottled, as nothing alive is one flat colour.
                cell[:] = (cell * (1 + 0.05 * _noise(random, CELL, CELL, 4))).clip(0, 255)


def _around(centre, radii, angles):
    """Points by polar coordinates, foreshortened as by a camera that looks down and ahead."""
    return centre + np.stack([radii * np.cos(angles), 0.85 * radii * np.sin(angles)], axis=-1)


def _fill(image, outline, colour):
    cv2.fillPoly(image, [np.int32(outline)], colour, cv2.LINE_AA)


def _shadow(image, outline):
    mask = np.zeros(image.shape[:2], np.float32)
    _fill(mask, np.add(outline, (0, 6)), 1.0)
    image[:] = image * (1 - 0.55 * cv2.GaussianBlur(mask, (0, 0), 6)[..., None])


def _urchin(random, image, centre):
    radius = random.uniform(36, 56)
    body = _around(centre, 0.62 * radius, np.linspace(0, 2 * np.pi, 40))
    _shadow(image, body)
    tips = _around(centre, radius * random.uniform(0.7, 1.1, 170), random.uniform(0, 7, 170))
    for tip in tips:
        cv2.line(image, np.int32(centre), np.int32(tip), (22, 14, 18), 1, cv2.LINE_AA)
    _fill(image, body, (14, 8, 12))


def _starfish(random, image, centre):
    """A blue bat star: five short arms, with orange patches."""
    radius, turn = random.uniform(42, 58), random.uniform(0, np.pi)
    angles = np.linspace(0, 2 * np.pi, 100)
    reach = radius * (1 - 0.45 * np.abs(np.sin(2.5 * angles)) ** 0.8)
    outline = _around(centre, reach, angles + turn)
    _shadow(image, outline)
    _fill(image, outline, (200, 135, 70))
    _fill(image, _around(centre, 0.36 * reach, angles + turn), (60, 115, 235))
    for spot in _around(centre, reach * random.uniform(0.2, 0.7, 100), angles + turn)[::4]:
        cv2.circle(image, np.int32(spot), 2, (60, 115, 235), -1, cv2.LINE_AA)


def _sea_cucumber(random, image, centre):
    length, turn = random.uniform(55, 72), random.uniform(-0.7, 0.7)
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])

    def place(along, across):
        girth = 0.3 * (1 - along**4) ** 0.5
        bent = np.stack([along, across * girth + 0.15 * along**2], axis=-1)
        return centre + length * bent @ rotation

    along = np.linspace(-1, 1, 30)
    outline = np.concatenate([place(along, 1), place(along[::-1], -1)])
    _shadow(image, outline)
    _fill(image, outline, (45, 80, 100))
    for across in (-1, -0.35, 0.35, 1):  # rows of pale, pointed papillae
        row = np.linspace(-0.85, 0.85, 7) + random.uniform(-0.07, 0.07, 7)
        spikes = (place(row - 0.07, across), place(row + 0.07, across), place(row, across - 0.55))
        for spike in np.stack(spikes, axis=1):
            _fill(image, spike, (125, 175, 190))


def _scallop(random, image, centre):
    radius, turn = random.uniform(28, 38), random.uniform(0, 2 * np.pi)
    hinge = _around(centre, radius * 1.05, turn + np.pi)
    rim = _around(centre, radius, turn + np.linspace(-2, 2, 19))
    _shadow(image, np.vstack([rim, hinge]))
    _fill(image, np.vstack([rim, hinge]), (165, 185, 205))
    for end in rim:
        cv2.line(image, np.int32(hinge), np.int32(end), (125, 145, 170), 1, cv2.LINE_AA)
    cv2.polylines(image, [np.int32(rim)], False, (215, 230, 235), 2, cv2.LINE_AA)
