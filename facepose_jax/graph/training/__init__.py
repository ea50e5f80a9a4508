"""Training a graph from labelled images."""
