"""Recognizers made of pretrained networks: SFace with YuNet, or a user's own ONNX file."""

from dataclasses import replace
from functools import cache
from os import PathLike

import jax
import numpy as np

from facepose_jax.decisions import Impostors
from facepose_jax.detection import Locator, YuNetSearch
from facepose_jax.features import Embedder, pose_alignment
from facepose_jax.features.embedder import takes_channels_last
from facepose_jax.gallery import Mean
from facepose_jax.io.hub import Published, fetch
from facepose_jax.networks import Network, load_onnx
from facepose_jax.recognition.defaults import (
    build_recognizer,
    default_recognizer,
    models_without_a_prior,
    read_shipped,
)
from facepose_jax.recognition.recognizer import Recognizer

SFACE = Published(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
YUNET = Published(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
_USUAL_PIXELS = 112
# Embeddings hardly change with pose, so slopes that are free to do so fit noise.
_RIDGE = 10.0


def _crop_pixels(network: Network) -> int:
    """The side of the crops that it takes, if it is of the right kind."""
    if len(network.inputs) == 1 and len(shape := network.input_shapes[0]) == 4:
        channels, *sides = shape[:0:-1] if takes_channels_last(network) else shape[1:]
        if channels in (3, None) and sides[0] == sides[1]:
            if not network.inputs[0].dtype.startswith("float"):
                raise ValueError(f"it takes {network.inputs[0].dtype} pixels, and not floats")
            return sides[0] or _USUAL_PIXELS
    raise ValueError(f"it takes {network.input_shapes}, and not one batch of square colour images")


def _usual_range(network: Network) -> tuple[float, float]:
    """A network that subtracts a mean before its first convolution takes raw pixels."""
    tensors, scaled = network.tensors(), False
    for node in network.nodes:
        if node.operator.endswith("Conv"):
            break
        scaled |= node.operator in ("Mul", "Div")
        if node.operator == "Sub" and node.inputs[1] in tensors:
            return 0.0, 255.0 if scaled or np.max(tensors[node.inputs[1]]) > 1 else 1.0
    return -1.0, 1.0


def _embedder(network: Network, input_range: tuple[float, float] | None, bgr: bool) -> Embedder:
    if len(network.outputs) != 1:
        raise ValueError(f"it has {len(network.outputs)} outputs, and not one embedding")
    pixels, (black, white) = _crop_pixels(network), input_range or _usual_range(network)
    alignment = pose_alignment(default_recognizer().graph.shape, pixels=pixels)
    embedder = Embedder(network, alignment, (float(black), float(white)), bool(bgr))
    crops = jax.ShapeDtypeStruct((1, pixels, pixels, 3), np.float32)
    if (length := jax.eval_shape(embedder.embed, crops).size) < 8:
        raise ValueError(f"it gives {length} values a face, which are too few for an embedding")
    return embedder


def _recognizer(embedder: Embedder, locator: Locator | None = None) -> Recognizer:
    models = {"mean": Mean(), **models_without_a_prior(ridge=_RIDGE)}
    return build_recognizer(locator=locator, extractor=embedder, models=models)


def onnx_recognizer(
    path: str | PathLike[str], *, input_range: tuple[float, float] | None = None, bgr: bool = False
) -> Recognizer:
    """Make a recognizer from an ArcFace-style network of your own. Nothing is downloaded.

    Args:
        path: an ONNX file that takes square colour crops, with the channels second or last, and
            gives one embedding for each.
        input_range: the values that it takes for black and for white. By default -1 and 1, as for
            InsightFace's networks. If it subtracts a mean before its first convolution, they are 0
            and 255, or 0 and 1 if that mean is at most 1 and nothing has scaled the pixels.
        bgr: whether it takes the channels as blue, green, red.

    Returns:
        A recognizer with the built-in locator and the models of `sface_recognizer`. It has no
        thresholds, so its rosters name nobody until `calibrate` has measured them.

    Raises:
        ValueError: if the file cannot be loaded, or holds another kind of network.
    """
    network = load_onnx(path)
    try:
        return _recognizer(_embedder(network, input_range, bgr))
    except ValueError as error:
        raise ValueError(f"cannot use {path} as a recognizer: {error}") from error


def sface_without_thresholds() -> Recognizer:
    """The recognizer on which the shipped statistics are measured."""
    sface, yunet = map(load_onnx, [fetch(SFACE), fetch(YUNET)])
    alignment = pose_alignment(default_recognizer().graph.shape)
    return _recognizer(Embedder(sface, alignment, (0.0, 255.0)), YuNetSearch(yunet))


@cache
def sface_recognizer() -> Recognizer:
    """Load the pretrained networks YuNet and SFace as a recognizer, downloading 10 MB once.

    The files are looked for in the folder that `FACEPOSE_MODELS` names, then in the cache of
    Hugging Face's hub, and only then on the hub. A saved roster holds both networks.

    Returns:
        A recognizer with thresholds for its models "mean", which is the default, "templates",
        "linear" and "piecewise".

    Raises:
        OSError: if a file cannot be downloaded. The message says which to put where.
        ValueError: if a file is not the publisher's, by its SHA-256.
    """
    # The files are pinned, so the statistics hold however this machine rounds the folded weights.
    impostors: dict[str, Impostors] = read_shipped("sface_scores", dict)
    # The caller may be tracing, and the result outlives the trace.
    with jax.ensure_compile_time_eval():
        return replace(sface_without_thresholds(), impostors=impostors)
