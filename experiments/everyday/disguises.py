"""Covers and degradations drawn with Pillow, which share no code with those of training."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

import facepose_jax as fp


class Portrait:
    """A gray photo to draw on, in face widths from named landmarks."""

    def __init__(self, photo: Image.Image, location: fp.Location, seed: int) -> None:
        names = fp.default_recognizer().graph.shape.names
        self.image, self.rng = photo.convert("L"), np.random.default_rng(seed)
        self.pen, self.size = ImageDraw.Draw(self.image), float(location.placement.size)
        self._points = dict(zip(names, np.asarray(location.landmarks, float), strict=True))

    def at(self, name: str, x: float = 0, y: float = 0) -> tuple[float, float]:
        return tuple(self._points[name] + self.size * np.array([x, y]))

    def shrunk(self, face: float, resample: Image.Resampling) -> Image.Image:
        small = [max(1, round(side * face / self.size)) for side in self.image.size]
        return self.image.resize(small, Image.Resampling.BOX).resize(self.image.size, resample)

    def with_pixels(self, pixels: np.ndarray) -> Image.Image:
        return Image.fromarray(np.uint8(pixels.clip(0, 255)))


def sunglasses(p: Portrait) -> Image.Image:
    (wide, high), tone = p.rng.uniform((0.15, 0.09), (0.2, 0.15)), int(p.rng.integers(5, 60))
    for eye in ("left_eye", "right_eye"):
        p.pen.ellipse([p.at(eye, -wide, -0.8 * high), p.at(eye, wide, 1.2 * high)], tone)
    p.pen.line(
        [p.at("right_eye", -0.3, -0.04), p.at("left_eye", 0.3, -0.04)], tone, int(p.size / 40)
    )
    return p.image


def mask(p: Portrait) -> Image.Image:
    top, corners = p.rng.uniform(-0.02, 0.06), [(0.45, -0.45), (0.36, -0.15), (0.15, 0.03)]
    sides = [p.at("chin", x, y) for x, y in corners] + [
        p.at("chin", -x, y) for x, y in corners[::-1]
    ]
    p.pen.polygon([p.at("nose_bridge", 0, top), *sides], int(p.rng.integers(20, 245)))
    return p.image


def blur(p: Portrait) -> Image.Image:
    return p.shrunk(p.rng.uniform(14, 26), Image.Resampling.BICUBIC)


def night(p: Portrait) -> Image.Image:
    soft = np.asarray(p.image.filter(ImageFilter.GaussianBlur(p.size / 60))) / 255
    away = np.hypot(*(np.indices(soft.shape)[::-1].T - p.at("nose_tip")).T) / p.size
    return p.with_pixels(290 * soft**0.6 * np.exp(-(away**2)) + p.rng.normal(0, 9, soft.shape))


def padding(p: Portrait) -> Image.Image:
    box = [round(v) for v in (*p.at("nose_bridge", -0.33, -0.3), *p.at("nose_bridge", 0.33, 0.5))]
    black = Image.new("L", p.image.size)
    black.paste(p.image.crop(box), box[:2])
    return black


def striped_scarf(p: Portrait) -> Image.Image:
    for row, y in enumerate(np.arange(p.rng.uniform(0, 0.05), 1.0, 0.06)):
        p.pen.rectangle(
            [p.at("nose_base", -0.55, y), p.at("nose_base", 0.55, y + 0.06)], 60 + row % 2 * 150
        )
    return p.image


def eye_patch(p: Portrait) -> Image.Image:
    p.pen.line([p.at("left_eye", 0.3, 0.2), p.at("left_eye", -0.5, -0.4)], 15, int(p.size / 25))
    p.pen.circle(p.at("left_eye"), p.size * p.rng.uniform(0.11, 0.14), 15)
    return p.image


def face_paint(p: Portrait) -> Image.Image:
    for side, y in [(side, y) for side in ("left", "right") for y in (-0.05, 0.05)]:
        ends = [p.at(f"{side}_cheekbone", x, y) for x in (-0.12, 0.12)]
        p.pen.line(ends, 20 if y < 0 else 245, int(p.size / 18))
    return p.image


def caption(p: Portrait) -> Image.Image:
    for y in (-0.45, -0.1, 0.25):
        p.pen.text(p.at("nose_tip", 0, y), "SAMPLE COPY", 255, anchor="mm", font_size=p.size / 6)
    return p.image


def mosaic(p: Portrait) -> Image.Image:
    return p.shrunk(p.rng.uniform(14, 22), Image.Resampling.NEAREST)


def camera_shake(p: Portrait) -> Image.Image:
    shifts = np.linspace(-0.07, 0.07, 15) * p.size
    return p.with_pixels(np.mean([np.roll(p.image, round(x), axis=1) for x in shifts], axis=0))


def blinds(p: Portrait) -> Image.Image:
    rows = (np.arange(p.image.height) - p.at("nose_root")[1]) / p.size
    return p.with_pixels(
        np.asarray(p.image) * (0.7 + 0.3 * np.tanh(3 * np.sin(22 * rows)))[:, None]
    )


def compression(p: Portrait) -> Image.Image:
    small = p.image.resize([round(side * 40 / p.size) for side in p.image.size])
    small.save(file := io.BytesIO(), "JPEG", quality=8)
    return Image.open(file)


Disguise = Callable[[Portrait], Image.Image]
# Training draws the first kinds too, in its own way, and none of the second.
TRAINED: list[Disguise] = [sunglasses, mask, blur, night, padding, caption, camera_shake]
UNSEEN: list[Disguise] = [striped_scarf, eye_patch, face_paint, mosaic, blinds, compression]
