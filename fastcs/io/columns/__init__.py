"""Raw cells as numbers, dates and categories, in the same way for every file format."""
