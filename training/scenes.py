"""The clean training pictures, RGB from 0 to 255: public-domain photographs from scikit-image, and synthetic ones."""

import cv2
import numpy as np
from skimage import data

SIDE = 192
# Each is CC0, in the public domain, or has no known restrictions. `camera` and `coins` are left out for validation.
PHOTOGRAPHS = {
    "astronaut": 8,
    "coffee": 5,
    "chelsea": 3,
    "rocket": 3,
    "immunohistochemistry": 1,
    "brick": 1,
    "grass": 1,
    "gravel": 1,
    "text": 0.5,
    "retina": 0.5,
    "hubble_deep_field": 0.5,
}
FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_COMPLEX, cv2.FONT_HERSHEY_TRIPLEX, cv2.FONT_HERSHEY_SCRIPT_SIMPLEX)


class Scenes:
    """Draws pictures of each kind from one seeded stream."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.photographs = [np.atleast_3d(getattr(data, name)()) * np.ones(3, np.float32) for name in PHOTOGRAPHS]
        self.shares = np.array(list(PHOTOGRAPHS.values())) / sum(PHOTOGRAPHS.values())
        self.clouds = [self._cloud(4 * SIDE, slope) for slope in np.linspace(0.6, 2.2, 12)]

    def photograph(self) -> np.ndarray:
        """A part of a photograph, shrunk, perhaps turned, with other tones."""
        rng, source = self.rng, self._any_photograph()
        if rng.random() < 0.7:
            scales = rng.uniform(0.45, 1) * rng.uniform(0.85, 1, 2)
            source = cv2.resize(source, None, fx=scales[0], fy=scales[1], interpolation=cv2.INTER_AREA)
        picture = self._window(source, SIDE, SIDE, rng.uniform(0, 360) if rng.random() < 0.5 else 0)
        return 255 * (np.clip(picture, 0, 255) / 255)[..., rng.permutation(3)] ** self._between(0.7, 1.4)

    def dead_leaves(self) -> np.ndarray:
        """Shapes of all sizes that hide each other, each flat, shaded, striped or textured, seen through a lens."""
        rng, side, palette = self.rng, 2 * SIDE, self._any_photograph().reshape(-1, 3)
        picture, least = self._surface(side, side, palette), self._between(4, 50)
        angle, straight = rng.uniform(0, 180), rng.random()
        for _ in range(int(min(400, rng.uniform(0.1, 0.5) * (side / least) ** 2 / 2) + 3)):
            radius = min(least / rng.random() ** 0.6, side / 2)
            outline = self._outline(radius, angle, rng.random() < straight) + rng.uniform(0, side, 2)
            low, high = np.clip([outline.min(0) - 1, outline.max(0) + 2], 0, side).astype(int)
            if min(high - low) > 0:
                mask = np.zeros((high - low)[::-1], np.uint8)
                cv2.fillPoly(mask, [np.int32(16 * (outline - low))], 255, cv2.LINE_AA, 4)
                under = picture[low[1] : high[1], low[0] : high[0]]
                under += (self._surface(*mask.shape, palette) - under) * (mask[..., None] / np.float32(255))
        return np.clip(self._through_lens(picture), 0, 255)

    def fabric(self) -> np.ndarray:
        """Large folds of finely striped cloth, over a photograph."""
        rng, side, palette = self.rng, 2 * SIDE, self._any_photograph().reshape(-1, 3)
        picture = cv2.resize(self.photograph(), (side, side), interpolation=cv2.INTER_CUBIC)
        for _ in range(rng.integers(4, 12)):
            outline = self._outline(self._between(50, 160), 0, rng.random() < 0.4) + rng.uniform(0, side, 2)
            mask = cv2.fillPoly(np.zeros((side, side), np.uint8), [np.int32(outline)], 1)
            np.copyto(picture, self._surface(side, side, palette, woven=True), where=mask[..., None] > 0)
        picture = cv2.GaussianBlur(picture, None, self._between(0.4, 1.1))
        return np.clip(cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA), 0, 255)

    def cells(self) -> np.ndarray:
        """Fluorescence: beads, filaments and mottled bodies on a dark ground."""
        rng, side = self.rng, 2 * SIDE
        picture = np.zeros((side, side), np.float32)
        if rng.random() < 0.6:
            for _ in range(rng.integers(12)):
                body = self._outline(self._between(10, 90), 0, False) + rng.uniform(0, side, 2)
                cv2.fillPoly(picture, [np.int32(body)], rng.uniform(10, 120))
            picture *= np.exp(rng.uniform(0.1, 0.6) * self._mottle(side, side))
            strands = np.zeros((side, side), np.float32)
            for _ in range(int(self._between(3, 200))):
                heading = rng.uniform(0, 7) + np.cumsum(rng.normal(0, self._between(0.02, 0.4), rng.integers(4, 60)))
                path = np.cumsum(4 * np.c_[np.cos(heading), np.sin(heading)], 0) + rng.uniform(0, side, 2)
                cv2.polylines(strands, [np.int32(path)], False, self._between(40, 300), int(rng.integers(1, 6)))
            picture += strands
        width, number = self._between(1.4, 5), int(self._between(10, 200))
        flux = 2 * np.pi * width**2 * rng.uniform(30, 220, number)
        np.add.at(picture, tuple(rng.integers(side, size=(2, number))), flux)
        picture = cv2.GaussianBlur(picture, None, width)
        picture += rng.uniform(0, 0.6) * (rng.random() < 0.5) * cv2.GaussianBlur(picture, None, 4 * width)
        return cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA)[..., None] * np.ones(3, np.float32)

    def text(self) -> np.ndarray:
        """Print, and flat drawings."""
        rng, side = self.rng, 2 * SIDE
        page, size = np.zeros((side, side), np.uint8), self._between(0.6, 2.5)
        if rng.random() < 0.6:
            font, stroke = FONTS[rng.integers(len(FONTS))], int(rng.integers(1, 2 + 2 * size))
            for row in range(0, side + 40, int(size * rng.uniform(28, 50))):
                line = "".join(map(chr, rng.choice([*[32] * 12, *range(48, 58), *range(65, 91), *range(97, 123)], 60)))
                cv2.putText(page, line, (0, row), font, size, 255, stroke, cv2.LINE_AA)
        else:
            for _ in range(rng.integers(3, 40)):
                shape = self._outline(self._between(10, 120), 0, rng.random() < 0.6) + rng.uniform(0, side, 2)
                cv2.fillPoly(page, [np.int32(shape)], int(rng.integers(256)))
        paper, ink = rng.permutation([rng.uniform(150, 255, 3), rng.uniform(0, 100, 3)]).astype(np.float32)
        picture = paper + (ink - paper) * (page[..., None] / np.float32(255))
        return picture[::2, ::2] if rng.random() < 0.4 else self._through_lens(picture)

    def _outline(self, radius: float, angle: float, straight: bool) -> np.ndarray:
        rng = self.rng
        if straight:
            points = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) + rng.normal(0, self._between(0.01, 0.4), (4, 2))
        else:
            turn, order = np.linspace(0, 2 * np.pi, 96), np.arange(2, 14)[:, None]
            bumps = rng.normal(0, 0.5, order.shape) / order ** rng.uniform(1, 2.5)
            reach = np.exp((bumps * np.cos(order * turn + rng.uniform(0, 7, order.shape))).sum(0))
            points = reach[:, None] * np.c_[np.cos(turn), np.sin(turn)]
        stretch = self._between(1, 8) if rng.random() < 0.4 else 1
        angle = angle + 90 * rng.integers(2) if straight and rng.random() < 0.7 else rng.uniform(0, 180)
        return points * (radius * stretch**0.7, radius / stretch) @ cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2]

    def _surface(self, height: int, width: int, palette: np.ndarray, woven: bool = False) -> np.ndarray:
        rng, kind = self.rng, 0.3 if woven else self.rng.random()
        if kind < 0.2:
            return self._window(self._any_photograph(), height, width, rng.uniform(0, 360), rng.uniform(1, 2.2))
        rows, columns = np.ogrid[:height, :width]
        shade = (rng.normal() * (rows - height / 2) + rng.normal() * (columns - width / 2)) * 25 / max(height, width)
        shade = shade + self._between(1, 12 if woven else 25) * self._mottle(height, width)
        if kind < 0.4:
            heading = rng.uniform(0, np.pi) if rng.random() < 0.8 else np.pi / 2 * rng.integers(2)
            bend = self._between(0.3, 14) * self._window(self.clouds[-1], height, width, 0, 2)
            waves, longest = [], 16 if woven else 28
            for turn in (heading, heading + rng.normal(np.pi / 2, 0.3))[: 1 + (rng.random() < 0.3)]:
                phase = (rows * np.sin(turn) + columns * np.cos(turn) + bend) * 2 * np.pi / self._between(5, longest)
                waves.append(np.tanh(self._between(0.7, 4) * (np.sin(phase) + rng.normal(0, 0.3))))
            shade = shade + self._between(14 if woven else 8, 70) * np.mean(waves, 0)
        colour = palette[rng.integers(len(palette))] * 0.7 + rng.uniform(0, 80)
        return np.float32(colour + shade[..., None] * (0.6 + 0.4 * colour / colour.mean()))

    def _through_lens(self, picture: np.ndarray) -> np.ndarray:
        sharp = cv2.GaussianBlur(picture, None, self._between(0.4, 1.8))
        if self.rng.random() < 0.4:  # a part is out of focus
            share = np.clip(self._window(self.clouds[-1], *picture.shape[:2], 0), 0, 1)[..., None]
            sharp += share * (cv2.GaussianBlur(picture, None, self._between(2, 7)) - sharp)
        return cv2.resize(sharp, (SIDE, SIDE), interpolation=cv2.INTER_AREA)

    def _window(self, source: np.ndarray, height: int, width: int, angle: float, zoom: float = 1) -> np.ndarray:
        move = cv2.getRotationMatrix2D((width // 2, height // 2), angle, 1 / zoom)
        slack = np.maximum(np.subtract(source.shape[1::-1], (width, height)), 0) + 40
        move[:, 2] += self.rng.integers(slack) - 20
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(source, move, (width, height), flags=flags, borderMode=cv2.BORDER_REFLECT_101)

    def _mottle(self, height: int, width: int) -> np.ndarray:
        cloud = self.clouds[self.rng.integers(len(self.clouds))]
        if self.rng.random() < 0.3:  # grain with a direction, as in hair or wood
            cloud = cv2.resize(cloud[:, : int(len(cloud) / self._between(2, 10))], cloud.shape)
        return self._window(cloud, height, width, self.rng.uniform(0, 360))

    def _cloud(self, side: int, slope: float) -> np.ndarray:
        frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
        cloud = np.fft.irfft2(np.fft.rfft2(self.rng.normal(size=(side, side))) / (frequency + 0.004) ** slope)
        return np.float32((cloud - cloud.mean()) / cloud.std())

    def _any_photograph(self) -> np.ndarray:
        return self.photographs[self.rng.choice(len(self.photographs), p=self.shares)]

    def _between(self, low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))
