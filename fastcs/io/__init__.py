"""Users' files as typed tables.

A module per format turns a file into a ``Source``: column names and blocks of raw cells with their
lines. ``table`` then decides what each column holds, or ``matching`` reads it as a model knows it.
"""
