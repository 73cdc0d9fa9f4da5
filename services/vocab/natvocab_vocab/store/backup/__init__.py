"""A whole dataset at once: copied out, brought back, or checked."""
