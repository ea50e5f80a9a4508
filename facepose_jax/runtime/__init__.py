"""Keeping compiled code, and working on several photos at once."""
