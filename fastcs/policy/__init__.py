"""From any model's probabilities to decisions: capacity, cut-offs and recalibration."""
