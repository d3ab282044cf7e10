"""Slow, obvious versions of the kernels. They share no code with fastcs."""
