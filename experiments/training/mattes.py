"""Separates a person from a plain background."""

from functools import reduce

import numpy as np
from scipy import ndimage

from facepose_jax.core.sampling import pixel_grid


def foreground_matte(photo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much of each pixel of an RGB photo is the person, and the background behind them."""
    height, width, _ = photo.shape
    x, y = np.moveaxis(pixel_grid(height, width) / (width, height) - 0.5, -1, 0)
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1, dtype=np.float32)
    smooth = ndimage.gaussian_filter(photo, (0.8, 0.8, 0))
    bare = (np.abs(x) > 0.42) & (y < 0.15) | (y < -0.48)
    bare &= np.abs(smooth - np.median(smooth[bare], axis=0)).max(axis=-1) < 0.12
    for _ in range(3):
        background = terms @ np.linalg.lstsq(terms[bare][::7], smooth[bare][::7])[0]
        difference = smooth - background
        # Pale skin differs from the background in hue more than in brightness.
        high, low = reduce(np.maximum, difference.T).T, reduce(np.minimum, difference.T).T
        distance = np.maximum(high, -low) + 2 * (high - low)
        bare = (distance < 0.09) & (y < 0.2)
    parts, _ = ndimage.label(ndimage.binary_opening(distance > 0.16, iterations=2))
    person = parts == 1 + np.bincount(parts[parts > 0] - 1).argmax()
    person = ndimage.binary_fill_holes(
        ndimage.binary_closing(np.pad(person, 4, "edge"), iterations=3)
    )
    person = person[4:-4, 4:-4]
    # At the outline, coverage is the distance from the background as a share of its nearby maximum.
    edge = np.clip(distance / np.maximum(ndimage.maximum_filter(distance, 5), 0.2), 0, 1)
    edge = np.clip(1.6 * edge - 0.3, 0, 1) * ndimage.binary_dilation(person, iterations=3)
    matte = np.where(ndimage.binary_erosion(person, iterations=2, border_value=1), 1, edge)
    return matte.astype(np.float32), background.astype(np.float32)


def signed_distance(matte: np.ndarray) -> np.ndarray:
    """Pixels from the person's outline, negative inside."""
    inside = matte > 0.5
    distance = ndimage.distance_transform_edt(~inside) - ndimage.distance_transform_edt(inside)
    return ndimage.gaussian_filter(distance - 0.5 * np.sign(distance), 0.7).astype(np.float32)
