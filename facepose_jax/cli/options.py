"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from facepose_jax.decisions.impostors import FEWEST_FALSE_ACCEPTS, MOST_FALSE_ACCEPTS
from facepose_jax.detection.locator import MOST_FACES
from facepose_jax.graph.locating import NARROWEST_FACE

GalleryFile = Annotated[Path, typer.Argument(help="The gallery's file.")]
Images = Annotated[
    list[str], typer.Argument(metavar="IMAGE...", help="Photos, videos, or folders of them.")
]
People = Annotated[Path, typer.Argument(help="Laid out as FOLDER/<name>/<photos or videos>.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
RecognizerName = Annotated[
    str | None,
    typer.Option(
        "--recognizer",
        metavar="gabor|sface|FILE",
        help="gabor is built in. sface is a pretrained network, far more accurate on everyday "
        "photos and downloaded once. FILE is an ArcFace-style network ending in .onnx, a saved "
        "recognizer or a gallery.",
        show_default="gabor",
    ),
]
InputRange = Annotated[
    tuple[float, float] | None,
    typer.Option(
        metavar="BLACK WHITE",
        help="The pixel values that a FILE.onnx takes.",
        show_default="-1 1, or 0 255 if it starts by subtracting from its input",
    ),
]
Bgr = Annotated[
    bool, typer.Option("--bgr", help="Give a FILE.onnx its channels as BGR, and not as RGB.")
]
MaxFaces = Annotated[
    int, typer.Option(min=1, max=MOST_FACES, help="The most faces to take from a photo.")
]
SmallestFace = Annotated[
    float | None,
    typer.Option(
        min=NARROWEST_FACE,
        help="The narrowest face to look for, in pixels.",
        show_default="down to a hundredth of the longer side",
    ),
]
FalseAccepts = Annotated[
    float | None,
    typer.Option(
        min=FEWEST_FALSE_ACCEPTS,
        max=MOST_FALSE_ACCEPTS,
        help="The share of strangers' faces that may be accepted.",
        show_default="the gallery's, at first 0.01",
    ),
]
