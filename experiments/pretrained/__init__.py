"""Studies and worked examples with a pretrained network: SFace, or the file in `--network`."""

from pathlib import Path

import facepose_jax as fp


def recognizer_of(network: Path | None) -> fp.Recognizer:
    return fp.sface_recognizer() if network is None else fp.onnx_recognizer(network)
