"""Synthetic heads, and a renderer that knows their landmarks, visibility and pose exactly."""

from facepose_jax.synthetic.backgrounds import clutter
from facepose_jax.synthetic.graph_shape import face_shape
from facepose_jax.synthetic.head import Head, HeadModel
from facepose_jax.synthetic.people import random_head
from facepose_jax.synthetic.photos import random_photo
from facepose_jax.synthetic.rendering import Rendering, render
from facepose_jax.synthetic.scene import Scene, random_scene
from facepose_jax.synthetic.texture import texture_from_photos

__all__ = [
    "Head",
    "HeadModel",
    "Rendering",
    "Scene",
    "clutter",
    "face_shape",
    "random_head",
    "random_photo",
    "random_scene",
    "render",
    "texture_from_photos",
]
