"""Users' files in, CSV out.

A file is read in three steps:

1. ``formats`` picks one of ``readers/``, which opens the file as a ``Source``: column names, and
   blocks of raw cells with their lines.
2. ``columns/`` parses each column's cells as numbers, dates or categories.
3. ``loading`` gathers them in a ``Table``; or ``matching`` gathers them as a model knows them.
"""
