"""Identification and verification metrics: CMC, rank-1 error, ROC and DET, FRR at a FAR, and EER.

They take `scores` (probes, people), higher for a better match and -inf or NaN where there is none,
and `truth`: the column of each probe's own person. Any other integer marks a stranger, who is not
enrolled. Give each stranger their own, since the bootstrap's confidence intervals resample people.
Ties count against the system. The functions run on the host, in NumPy, and cannot be traced.
"""

from facepose_jax.metrics.identification import cmc, error_by_bin, rank_error, ranks
from facepose_jax.metrics.rates import Rate, error_rate
from facepose_jax.metrics.verification import (
    Curve,
    OperatingPoint,
    equal_error_rate,
    error_curve,
    frr_at_far,
)

__all__ = [
    "Curve",
    "OperatingPoint",
    "Rate",
    "cmc",
    "equal_error_rate",
    "error_by_bin",
    "error_curve",
    "error_rate",
    "frr_at_far",
    "rank_error",
    "ranks",
]
