"""Registers the pure core's classes. These tags, and the classes' field names, are the format."""

import equinox as eqx
import jax

from facepose_jax import features, gabor, gallery, graph, hmm, implicit, profile, synthetic
from facepose_jax.core import Face, Placement
from facepose_jax.core.layers import MLP_IDENTITY
from facepose_jax.gallery.compact import Codes, Quantised
from facepose_jax.gallery.fused import FusedParts
from facepose_jax.gallery.pose_models import PoseCoefficients
from facepose_jax.gallery.templates import TemplateSet
from facepose_jax.graph.filters import Dense
from facepose_jax.graph.occlusion import OcclusionDetector
from facepose_jax.graph.polisher import Polisher
from facepose_jax.graph.pose_grid import PoseGrid
from facepose_jax.graph.refiner import Refiner
from facepose_jax.graph.scan import Scanner
from facepose_jax.io.registry import register
from facepose_jax.networks import Network, nodes

_CORE = {
    "adapted_kind": gallery.Adapted,
    "analysis_mapping": implicit.AnalysisMapping,
    "codes": Codes,
    "compact_kind": gallery.Compact,
    "dense": Dense,
    "describer": features.Describer,
    "diagonal_gaussians": hmm.DiagonalGaussians,
    "eigenmugshots": profile.Eigenmugshots,
    "eigenspace": profile.Eigenspace,
    "face": Face,
    "face_graph": graph.FaceGraph,
    "face_shape": graph.FaceShape,
    "full_gaussians": hmm.FullGaussians,
    "fused_kind": gallery.Fused,
    "fused_parts": FusedParts,
    "gabor_bank": gabor.GaborBank,
    "gallery": gallery.Gallery,
    "head_model": synthetic.HeadModel,
    "hmm": hmm.Hmm,
    "hmms_kind": gallery.Hmms,
    "implicit_kind": gallery.Implicit,
    "implicit_model": implicit.ImplicitModel,
    "joint_kind": gallery.Joint,
    "joint_model": profile.JointModel,
    "linear_basis": implicit.LinearBasis,
    "location": graph.Location,
    "mirror": implicit.Mirror,
    "network": Network,
    "network_constant": nodes.Constant,
    "network_input": nodes.Input,
    "network_node": nodes.Node,
    "occlusion_detector": OcclusionDetector,
    "piecewise_basis": implicit.PiecewiseBasis,
    "placement": Placement,
    "polisher": Polisher,
    "pose_coefficients": PoseCoefficients,
    "pose_grid": PoseGrid,
    "precomputed": features.Precomputed,
    "prior": implicit.Prior,
    "profile_describer": profile.ProfileDescriber,
    "quantised": Quantised,
    "refiner": Refiner,
    "row_mlp": profile.RowMlp,
    "scanner": Scanner,
    "shared_space": profile.SharedSpace,
    "synthesizer": profile.Synthesizer,
    "template_set": TemplateSet,
    "templates_kind": gallery.Templates,
    "upright_crop": features.Crop,
}


def register_core() -> None:
    """Register the core's classes, and the layers and activations that users' networks hold."""
    layers = {
        f"equinox.nn.{name}": layer
        for name, layer in vars(eqx.nn).items()
        if isinstance(layer, type) and issubclass(layer, eqx.Module)
    }
    activations = {f"jax.nn.{name}": f for name, f in vars(jax.nn).items() if callable(f)}
    pools = {f"jax.lax.{name}": getattr(jax.lax, name) for name in ("add", "max")}
    pools |= {f"jax.numpy.{name}": getattr(jax.numpy, name) for name in ("mean", "max")}
    for tag, part in (_CORE | layers | activations | pools | {"identity": MLP_IDENTITY}).items():
        register(tag)(part)
