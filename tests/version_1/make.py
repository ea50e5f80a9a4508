"""Made the files beside it, and needs release 0.1.0. They stand for what users saved: keep them."""

import dataclasses
import json
import tempfile
from functools import partial
from pathlib import Path

import jax
import numpy as np
from facepose_jax.pipeline.files import _TYPES
from facepose_jax.pipeline.impostors import Impostors
from PIL import Image

import facepose_jax as fp
from facepose_jax.core import stack, take, to_gray

HERE, KEY, PEOPLE, YAWS = Path(__file__).parent, jax.random.key(0), 24, (-40, -15, 15, 40)
full, model = fp.default_recognizer().graph.shape, fp.default_head_model()
NAMES = ("forehead", "nose_tip", "chin", "left_eye", "right_eye", "mouth_left", "mouth_right")
nodes = np.array([full.names.index(name) for name in NAMES])
shape = fp.graph.FaceShape(full.nodes[nodes], full.visibility_table[nodes], NAMES)
new_head = jax.jit(fp.synthetic.random_head)
shoot = jax.jit(partial(fp.synthetic.random_photo, shape=(96, 96), variety=0.1, face_share=0.42))


def photo(person, yaw):
    pose, key = np.radians(np.float32([yaw, 0, 0])), jax.random.key(100 * person + yaw + 50)
    image, truth = shoot(model, new_head(model, jax.random.key(person)), pose, key)
    return to_gray(image), truth


def tiny_recognizer():
    shots, cut = [photo(p, yaw) for p in range(PEOPLE) for yaw in YAWS], jax.jit(fp.graph.portrait)
    portraits = stack(
        cut(shape, image, truth.landmarks[nodes], pose=truth.placement.pose, matte=truth.matte)
        for image, truth in shots
    )
    walls = np.random.default_rng(0).integers(90, 150, (4, 64, 64), np.uint8)
    start, steps = fp.graph.untrained_graph(shape, KEY, width=8), fp.graph.Steps(500, 500, 700, 50)
    graph = fp.graph.train_graph(start, portraits, walls, KEY, steps=steps, batch=16)
    graph = dataclasses.replace(graph, pose_grid=dataclasses.replace(graph.pose_grid, layout=None))
    bank = fp.gabor.gabor_bank(scales=3, directions=4, sigma=2.5, highest=0.8)
    measure = jax.jit(lambda image: fp.features.measure(bank, image, fp.locate(graph, image)))
    measured = stack(measure(image) for image, _ in shots)
    pairs = take(measured, np.arange(len(shots)).reshape(-1, 2))
    fit = partial(fp.features.fit_describer, source_count=1, features=12, nuisances=2)
    describer = jax.jit(fit)(bank, pairs, np.zeros(len(shots) // 2, int))
    kinds = {"linear": fp.gallery.Implicit(fp.implicit.LinearBasis(2))}
    impostors = {"linear": Impostors((0, 0, 0, 0), (0.1, 0.05, 0, 0), 0.05, 0.0)}
    return fp.Recognizer(graph, describer, kinds, impostors)


def write(path, person, yaw):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(np.uint8(255 * photo(person, yaw)[0])).save(path)


def example_of(kind):
    """Only the tags and the fields' names count here."""
    special = {"directions": 1, "widths": (1.0,)}
    return kind(**{f.name: special.get(f.name) for f in dataclasses.fields(kind)})


with tempfile.TemporaryDirectory() as folder:
    for person, name in enumerate(["ada", "Zoë", "민준"]):
        for yaw in YAWS:
            write(Path(folder) / name / f"{yaw}.png", person, yaw)
    roster = fp.enroll_folder(
        folder, model="linear", recognizer=tiny_recognizer(), trust=True
    ).roster
fp.save(HERE / "roster.facepose", roster := fp.calibrate(roster, false_accepts=0.05))
fp.save(
    HERE / "types.facepose", tuple(example_of(k) for k in _TYPES.values() if k is not fp.Roster)
)
for person in (0, 2, 5):
    write(HERE / f"{person}.png", person, 20)
answers = {
    r.photo.name: [r.match, r.threshold, dict(r.candidates)]
    for r in fp.identify(roster, sorted(HERE.glob("*.png")))
}
(HERE / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")
