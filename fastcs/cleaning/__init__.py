"""Noise rates, filters, the label audit and the noise-aware classifier."""
