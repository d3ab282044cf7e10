"""Cost matrices, decisions, metrics, noise models and the saturation theory."""
