"""Everyday photos: news photos, group photos, covered faces and turned photos."""
