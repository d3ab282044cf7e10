"""The grid of a study, its runner, its result store and its statistics."""
