"""A picture as another source might give it. Most domains have one source, which the head must not learn."""

import random

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

_ANY_WAY_UP = {"blood_cell", "dermoscopy", "endoscopy", "fundus", "knee_mri"}
_LEAST_SHARE_KEPT = {
    "chest_xray": 0.85,
    "dental_panoramic": 0.75,
    "knee_xray": 0.8,
    "blood_cell": 0.35,
    "knee_mri": 0.45,
}


def from_elsewhere(image: Image.Image, label: str) -> Image.Image:
    image = ImageOps.mirror(image) if _chance(0.5) else image
    if label == "chest_ct" and _chance(0.35):
        image = _remapped(image, [0, 110, 170, 225, 255], [0, 5, 40, 130, 255])  # a soft-tissue window
    if label == "other_medical" and _chance(0.25):
        image = _remapped(image, [0, 30, 90, 255], [0, 150, 205, 255])  # a lung window
    if label == "knee_mri":
        image = ImageOps.autocontrast(image)
        if _chance(0.4):
            image = _remapped(image, [0, 20, 70, 150, 255], [0, 20, 190, 90, 40])  # fat suppressed
    turn = random.uniform(0, 360) if label in _ANY_WAY_UP else random.uniform(-10, 10)
    # A right angle leaves no black corners on a picture that fills its frame.
    image = image.rotate(turn if _chance(0.5) else round(turn / 90) * 90, Image.Resampling.BICUBIC)
    image = _cropped(image, _LEAST_SHARE_KEPT.get(label, 0.6))
    if _chance(0.3):
        margins = [int(side * random.uniform(0, 0.2)) for side in image.size * 2]
        image = ImageOps.expand(
            image, (margins[0], margins[1], margins[2], margins[3]), random.choice(["black"] * 4 + ["white"])
        )
    if _chance(0.35):
        _annotate(image)
    if _chance(0.5):
        image = image.filter(random.choice([ImageFilter.GaussianBlur(1), ImageFilter.UnsharpMask(6, 120, 0)]))
    return _recoloured(image)


def _chance(probability: float) -> bool:
    return random.random() < probability


def _remapped(image: Image.Image, levels: list[int], mapped: list[int]) -> Image.Image:
    return image.point(np.interp(range(256), levels, mapped).astype(int).tolist() * 3)


def _cropped(image: Image.Image, least: float) -> Image.Image:
    kept = random.uniform(least, 1)
    width, height = (side * min(1, kept * random.uniform(0.85, 1.15)) for side in image.size)
    left, top = (random.triangular(0, spare) for spare in (image.width - width, image.height - height))
    return image.crop((left, top, left + width, top + height))


def _annotate(image: Image.Image) -> None:
    """Burnt-in text, which in the data only one source has."""
    draw = ImageDraw.Draw(image)
    for _ in range(random.randint(1, 4)):
        corner = [random.choice([random.uniform(0, 0.1), random.uniform(0.75, 0.92)]) * side for side in image.size]
        words = "".join(random.choices("ABCDEFLRSPW0123456789 :", k=random.randint(1, 10)))
        draw.text((corner[0], corner[1]), words, "white", font_size=random.randint(7, 16))


def _recoloured(image: Image.Image) -> Image.Image:
    is_grey = np.ptp(np.asarray(image), axis=2).mean() < 3
    image = ImageEnhance.Color(image).enhance(random.uniform(0.4, 1.3))
    gammas = np.exp(random.uniform(-0.5, 0.5) + np.array([random.gauss(0, 0 if is_grey else 0.2) for _ in range(3)]))
    shares = (np.asarray(image) / 255) ** gammas
    grain = np.random.default_rng(random.getrandbits(32)).normal(0, random.choice([0, 0.01, 0.03]), shares.shape[:2])
    return Image.fromarray(np.rint(255 * (shares + grain[..., None]).clip(0, 1)).astype(np.uint8))
