"""Pictures of results."""

from facepose_jax.plots.drawing import contact_sheet, draw_location

__all__ = ["contact_sheet", "draw_location"]
