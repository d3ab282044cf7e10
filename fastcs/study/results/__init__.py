"""A study's fits: their store, their summary and their statistics."""
