"""Pretrained networks from ONNX files, as JAX functions of a pytree of weights."""

from facepose_jax.networks.folding import fold
from facepose_jax.networks.loading import load_onnx
from facepose_jax.networks.network import Network

__all__ = ["Network", "fold", "load_onnx"]
