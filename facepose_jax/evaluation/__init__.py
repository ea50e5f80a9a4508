"""Measuring a roster on labelled photos, and the report."""
