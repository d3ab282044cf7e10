"""Figures of a study, and of a tree."""
