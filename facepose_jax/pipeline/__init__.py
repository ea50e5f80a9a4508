"""The way from photos to names: batching, padding, statuses and files."""
