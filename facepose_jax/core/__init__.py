"""Types, geometry and numerics that every other part shares."""
