"""Error rates of identification and verification, with intervals. Ties count against the system.

Each takes `scores` (probes, people), -inf or NaN where there is none, and `truth`: the column of
each probe's own person. Any other integer is a stranger; give each stranger their own, so that
they are resampled apart. The functions count, and so work on the host, in NumPy.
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
