"""Figures that tell recognizers apart, even where they hardly err."""

import numpy as np

import facepose_jax as fp

HEADS = "rank-1 error; FRR at FAR 0.1%; z"


def z_score(scores: np.ndarray, truth: np.ndarray) -> float:
    """By how many of their standard deviations the impostors' scores lie below the genuine ones."""
    own, seen = truth[:, None] == np.arange(scores.shape[1]), np.isfinite(scores)
    return (scores[own & seen].mean() - scores[~own & seen].mean()) / scores[~own & seen].std()


def figures(scores: np.ndarray, truth: np.ndarray) -> str:
    rank, point = fp.metrics.rank_error(scores, truth), fp.metrics.frr_at_far(scores, truth, 1e-3)
    return f"{rank.value:.1%}; {point.frr.value:.1%}; {z_score(scores, truth):.2f}"
