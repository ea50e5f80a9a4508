"""ONNX's operators as functions. A function's signature lists the inputs and attributes it takes.

Inputs and attributes keep ONNX's names, so an attribute that a later opset made an input is one
parameter. A `Literal` annotation lists an attribute's supported values.
"""

from facepose_jax.networks.operators.table import OPERATORS, Operator

__all__ = ["OPERATORS", "Operator"]
