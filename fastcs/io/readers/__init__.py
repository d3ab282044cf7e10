"""One reader per file format. Each opens a file as a ``Source``."""
