"""The forest's randomised trees, with two-way splits on columns drawn at each node."""
