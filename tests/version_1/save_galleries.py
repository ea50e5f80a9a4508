"""Saves galleries of every kind and their scores, with whichever version is importable."""

import pickle
import sys
from pathlib import Path

import jax
import numpy as np

import facepose_jax as fp
from experiments.calls import calls
from facepose_jax import gallery

scores, table = {}, calls(1)
for model in ("linear", "piecewise", "templates", "profile"):
    fp.save(model, roster := fp.enroll_folder("people", model=model).roster)
    (result,) = fp.identify(roster, ["who.jpg"])
    scores[model] = vars(result.face), result.match, dict(result.candidates)

joint, frontals, profiles, _ = table["profile.identification_loss"].arguments
columns = jax.vmap(lambda image: gallery.as_frames(image.T))
bare = {
    "joint": (
        gallery.enroll(gallery.Joint(joint), fp.core.take(columns(frontals), np.s_[:, None])),
        columns(profiles),
    ),
    "compact": table["gallery.top_k of Compact"].arguments,
    **{k: table[f"gallery.score of {k}"].arguments for k in ("Implicit", "Hmms", "Fused")},
}
for name, (people, probes) in bare.items():
    fp.save(name, (people, probes))
    scores[name] = np.asarray(jax.jit(gallery.score)(people, probes))
space = jax.jit(fp.profile.eigenspace, static_argnums=1)(frontals, 3)
eigen = jax.tree.map(
    lambda x: x + 0.1 * np.arange(x.size, dtype="f4").reshape(x.shape) / x.size,
    fp.profile.untrained_eigenmugshots(space, space),
)
fp.save("eigenmugshots", (eigen, frontals[0]))
scores["eigenmugshots"] = np.asarray(eigen(frontals[0]))
Path(sys.argv[1]).write_bytes(pickle.dumps(scores))
