"""Reads ICT-FaceKit (github.com/ICT-VGL/ICT-FaceKit) as a `HeadModel`."""

from pathlib import Path

import jax.numpy as jnp
import numpy as np

from facepose_jax.synthetic.head import HeadModel

_VERTICES = 26719
_SKIN = np.arange(11248)
_SCLERAS = np.r_[21451:22221, 23021:23791]
_EXPRESSIONS = (
    ("mouthSmile_L", "mouthSmile_R"),
    ("jawOpen",),
    ("mouthPucker",),
    ("browInnerUp_L", "browInnerUp_R"),
)
_CELL = 0.4

# A node is the vertex nearest to its point, in centimetres on the neutral head. Eye and mouth
# corners, the nose's tip and the chin are ICT's landmarks 36, 39, 42, 45, 48, 54, 30 and 8.
_MIDLINE = {
    "forehead": (0, 9.0, 10.2),
    "nose_root": (0, 3.74, 10.73),
    "nose_bridge": (0, 2.1, 11.9),
    "nose_tip": (0, 0.41, 13.07),
    "nose_base": (0, -1.2, 11.57),
    "upper_lip": (0, -2.48, 11.84),
    "lower_lip": (0, -4.38, 11.55),
    "chin_crease": (0, -5.7, 10.7),
    "chin": (0, -7.57, 10.43),
}
_PAIRED = {
    "{}_eye_outer": (4.46, 3.43, 8.6),
    "{}_eye": (3.19, 3.5, 9.65),
    "{}_eye_inner": (1.84, 3.25, 9.2),
    "{}_brow_outer": (5.82, 5.2, 7.91),
    "{}_brow": (3.79, 6.26, 9.83),
    "{}_brow_inner": (1.17, 5.91, 10.73),
    "{}_forehead": (4.4, 8.8, 8.6),
    "{}_temple": (7.3, 5.0, 5.0),
    "{}_nose_wing": (1.75, -0.4, 10.7),
    "{}_cheek_inner": (3.2, 1.0, 9.8),
    "{}_cheekbone": (5.9, 1.2, 7.8),
    "{}_cheek": (4.7, -1.9, 8.7),
    "{}_cheek_outer": (6.94, -0.46, 4.53),
    "mouth_{}": (2.53, -3.52, 10.19),
    "{}_chin": (3.05, -6.91, 8.77),
    "{}_jaw": (5.72, -4.49, 6.13),
    "{}_ear": (7.4, 1.1, 1.6),
    "{}_ear_top": (8.6, 3.5, -0.3),
    "{}_ear_lobe": (7.6, -1.8, 1.2),
}


def _records(path: Path, tag: str) -> list[list[str]]:
    return [line.split()[1:] for line in path.read_text().splitlines() if line.startswith(tag)]


def _vertices(path: Path) -> np.ndarray:
    try:
        return np.array(_records(path, "v "), np.float32).reshape(_VERTICES, 3)
    except ValueError as error:
        raise ValueError(f"{path} is not a mesh of ICT-FaceKit: {error}") from error


def _triangles(path: Path) -> np.ndarray:
    polygons = [[int(word.split("/")[0]) - 1 for word in face] for face in _records(path, "f ")]
    return np.array([(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)])


def _node_points() -> dict[str, tuple[float, float, float]]:
    sides = (("right", -1), ("left", 1))
    paired = {
        name.format(side): (sign * x, y, z)
        for name, (x, y, z) in _PAIRED.items()
        for side, sign in sides
    }
    return {**_MIDLINE, **paired}


def read_ict(folder: str | Path, *, modes: int = 50) -> HeadModel:
    """Read ICT-FaceKit's morphable model: its skin and eyeballs, on a decimated mesh.

    Vertices are clustered on a 4 mm grid (2 mm near the eyes), which makes rendering several times
    faster. The landmarks' vertices stay exact.

    Args:
        folder: a checkout of ICT-FaceKit, which holds `FaceXModel/`.
        modes: how many of the identity shapes to read, from the first.

    Returns:
        The head model, in centimetres, with 47 landmarks and four expressions.

    Raises:
        FileNotFoundError: if a mesh is missing.
        ValueError: if a file is not a mesh of ICT-FaceKit.
    """
    files = Path(folder) / "FaceXModel"
    neutral = _vertices(files / "generic_neutral_mesh.obj")
    triangles = _triangles(files / "generic_neutral_mesh.obj")
    kept = np.concatenate([_SKIN, _SCLERAS[neutral[_SCLERAS, 2] > 8.2]])
    triangles = triangles[np.isin(triangles, kept).all(axis=1)]

    def offsets(name: str) -> np.ndarray:
        return (_vertices(files / f"{name}.obj") - neutral)[kept]

    identity = np.stack([offsets(f"identity{i:03d}") for i in range(modes)])
    expression = np.stack([np.sum([offsets(n) for n in names], axis=0) for names in _EXPRESSIONS])
    points, mean, eyeball = _node_points(), neutral[kept], kept >= len(_SKIN)
    nodes = [np.linalg.norm(mean - point, axis=1).argmin() for point in points.values()]

    own_cell = np.zeros(len(kept))
    own_cell[nodes] = np.arange(1, len(nodes) + 1)
    # The eyelids get finer cells. The jaw-opening offset keeps the two lips from merging.
    near_eye = np.linalg.norm(np.abs(mean) - (3.2, 3.5, 9.0), axis=1) < 1.8
    cell = np.round(mean / np.where(near_eye, _CELL / 2, _CELL)[:, None])
    keys = np.column_stack([cell, near_eye, eyeball, expression[1, :, 1] < -1.5, own_cell])
    _, first, merged = np.unique(keys, axis=0, return_index=True, return_inverse=True)

    def average(values: np.ndarray) -> jnp.ndarray:
        total = np.zeros((len(first), *values.shape[:-2], 3), np.float32)
        np.add.at(total, merged, np.moveaxis(values, -2, 0))
        return jnp.asarray(np.moveaxis(total, 0, -2) / np.bincount(merged)[:, None], jnp.float32)

    triangles = merged[np.searchsorted(kept, triangles)]
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    return HeadModel(
        mean=average(mean),
        triangles=jnp.asarray(triangles, jnp.int32),
        identity=average(identity),
        expression=average(expression),
        eyeball=jnp.asarray(eyeball[first]),
        nodes=jnp.asarray(merged[nodes], jnp.int32),
        names=tuple(points),
    )
