"""What the figures mean: a study's results, their tests and ranks, and a model's evaluation."""
