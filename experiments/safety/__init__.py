"""Measures the decisions that users rely on: strangers, no face, and who gets enrolled."""
